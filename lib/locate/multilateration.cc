// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/multilateration.h"

#include "core/algorithms.h"
#include "core/numbers.h"
#include "core/nvtx_range.h"
#include "locate/covariance.h"

#include <Eigen/Cholesky>

#include <cmath>

namespace gr::gpudsp {

namespace {

using Eigen::Matrix4d;
using Eigen::MatrixXd;
using Eigen::Vector4d;
using Eigen::VectorXd;

constexpr double ellipse_95 = 5.991464547; ///< Chi-square with two degrees of freedom.
constexpr double ambiguity_margin = 9.0;   ///< Chi-square within which a second place is as good.
constexpr double farthest = 200e3;         ///< Metres from the stations; beyond any radio horizon.
constexpr double settled = 1e-3;           ///< Metres
constexpr int most_steps = 40;

struct candidate {
    geodetic place;
    Matrix4d covariance; ///< East, north and up come first.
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
    /// Uses all of `ranges` but that of the station `left_out`.
    solver(const locator_config& config, const pseudoranges& ranges,
           std::optional<std::size_t> left_out = {})
        : d_height(config.tag_height), d_height_sigma(config.height_sigma), d_left_out(left_out)
    {
        const std::size_t count = ranges.stations.size();
        std::vector<std::size_t> kept;
        for (std::size_t i = 0; i < count; ++i)
            if (ranges.stations[i] != left_out)
                kept.push_back(i);
        d_ranges = VectorXd::Map(ranges.metres.data(), count)(kept);
        d_weight = inverse(MatrixXd::Map(ranges.covariance.data(), count, count)(kept, kept));
        d_mean = d_weight.rowwise().sum() / d_weight.sum();
        d_centre = config.stations[ranges.stations[kept[0]]].place;
        double east = 0, north = 0;
        for (const std::size_t i : kept) {
            d_stations.push_back(earth_fixed(config.stations[ranges.stations[i]].place));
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
    VectorXd residuals(const geodetic& place) const
    {
        const vector3 point = earth_fixed(place);
        VectorXd left = d_ranges;
        for (Eigen::Index i = 0; i < left.size(); ++i)
            left[i] -= distance(point, d_stations[i]);
        left.array() -= d_mean.dot(left);
        return left;
    }

    double chi_square(const geodetic& place) const
    {
        const VectorXd left = residuals(place);
        return left.dot(d_weight.lazyProduct(left)) +
               (d_height_sigma > 0 ? std::pow((place.height - d_height) / d_height_sigma, 2) : 0);
    }

    /// The normal equations. The third unknown is the height above tag_height, in units
    /// of height_sigma.
    std::pair<Eigen::LDLT<Matrix4d>, Vector4d> linearise(const geodetic& place) const
    {
        VectorXd observed = residuals(place);
        Eigen::Matrix4Xd gradients(4, observed.size());
        for (Eigen::Index i = 0; i < observed.size(); ++i) {
            const vector3 to = seen_from(place, d_stations[i]);
            const double range = std::max(distance({}, to), settled);
            gradients.col(i) =
                Vector4d(-to[0] / range, -to[1] / range, -to[2] / range * d_height_sigma, 1);
            observed[i] -= to[2] / range * (place.height - d_height);
        }
        const Eigen::Matrix4Xd projection = gradients.lazyProduct(d_weight);
        Matrix4d normal = projection.lazyProduct(gradients.transpose());
        // The faint prior keeps the covariance finite where the geometry is singular.
        const double faint = 1 / (farthest * farthest);
        normal.diagonal() += Vector4d(faint, faint, 1, 0);
        return {normal.ldlt(), projection.lazyProduct(observed)};
    }

    std::optional<candidate> descend(geodetic place) const
    {
        double cost = chi_square(place);
        for (int step = 0; step < most_steps; ++step) {
            const auto [normal, projected] = linearise(place);
            const Vector4d x = normal.solve(projected);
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
        candidate found{place, Matrix4d::Identity(), cost, d_left_out};
        const auto normal = linearise(place).first;
        for (auto column : found.covariance.colwise())
            column = normal.solve(Vector4d(column));
        return found;
    }

    double d_height, d_height_sigma;
    std::optional<std::size_t> d_left_out;
    VectorXd d_ranges, d_mean; ///< The second has the weights of the best shared length.
    MatrixXd d_weight;
    geodetic d_centre;
    double d_radius = 1.0;
    std::vector<vector3> d_stations;
};

/// The minima with each station left out in turn.
std::vector<candidate> minima_without_one(const locator_config& config, const pseudoranges& ranges)
{
    std::vector<candidate> found;
    for (const std::size_t station : ranges.stations)
        for (candidate& minimum : solver(config, ranges, station).minima())
            found.push_back(std::move(minimum));
    return found;
}

/// Puts the best first, and says whether it fits.
bool rank(std::vector<candidate>& found, std::size_t stations)
{
    std::stable_sort(found.begin(), found.end(), ascending(&candidate::chi_square));
    return !found.empty() && found[0].chi_square <= chi_square_limit(stations);
}

/// Whether a place far outside the best one's ellipse fits about as well.
bool is_ambiguous(const std::vector<candidate>& ranked)
{
    const candidate& best = ranked[0];
    const Eigen::Matrix2d information = inverse(best.covariance.topLeftCorner(2, 2));
    return std::any_of(ranked.begin(), ranked.end(), [&](const candidate& other) {
        const vector3 to = seen_from(best.place, earth_fixed(other.place));
        const Eigen::Vector2d level(to[0], to[1]);
        const double apart = level.dot(information * level);
        return other.chi_square < best.chi_square + ambiguity_margin && apart > 4 * ellipse_95;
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
    const nvtx_range profiled("multilaterate");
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
    if (is_ambiguous(found))
        fix.status = fix_status::ambiguous;
    else
        fix.status =
            fix.semi_major <= config.max_error ? fix_status::ok : fix_status::poor_geometry;
}

} // namespace gr::gpudsp
