// SPDX-License-Identifier: GPL-3.0-or-later
// The residuals are a mixture: normal, or with one wrong arrival, or with several. Expectation-
// maximisation fits it. Each step solves for the biases, and moves the variances by Fisher scoring
// of the restricted likelihood (REML).
#include "locate/station_errors.h"

#include "core/algorithms.h"
#include "core/nvtx_range.h"

#include <cmath>
#include <set>

namespace gr::gpudsp {

namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::size_t fixes_a_station = 100, most_fixes = 4000;
constexpr std::size_t few_fixes = 64; ///< Up to here, each refit starts afresh.
/// Of the CUSUM test for a change: the most that one fix adds, and the sums that warn and alarm.
constexpr double most_log_ratio = 4, cusum_warning = 8.5, cusum_alarm = 14;
constexpr double usual_wrong = 0.003, usual_several = 0.002, most_several = 0.4;
constexpr double usual_weight = 15;       ///< Fixes that those two chances are worth.
constexpr double least_correlation = 0.1; ///< That the biases' fit allows for in a patch.
constexpr double doubt_fading = 0.9999;   ///< At each fix
constexpr int most_steps = 10;
constexpr double level_spread = 0.6;    ///< Among the stations
constexpr double widest_scatter = 1000; ///< Metres
constexpr double sole_echo = 10;        ///< Metres RMS, on each path of a beacon that none checks
constexpr double significant = 3;       ///< Log-likelihood ratio

std::vector<Index> stations_of(const fix_residuals& fix)
{
    std::vector<Index> stations;
    for (const fix_residuals::arrival& one : fix.arrivals)
        stations.push_back(one.station);
    return stations;
}

template <class Matrix>
void serialize_matrix(archive& kept, Matrix& matrix)
{
    kept.raw(matrix.data(), matrix.size() * sizeof(double));
}

} // namespace

/// Normal equations for the biases that are left in some fixes.
struct station_errors::bias_sums {
    explicit bias_sums(Index count)
        : normal(MatrixXd::Zero(count, count)), projected(VectorXd::Zero(count))
    {
    }

    void add(const std::vector<Index>& stations, const MatrixXd& weight, const VectorXd& weighted,
             double share)
    {
        for (Index i = 0; i < weighted.size(); ++i) {
            projected[stations[i]] += share * weighted[i];
            for (Index j = 0; j < weighted.size(); ++j)
                normal(stations[i], stations[j]) += share * weight(i, j);
        }
    }

    MatrixXd normal;
    VectorXd projected;
};

struct station_errors::sums {
    explicit sums(Index count)
        : all(count), latest(count), information(MatrixXd::Zero(count + 1, count + 1)),
          gradient(VectorXd::Zero(count + 1)), heard(VectorXd::Zero(count)), wrong(heard),
          freedom(heard), errors(count)
    {
    }

    void count(const std::vector<Index>& stations, const residual_test::causes& causes,
               double weight = 1)
    {
        for (std::size_t i = 0; i < stations.size(); ++i) {
            heard[stations[i]] += weight * (1 - causes.several);
            wrong[stations[i]] += weight * causes.one[i];
        }
        several += weight * causes.several;
        fixes += weight;
        log_likelihood += weight * causes.log_likelihood;
    }

    void add_residual(const fix_residuals& fix, Index station, double sigmas, double chance)
    {
        const double square = sigmas * sigmas;
        // A tag's height lasts too, but is no echo.
        const std::size_t kinds = fix.is_height_sure && !fix.is_aloft ? 2 : 1;
        for (std::size_t kind = 0; kind < kinds; ++kind) {
            std::array<double, 3>& sum = groups[kind][{fix.groups[kind], station}];
            sum = {sum[0] + chance, sum[1] + chance * sigmas, sum[2] + chance * square};
        }
        powers = {powers[0] + chance, powers[1] + chance * square,
                  powers[2] + chance * square * square};
    }

    /// Of the errors at one station in one group.
    double correlation(std::size_t kind) const
    {
        double products = 0, pairs = 0;
        for (const auto& [key, sum] : groups[kind]) {
            products += sum[1] * sum[1] - sum[2];
            pairs += std::max(sum[0] - 1, 0.0) * sum[2];
        }
        return pairs > 0 ? std::clamp(products / pairs, 0.0, 1.0) : 0;
    }

    /// What a variance must be multiplied by for its ellipse to hold 95% of errors with these
    /// tails.
    double tail_factor() const
    {
        const double kurtosis = powers[0] * powers[2] / std::max(powers[1] * powers[1], 1e-9);
        return 1 + 0.15 * std::clamp(kurtosis - 3, 0.0, 2.0);
    }

    bias_sums all, latest;
    MatrixXd information; ///< Of the levels, and then the power
    VectorXd gradient, heard, wrong, freedom;
    std::vector<std::vector<double>> errors; ///< The sizes of each station's wrong times
    /// Sums of the standardised residuals' powers 0, 1 and 2, and over all groups 0, 2 and 4.
    std::array<std::map<std::pair<std::uint64_t, Index>, std::array<double, 3>>, 2> groups;
    std::array<double, 3> powers{};
    double several = 0, fixes = 0, log_likelihood = 0;
    double bias_weight = 1e-9, bias_worth = 1e-9;
};

station_errors::station_errors(const locator_config& config)
    : d_points(station_points(config)),
      d_capacity(std::min(fixes_a_station * d_points.size(), most_fixes)),
      d_span(config.clock_span), d_model(fresh_model())
{
    publish_biases();
}

station_errors::model station_errors::fresh_model() const
{
    const auto count = static_cast<Index>(d_points.size());
    model made;
    made.levels = made.freedom = made.margins = VectorXd::Zero(count);
    made.wrong = VectorXd::Constant(count, usual_wrong);
    made.several = usual_several;
    made.bias = {MatrixXd::Zero(count, count), MatrixXd::Zero(count, count), made.levels,
                 made.levels};
    return made;
}

void station_errors::set_doubts(const clock_doubts& doubts)
{
    const bool jumped = doubts.jump_time != d_doubts.jump_time;
    const bool changed = jumped || doubts.covariance != d_doubts.covariance ||
                         doubts.sole_beacon != d_doubts.sole_beacon;
    // Earlier fixes say nothing of the clocks' errors once the beacons begin to disagree, or are
    // judged otherwise.
    double doubt = 0;
    for (std::size_t i = 0; i < doubts.covariance.size(); i += d_points.size() + 1)
        doubt += doubts.covariance[i] / static_cast<double>(d_points.size());
    const bool is_in_doubt = doubt > d_model.typical;
    const bool is_stale =
        is_in_doubt && (doubt > 4 * d_doubt || doubts.left_out != d_doubts.left_out);
    d_doubt = is_stale ? doubt : std::max(d_doubt * doubt_fading, std::min(d_doubt, doubt));
    if (jumped || is_stale) {
        d_fixes.clear();
        d_model.bias = fresh_model().bias;
    }
    d_doubts = doubts;
    if (changed || is_stale)
        publish_biases();
}

double station_errors::scatter(std::size_t station) const
{
    return d_model.margins[station] > 0 ? std::expm1(d_model.levels[station]) * d_model.typical : 0;
}

double station_errors::excess(std::size_t station, double stated) const
{
    const double factor = std::exp(d_model.levels[station]) * d_model.margins[station];
    return std::max(factor - 1, 0.0) * d_model.typical *
           std::pow(stated / d_model.typical, d_model.power);
}

double station_errors::steadiness() const
{
    return d_model.margins.any() ? std::clamp(4 * d_model.correlations[1] - 1, 0.0, 1.0) : 0;
}

double station_errors::bias_variance(std::size_t station) const
{
    // Only stations that have been heard tell of the mean.
    const VectorXd heard = d_model.freedom.cwiseMin(1).array() + 1e-9;
    VectorXd contrast = -heard / heard.sum();
    contrast[station] += 1;
    return contrast.dot(d_covariance.lazyProduct(contrast));
}

bool station_errors::is_disputed(std::size_t station) const
{
    return std::count(d_doubts.disputed.begin(), d_doubts.disputed.end(), station) > 0;
}

bool station_errors::is_unsettled(double time) const
{
    return d_cusum > cusum_warning && !d_fixes.empty() &&
           std::abs(time - d_fixes.back().time) < d_span;
}

void station_errors::add(fix_residuals fix, double log_ratio)
{
    if (!std::isfinite(log_ratio) || std::abs(fix.time - d_doubts.jump_time) < d_span)
        return;
    d_fixes.push_back(std::move(fix));
    if (d_fixes.size() > d_capacity)
        d_fixes.pop_front();
    d_cusum = std::max(d_cusum + std::min(log_ratio, most_log_ratio), 0.0);
    d_cusum_fixes = d_cusum > 0 ? d_cusum_fixes + 1 : 0;
    const bool changed = d_cusum > cusum_alarm;
    if (changed) {
        d_fixes.erase(d_fixes.begin(), d_fixes.end() - std::min(d_cusum_fixes, d_fixes.size()));
        d_cusum = 0;
        d_cusum_fixes = 0;
    }
    if (changed || ++d_unfitted > d_fixes.size() / 5)
        refit(changed || d_fixes.size() <= few_fixes);
}

residual_test station_errors::test(const fix_residuals& fix, const model& given) const
{
    VectorXd biases(fix.arrivals.size()), variances(fix.arrivals.size());
    for (Index i = 0; i < biases.size(); ++i) {
        const fix_residuals::arrival& one = fix.arrivals[i];
        biases[i] = given.bias.biases[one.station];
        variances[i] = one.stated_variance + one.clock_variance +
                       std::expm1(given.levels[one.station]) * given.typical *
                           std::pow(one.stated_variance / given.typical, given.power);
    }
    return {fix, biases, variances};
}

void station_errors::take_stock()
{
    std::map<std::uint64_t, std::size_t> spares;
    std::set<std::uint32_t> stations;
    double log_stated = 0, arrivals = 0;
    d_groups = {};
    for (const fix_residuals& fix : d_fixes) {
        for (std::size_t kind = 0; kind < d_groups.size(); ++kind)
            ++d_groups[kind][fix.groups[kind]];
        spares[fix.groups[0]] =
            std::max(spares[fix.groups[0]], fix.arrivals.size() - fewest_stations);
        for (const fix_residuals::arrival& one : fix.arrivals) {
            log_stated += std::log(one.stated_variance);
            stations.insert(one.station);
        }
        arrivals += fix.arrivals.size();
    }
    std::size_t all_spares = 0;
    for (const auto& [patch, count] : spares)
        all_spares += count;
    d_model.is_diverse = all_spares >= 3 * stations.size();
    const double typical = std::exp(log_stated / arrivals);
    const double rescaled = std::pow(d_model.typical / typical, 1 - d_model.power);
    d_model.levels = (d_model.levels.array().expm1() * rescaled).log1p();
    d_model.typical = typical;
}

void station_errors::refit(bool afresh)
{
    const nvtx_range profiled("learn station errors");
    d_unfitted = 0;
    take_stock();
    if (afresh)
        d_model = best_start();
    for (int step = 0; step < most_steps; ++step) {
        const VectorXd levels = d_model.levels, biases = d_model.bias.biases;
        sums gathered = gather();
        if (step == 0 && !afresh && forget_if_drifting(gathered)) {
            take_stock();
            gathered = gather();
        }
        gathered.all.projected += gathered.all.normal.lazyProduct(biases);
        d_model.bias = best_biases(gathered.all, 0);
        d_model.correlations = {gathered.correlation(0), gathered.correlation(1)};
        d_model.bias_trust = gathered.bias_worth / gathered.bias_weight;
        fit_levels(gathered);
        fit_chances(gathered, d_model);
        promote(gathered);
        if (!(d_model.levels.allFinite() && d_model.bias.biases.allFinite() &&
              d_model.margins.allFinite())) {
            d_model = fresh_model();
            d_fixes.clear();
            break;
        }
        const double change = (d_model.levels - levels).cwiseAbs().maxCoeff();
        const double shift = (d_model.bias.biases - biases).cwiseAbs().maxCoeff();
        if (change < 0.25 &&
            shift * shift < d_model.typical * std::exp(d_model.levels.minCoeff()) / 4)
            break;
    }
    publish_biases();
}

// A station that is wrong so often, for so many places, is noisy or biased instead.
void station_errors::promote(const sums& gathered)
{
    for (Index s = 0; s < d_model.wrong.size() && d_model.is_diverse; ++s)
        if (d_model.wrong[s] > 0.35 && gathered.errors[s].size() > 8) {
            d_model.levels[s] =
                std::log1p(2 * std::pow(median(gathered.errors[s]), 2) / d_model.typical);
            d_model.wrong[s] = usual_wrong;
        }
}

// Large errors look like wrong times to a model of small ones, so steps from there would stay
// there.
station_errors::model station_errors::best_start() const
{
    model best = fresh_model();
    best.typical = d_model.typical;
    best.is_diverse = d_model.is_diverse;
    const model plain = best;
    std::vector<residual_test> tests;
    for (const fix_residuals& fix : d_fixes)
        tests.push_back(test(fix, plain));
    double most = -std::numeric_limits<double>::infinity();
    for (double scale = 1; scale == 1 || scale * plain.typical < widest_scatter * widest_scatter;
         scale *= 4) {
        model tried = plain;
        double score = 0;
        for (int step = 0; step < 3; ++step) {
            sums gathered(plain.levels.size());
            for (std::size_t k = 0; k < tests.size(); ++k) {
                const std::vector<Index> stations = stations_of(d_fixes[k]);
                gathered.count(stations,
                               tests[k].weigh(tried.wrong(stations), tried.several, scale));
            }
            score = gathered.log_likelihood - (scale > 1 ? significant + std::log(scale) / 4 : 0) +
                    usual_weight *
                        ((1 - tried.wrong.array()).log().sum() + std::log(1 - tried.several));
            fit_chances(gathered, tried);
        }
        if (score > most) {
            most = score;
            best = tried;
            best.levels.fill(std::log(scale));
        }
    }
    return best;
}

station_errors::sums station_errors::gather()
{
    const Index count = d_model.levels.size();
    sums gathered(count);
    for (std::size_t k = 0; k < d_fixes.size(); ++k) {
        fix_residuals& fix = d_fixes[k];
        const std::vector<Index> stations = stations_of(fix);
        const auto heard = static_cast<Index>(stations.size());
        const residual_test tested = test(fix, d_model);
        const residual_test::causes causes = tested.weigh(d_model.wrong(stations), d_model.several);
        // Fixes that share their echoes count for less.
        const double others = d_groups[0][fix.groups[0]] - 1;
        const double in_patch = 1 / (1 + d_model.correlations[0] * others);
        const double worth = std::min(
            in_patch, 1 / (1 + d_model.correlations[1] * (d_groups[1][fix.groups[1]] - 1)));
        // A bias that is not yet learnt looks like the tags' own errors, so those must not slow
        // its fit. They count when it is published.
        const double for_biases =
            fix.is_height_sure ? std::min(in_patch, 1 / (1 + least_correlation * others)) : 0;
        gathered.bias_weight += for_biases;
        gathered.bias_worth += std::min(for_biases, worth);
        gathered.count(stations, causes, worth);
        // How each variance grows with its level, and with the power.
        VectorXd by_level(heard), by_power(heard);
        for (Index i = 0; i < heard; ++i) {
            const double log_ratio = std::log(fix.arrivals[i].stated_variance / d_model.typical);
            const double unit = d_model.typical * std::exp(log_ratio * d_model.power);
            by_level[i] = std::exp(d_model.levels[stations[i]]) * unit;
            by_power[i] = (by_level[i] - unit) * log_ratio;
        }
        const MatrixXd unknown = d_model.bias.covariance(stations, stations);
        for (Index without = -1; without < heard; ++without) {
            const double chance = without < 0 ? causes.none : causes.one[without];
            if (!(chance > 0.02))
                continue;
            const auto [weight, weighted] = tested.weighted(without);
            for (Index i = 0; i < heard; ++i) {
                const Index s = stations[i];
                // The fit of the biases has taken up some of the residual.
                const double taken =
                    weight.col(i).dot(unknown.lazyProduct(weight.col(i))) * for_biases / worth;
                const double slope = chance * worth *
                                     (weighted[i] * weighted[i] +
                                      std::min(taken, 0.9 * weight(i, i)) - weight(i, i)) /
                                     2;
                gathered.gradient[s] += slope * by_level[i];
                gathered.gradient[count] += slope * by_power[i];
                gathered.freedom[s] += chance * weight(i, i) * by_level[i];
                for (Index j = 0; j < heard; ++j) {
                    const double square = chance * worth * weight(i, j) * weight(i, j) / 2;
                    gathered.information(s, stations[j]) += square * by_level[i] * by_level[j];
                    gathered.information(s, count) += square * by_level[i] * by_power[j];
                    gathered.information(count, count) += square * by_power[i] * by_power[j];
                }
                if (without < 0 && weight(i, i) > 0)
                    gathered.add_residual(fix, s, weighted[i] / std::sqrt(weight(i, i)), chance);
            }
            gathered.all.add(stations, weight, weighted, chance * for_biases);
            if (k >= first_of_latest())
                gathered.latest.add(stations, weight, weighted, chance * for_biases);
            if (chance <= 0.5)
                continue;
            if (without >= 0 && std::abs(tested.error(without)) < widest_scatter)
                gathered.errors[stations[without]].push_back(std::abs(tested.error(without)));
            if (const Eigen::Vector3d step = tested.step(without);
                step.head(2).norm() > 10 && step.norm() < widest_scatter)
                fix.move({step[0], step[1], 0});
        }
    }
    gathered.information.row(count) = gathered.information.col(count).transpose().eval();
    return gathered;
}

MatrixXd station_errors::prior_of_biases(double spread) const
{
    const auto count = static_cast<Index>(d_points.size());
    MatrixXd prior = (spread * spread + 1e-6) * MatrixXd::Identity(count, count);
    if (!d_doubts.covariance.empty())
        prior += MatrixXd::Map(d_doubts.covariance.data(), count, count);
    if (d_doubts.sole_beacon && spread > 0) {
        // A move of that beacon shifts the places by several times what it shows in the residuals.
        Eigen::Matrix3Xd directions(3, count);
        for (Index s = 0; s < count; ++s)
            directions.col(s) = (Eigen::Vector3d(d_points[s].data()) -
                                 Eigen::Vector3d(d_doubts.sole_beacon->data()))
                                    .normalized();
        prior += 64 * spread * spread * directions.transpose().lazyProduct(directions);
    }
    return prior;
}

station_errors::bias_fit station_errors::best_biases(const bias_sums& given,
                                                     std::size_t first) const
{
    // The clocks' errors last for a span, and over so short a time they would pass for biases.
    double clock_variance = 1e-9;
    for (auto fix = d_fixes.begin() + first; fix != d_fixes.end(); ++fix)
        for (const fix_residuals::arrival& one : fix->arrivals)
            clock_variance += one.clock_variance /
                              static_cast<double>(fix->arrivals.size() * (d_fixes.size() - first));
    clock_variance /= 1 + std::abs(d_fixes.back().time - d_fixes[first].time) / (2 * d_span);
    MatrixXd blurred = given.normal;
    blurred.diagonal().array() += 1 / clock_variance;
    const MatrixXd passing = inverse(blurred) / clock_variance;
    bias_fit best{passing.lazyProduct(given.normal), given.normal,
                  passing.lazyProduct(given.projected), given.projected};
    double most = -std::numeric_limits<double>::infinity(), without = 0;
    for (double spread = 0; spread < widest_scatter;
         spread = std::max(2 * spread, std::sqrt(d_model.typical) / 4)) {
        double of_prior = 0, of_posterior = 0;
        const MatrixXd precision = inverse(prior_of_biases(spread), &of_prior) + best.normal;
        const MatrixXd covariance = inverse(precision, &of_posterior);
        const VectorXd biases = covariance.lazyProduct(best.projected);
        const double score = (biases.dot(best.projected) - of_prior - of_posterior) / 2 -
                             (spread > 0 ? significant : 0);
        without = spread == 0 ? score : without;
        if (!(score > most - 30))
            break;
        if (score > most) {
            most = score;
            best = {best.normal, covariance, best.projected, biases, spread, score - without};
        }
    }
    return best;
}

bool station_errors::forget_if_drifting(const sums& gathered)
{
    const std::size_t first = first_of_latest();
    const bias_fit drift = best_biases(gathered.latest, first);
    d_drift = d_drift * d_drift > d_model.typical / 100 ? d_drift / 2 : 0;
    if (drift.gain < significant)
        return false;
    d_drift = std::max(d_drift, drift.spread);
    d_fixes.erase(d_fixes.begin(), d_fixes.begin() + first);
    return true;
}

void station_errors::fit_levels(const sums& gathered)
{
    const Index count = d_model.levels.size();
    VectorXd& levels = d_model.levels;
    // A prior with heavy tails draws the levels together, but lets one station be much the worst.
    const VectorXd pulls =
        ((levels.array() - median(levels)).square() / 2 + level_spread * level_spread).inverse();
    MatrixXd prior = MatrixXd::Zero(count + 1, count + 1);
    prior.topLeftCorner(count, count) = -pulls.lazyProduct(pulls.transpose()) / pulls.sum();
    prior.diagonal().head(count) += pulls;
    VectorXd gradient = gathered.gradient;
    gradient.head(count) -= prior.topLeftCorner(count, count).lazyProduct(levels);
    gradient[count] -= d_model.power;
    prior(count, count) = 1;
    prior.diagonal().array() += 1e-3;
    MatrixXd information = gathered.information + prior;
    const MatrixXd covariance = inverse(information);
    for (Index i = 0; i <= count; ++i) // What presses against its bound stays there.
        if (gradient[i] < 0 ? (i < count ? levels[i] : d_model.power) == 0
                            : i == count && d_model.power == 1)
            information(i, i) *= 1e9;
    const VectorXd step = inverse(information).lazyProduct(gradient);
    const double highest = std::log1p(widest_scatter * widest_scatter / d_model.typical);
    for (Index s = 0; s < count; ++s)
        levels[s] =
            std::clamp(levels[s] + std::log1p(std::clamp(step[s], -0.85, 5.0)), 0.0, highest);
    levels = (levels.array() < 1e-6).select(0, levels);
    d_model.power = std::clamp(d_model.power + std::clamp(step[count], -0.3, 0.3), 0.0, 1.0);
    d_model.freedom = gathered.freedom;
    const VectorXd shares = levels.array().expm1();
    const double gain =
        shares.dot(gathered.information.topLeftCorner(count, count).lazyProduct(levels)) / 2;
    d_model.margins = covariance.diagonal().head(count).cwiseMin(1).array().exp() *
                      (gain > significant + count / 2.0 ? gathered.tail_factor() : 0);
}

void station_errors::fit_chances(const sums& gathered, model& given) const
{
    given.wrong = ((gathered.wrong.array() + usual_wrong * usual_weight) /
                   (gathered.heard.array() + usual_weight))
                      .max(usual_wrong / 3)
                      .min(0.9);
    given.several = std::clamp((gathered.several + usual_several * usual_weight) /
                                   (gathered.fixes + usual_weight),
                               usual_several / 3, most_several);
}

void station_errors::publish_biases()
{
    // Errors that last at each place may be biases, even if too few places show it.
    const double lasting = std::max(d_model.correlations[0] - 0.2, 0.0) * d_model.typical *
                           std::expm1(d_model.levels.mean());
    const double spread = std::max(d_model.bias.spread, std::sqrt(lasting));
    // A sole beacon's echoes pass for the clocks' offsets, and mostly move the places without
    // leaving residuals. So small residuals do not rule them out.
    const auto count = static_cast<Index>(d_points.size());
    const MatrixXd echoes =
        MatrixXd::Identity(count, count) * (d_doubts.sole_beacon ? sole_echo * sole_echo : 0);
    if (d_model.is_diverse) {
        d_covariance = inverse(inverse(prior_of_biases(spread) + echoes) +
                               d_model.bias_trust * d_model.bias.normal);
        d_biases = d_covariance.lazyProduct(d_model.bias.projected) * d_model.bias_trust;
    }
    // At a few places, a station's bias cannot be told from those places' echoes.
    if (!d_model.is_diverse || !d_biases.allFinite()) {
        d_covariance = prior_of_biases(1.5 * spread) + echoes;
        d_biases = VectorXd::Zero(d_model.levels.size());
    }
    if (d_drift > 0)
        d_covariance += prior_of_biases(2 * d_drift);
}

void station_errors::serialize(archive& kept)
{
    kept(d_doubts, d_doubt, d_fixes, d_unfitted, d_cusum, d_cusum_fixes, d_drift);
    kept(d_model.typical, d_model.power, d_model.several, d_model.correlations, d_model.bias.spread,
         d_model.bias_trust, d_model.is_diverse);
    for (VectorXd* vector : {&d_model.levels, &d_model.wrong, &d_model.freedom, &d_model.margins,
                             &d_model.bias.projected, &d_model.bias.biases, &d_biases})
        serialize_matrix(kept, *vector);
    for (MatrixXd* matrix : {&d_model.bias.normal, &d_model.bias.covariance, &d_covariance})
        serialize_matrix(kept, *matrix);
}

} // namespace gr::gpudsp
