// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/multilateration.h"

#include "core/numbers.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr double ellipse_95 = 5.991464547; ///< Chi-square with two degrees of freedom.
constexpr double rival_margin = 9.0;       ///< Chi-square within which a second place is as good.
constexpr double farthest = 200e3;         ///< Metres from the stations; beyond any radio horizon.
constexpr double settled = 1e-3;           ///< Metres
constexpr int most_steps = 40;

struct candidate {
    geodetic place;
    matrix covariance; ///< East, north and up come first.
    double chi_square;
    std::optional<std::size_t> outlier; ///< A station
};

/// What chance exceeds about once in 10,000 times (Wilson and Hilferty).
double chi_square_limit(std::size_t stations)
{
    const double freedom = std::max<double>(stations - fewest_stations, 1);
    const double spread = 2 / (9 * freedom);
    return freedom * std::pow(1 - spread + 3.72 * std::sqrt(spread), 3);
}

/// Gauss-Newton for east, north, up and the length that the pseudoranges share.
class solver
{
public:
    solver(const locator_config& config, const pseudoranges& ranges)
        : d_ranges(ranges.metres), d_weight(inverse(ranges.covariance)),
          d_height(config.tag_height), d_height_sigma(config.height_sigma),
          d_centre(config.stations[ranges.stations[0]].place)
    {
        double east = 0, north = 0;
        for (const std::size_t station : ranges.stations) {
            d_stations.push_back(earth_fixed(config.stations[station].place));
            const vector3 local = seen_from(d_centre, d_stations.back());
            east += local[0] / d_ranges.size();
            north += local[1] / d_ranges.size();
        }
        d_centre = moved(d_centre, east, north, 0);
        d_centre.height = d_height;
        for (const vector3& station : d_stations)
            d_radius = std::max(d_radius, distance(earth_fixed(d_centre), station));
    }

    /// Hyperbolas can cross twice: behind a station, or either side of a row of stations.
    std::vector<candidate> minima() const
    {
        std::vector<geodetic> starts{d_centre};
        for (const double angle : {0.5, 0.5 + 2 * pi / 3, 0.5 - 2 * pi / 3})
            starts.push_back(
                moved(d_centre, d_radius * std::cos(angle), d_radius * std::sin(angle), 0));
        const auto first = std::min_element(d_ranges.begin(), d_ranges.end()) - d_ranges.begin();
        const vector3 nearest = seen_from(d_centre, d_stations[first]);
        for (const double scale : {0.9, 1.1, 3.0})
            starts.push_back(moved(d_centre, scale * nearest[0], scale * nearest[1], 0));
        std::vector<candidate> found;
        for (const geodetic& start : starts)
            if (auto minimum = descend(start))
                found.push_back(std::move(*minimum));
        return found;
    }

private:
    /// Measured less predicted, with the best shared length taken out.
    std::vector<double> residuals(const geodetic& place) const
    {
        const vector3 point = earth_fixed(place);
        std::vector<double> left = d_ranges;
        double sum = 0, total = 0;
        for (std::size_t i = 0; i < left.size(); ++i) {
            left[i] -= distance(point, d_stations[i]);
            for (std::size_t j = 0; j < left.size(); ++j) {
                sum += d_weight(i, j) * left[i];
                total += d_weight(i, j);
            }
        }
        for (double& value : left)
            value -= sum / total;
        return left;
    }

    double chi_square(const geodetic& place) const
    {
        const std::vector<double> left = residuals(place);
        double sum =
            d_height_sigma > 0 ? std::pow((place.height - d_height) / d_height_sigma, 2) : 0;
        for (std::size_t i = 0; i < left.size(); ++i)
            for (std::size_t j = 0; j < left.size(); ++j)
                sum += left[i] * d_weight(i, j) * left[j];
        return sum;
    }

    /// Its third unknown is the height above tag_height, in units of height_sigma.
    linear_fit linearise(const geodetic& place) const
    {
        std::vector<double> observed = residuals(place);
        matrix design(observed.size(), 4);
        for (std::size_t i = 0; i < observed.size(); ++i) {
            const vector3 to = seen_from(place, d_stations[i]);
            const double range = std::max(distance({}, to), settled);
            design(i, 0) = -to[0] / range;
            design(i, 1) = -to[1] / range;
            design(i, 2) = -to[2] / range * d_height_sigma;
            design(i, 3) = 1;
            observed[i] -= to[2] / range * (place.height - d_height);
        }
        // The faint prior keeps the covariance finite where the geometry is singular.
        const double faint = 1 / (farthest * farthest);
        return {design, d_weight, observed, {faint, faint, 1, 0}};
    }

    std::optional<candidate> descend(geodetic place) const
    {
        double cost = chi_square(place);
        for (int step = 0; step < most_steps; ++step) {
            const std::vector<double> x = linearise(place).solution();
            const double up = d_height + x[2] * d_height_sigma - place.height;
            const double length = std::hypot(x[0], x[1], up);
            const double reach = distance(earth_fixed(place), earth_fixed(d_centre));
            if (!std::isfinite(length) || reach > farthest)
                return std::nullopt;
            double share = std::min(1.0, (d_radius + reach) / length);
            for (; share * length > settled; share /= 2) {
                const geodetic next = moved(place, share * x[0], share * x[1], share * up);
                if (const double lower = chi_square(next); lower < cost) {
                    place = next;
                    cost = lower;
                    break;
                }
            }
            if (share * length <= settled)
                break;
        }
        return candidate{place, linearise(place).covariance(), cost, std::nullopt};
    }

    std::vector<double> d_ranges;
    matrix d_weight;
    double d_height, d_height_sigma;
    geodetic d_centre;
    double d_radius = 1.0;
    std::vector<vector3> d_stations;
};

/// The minima with each station left out in turn.
std::vector<candidate> minima_without_one(const locator_config& config, const pseudoranges& ranges)
{
    std::vector<candidate> found;
    for (std::size_t out = 0; out < ranges.stations.size(); ++out) {
        std::vector<std::size_t> kept;
        for (std::size_t i = 0; i < ranges.stations.size(); ++i)
            if (i != out)
                kept.push_back(i);
        for (candidate& minimum : solver(config, ranges.part(kept)).minima()) {
            minimum.outlier = ranges.stations[out];
            found.push_back(std::move(minimum));
        }
    }
    return found;
}

/// Puts the best first, and says whether it fits.
bool rank(std::vector<candidate>& found, std::size_t stations)
{
    std::stable_sort(found.begin(), found.end(), [](const candidate& a, const candidate& b) {
        return a.chi_square < b.chi_square;
    });
    return !found.empty() && found[0].chi_square <= chi_square_limit(stations);
}

/// Whether a place far outside the best one's ellipse fits about as well.
bool has_rival(const std::vector<candidate>& ranked)
{
    const candidate& best = ranked[0];
    const matrix information = inverse(best.covariance.part({0, 1}));
    return std::any_of(ranked.begin(), ranked.end(), [&](const candidate& other) {
        const vector3 to = seen_from(best.place, earth_fixed(other.place));
        const double apart = to[0] * to[0] * information(0, 0) + to[1] * to[1] * information(1, 1) +
                             2 * to[0] * to[1] * information(0, 1);
        return other.chi_square < best.chi_square + rival_margin && apart > 4 * ellipse_95;
    });
}

void describe(const locator_config& config, const candidate& best, position_fix& fix)
{
    fix.place = best.place;
    fix.chi_square = best.chi_square;
    fix.variance_east = best.covariance(0, 0);
    fix.variance_north = best.covariance(1, 1);
    fix.covariance = best.covariance(0, 1);
    fix.height_sigma = config.height_sigma * std::sqrt(best.covariance(2, 2));
    const double mean = (fix.variance_north + fix.variance_east) / 2;
    const double excess = (fix.variance_north - fix.variance_east) / 2;
    const double spread = std::hypot(excess, fix.covariance);
    fix.semi_major = std::sqrt(ellipse_95 * (mean + spread));
    fix.semi_minor = std::sqrt(ellipse_95 * std::max(mean - spread, 0.0));
    fix.azimuth = std::fmod(std::atan2(fix.covariance, excess) * 90 / pi + 180, 180);
    if (best.outlier) {
        fix.outlier = config.stations[*best.outlier].name;
        --fix.used;
    }
}

} // namespace

void multilaterate(const locator_config& config, const pseudoranges& ranges, position_fix& fix)
{
    const std::size_t count = ranges.stations.size();
    std::vector<candidate> found = solver(config, ranges).minima();
    bool fits = rank(found, count);
    // Any three stations fit, so it takes five to tell which one is wrong.
    if (!fits && count >= fewest_stations + 2) {
        std::vector<candidate> fewer = minima_without_one(config, ranges);
        fits = rank(fewer, count - 1);
        if (fits)
            found = std::move(fewer);
    }
    fix.used = static_cast<long>(count);
    fix.status = fix_status::inconsistent;
    if (!fits)
        return;
    describe(config, found[0], fix);
    if (has_rival(found))
        fix.status = fix_status::ambiguous;
    else
        fix.status =
            fix.semi_major <= config.max_error ? fix_status::ok : fix_status::poor_geometry;
}

} // namespace gr::gpudsp
