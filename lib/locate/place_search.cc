// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/place_search.h"

#include "core/algorithms.h"
#include "core/numbers.h"
#include "core/nvtx_range.h"
#include "locate/pseudoranges.h"

#include <cmath>
#include <numeric>
#include <set>

namespace gr::gpudsp {

namespace {

using indices = std::vector<std::size_t>;

constexpr double leap_chance = 1e-4;  ///< That a tag is not where any motion would take it.
constexpr double impossible = 3000;   ///< Metres by which two arrivals exceed their baseline.
constexpr double rival_chance = 0.01; ///< Of places far away, above which a fix is ambiguous.
constexpr double most_doubt = 0.2;    ///< That a time is wrong which only the track could show.
constexpr double unremarkable = 2.33; ///< Sigmas: a fit that chance exceeds once in 100 times.
constexpr std::size_t most_suspects = 7;

struct explanation {
    place_fit fit;
    indices used;
    std::size_t height; ///< Which prior
    double on_track;    ///< The chance, given the place, that the track led there.
    double score;       ///< The logarithm of its probability, but for a constant.

    bool is_aloft() const { return height > 0; }
    double spare() const
    {
        return static_cast<double>(used.size()) - fewest_stations - (is_aloft() ? 1 : 0);
    }

    bool fits(double sigmas = 3.72) const
    {
        return fit.chi_square <=
               chi_square_limit(static_cast<double>(used.size()) - fewest_stations, sigmas);
    }
};

/// A choice of arrivals, with those that are worth dropping next and its best explanation's score.
struct trial {
    indices used, suspects;
    double score = -std::numeric_limits<double>::infinity();
};

/// An ellipse of 95% need not reach to what is far less probable than 5%.
double say_of(double chance) { return std::clamp(chance / 0.03 - 1, 0.0, 1.0); }

/// Drops arrivals until no two differ by far more than the way between their stations.
indices possible_arrivals(const arrivals& heard)
{
    indices kept(heard.points.size());
    std::iota(kept.begin(), kept.end(), 0);
    while (true) {
        std::vector<int> conflicts(kept.size());
        for (std::size_t i = 0; i < kept.size(); ++i)
            for (const std::size_t other : kept)
                conflicts[i] += std::abs(heard.metres[kept[i]] - heard.metres[other]) >
                                distance(heard.points[kept[i]], heard.points[other]) + impossible;
        const std::size_t worst = argmax(conflicts);
        if (conflicts[worst] == 0)
            return kept;
        kept.erase(kept.begin() + worst);
    }
}

class place_search
{
public:
    place_search(const arrivals& heard, const place_priors& priors)
        : d_heard(heard), d_priors(priors), d_possible(possible_arrivals(heard))
    {
        if (priors.track.exists())
            d_expected = priors.track.estimate();
    }

    place_verdict run()
    {
        if (d_possible.size() < fewest_stations)
            return {};
        if (!is_as_expected())
            try_everything();
        std::stable_sort(d_found.begin(), d_found.end(), descending(&explanation::score));
        const auto best = std::find_if(d_found.begin(), d_found.end(),
                                       [&](const auto& one) { return is_acceptable(one); });
        if (best != d_found.end()) {
            place_verdict verdict = judge(*best);
            if (const explanation& cautious = grounded(*best); &cautious != &*best)
                verdict.fit = judge(cautious).fit;
            return verdict;
        }
        place_verdict none;
        for (const explanation& one : d_found)
            if (!none.fit && !one.is_aloft() && one.used.size() == d_possible.size()) {
                none.fit = none.likeliest = one.fit;
                none.used = one.used;
            }
        return none;
    }

private:
    /// Most fixes lie where the track expects them, which spares the search.
    bool is_as_expected()
    {
        if (!d_expected || !is_foreseen(2 * d_priors.max_error))
            return false;
        const multilateration all(d_heard, d_possible);
        const local_frame start = d_expected->place.moved(0, 0, d_priors.heights[0].prior.mean);
        if (const auto level = all.descend(start)) {
            explain(all, d_possible, *level);
            if (!d_found.empty() && is_plain(best_so_far()))
                return true;
        }
        d_found.clear();
        return false;
    }

    /// Drops one more arrival in each round, from the best few choices of the round before.
    void try_everything()
    {
        std::set<indices> choices{d_possible};
        const std::size_t beam = d_possible.size() <= 6 ? 6 : 2;
        const std::size_t most_dropped = std::clamp<std::size_t>(d_possible.size() / 3, 6, 12);
        for (std::size_t dropped = 0; dropped <= most_dropped && !choices.empty(); ++dropped) {
            std::vector<trial> trials;
            for (const indices& used : choices)
                trials.push_back(try_with(used));
            if (!d_found.empty()) {
                const explanation& best = best_so_far();
                // What wins against one more wrong time would win against two more.
                const bool has_won = best.used.size() + dropped > d_possible.size() &&
                                     best.fits() && best.on_track > 0.5;
                if (has_won || is_plain(best))
                    return;
            }
            std::stable_sort(trials.begin(), trials.end(), descending(&trial::score));
            trials.resize(std::min(trials.size(), beam));
            choices.clear();
            for (const trial& one : trials)
                for (const std::size_t suspect : one.suspects) {
                    indices fewer = one.used;
                    erase_if(fewer, [&](std::size_t i) { return i == suspect; });
                    choices.insert(std::move(fewer));
                }
        }
    }

    trial try_with(const indices& used)
    {
        const std::size_t before = d_found.size();
        const multilateration some(d_heard, used);
        for (const place_fit& level : some.minima(d_priors.heights[0].prior.mean))
            explain(some, used, level);
        trial made{used, used.size() > fewest_stations ? used : indices()};
        const auto best = std::max_element(d_found.begin() + before, d_found.end(),
                                           ascending(&explanation::score));
        if (best != d_found.end())
            made.score = best->score;
        if (used.size() > most_suspects) {
            const Eigen::ArrayXd misfits =
                some.residuals(best != d_found.end() ? best->fit.place : d_heard.centre)
                    .array()
                    .abs() /
                d_heard.sigmas.array();
            std::stable_sort(made.suspects.begin(), made.suspects.end(),
                             [&](auto a, auto b) { return misfits[a] > misfits[b]; });
            made.suspects.resize(most_suspects);
        }
        return made;
    }

    /// Adds an explanation for each prior of the height.
    void explain(const multilateration& some, const indices& used, const place_fit& level)
    {
        std::vector<explanation> made;
        std::vector<double> tracked;
        for (std::size_t height = 0; height < d_priors.heights.size(); ++height) {
            const auto& [prior, chance] = d_priors.heights[height];
            // Three arrivals say nothing for a height that nothing else suggests.
            if (height > 0 && used.size() == fewest_stations && chance < 0.03)
                continue;
            const place_fit fit = some.over_heights(level, prior);
            if (std::isfinite(fit.log_evidence)) {
                made.push_back({fit, used, height, 1, fit.log_evidence + std::log(chance)});
                tracked.push_back(d_expected ? d_priors.track.density(fit) : 0);
            }
        }
        for (std::size_t k = 0; k < made.size(); ++k) {
            explanation one = made[k];
            // The track was laid at whichever height seemed best, so it must not vote for that
            // height.
            double on_track = tracked[k];
            for (std::size_t other = 0; other < made.size(); ++other)
                if (is_close(one, made[other]))
                    on_track = std::max(
                        on_track, tracked[other] *
                                      std::min(std::exp(made[other].score - one.score + 8), 1.0));
            const double density =
                on_track + (d_expected ? leap_chance : 1) * density_anywhere(one.fit);
            one.on_track = d_expected ? on_track / density : 1;
            one.score += std::log(density) + log_chance_of_dropped(some, one);
            if (std::isfinite(one.score))
                d_found.push_back(std::move(one));
        }
    }

    double log_chance_of_dropped(const multilateration& some, const explanation& one) const
    {
        if (one.used.size() == d_possible.size())
            return 0;
        const Eigen::VectorXd left = some.residuals(one.fit.place);
        double sum = 0;
        for (const std::size_t i : d_possible)
            if (!std::binary_search(one.used.begin(), one.used.end(), i))
                sum += std::log(wrong_odds(i) * wrong_time_density(left[i], sigma(i)));
        return sum;
    }

    /// Of a tag's place, if only the stations that heard it are known.
    double density_anywhere(const place_fit& fit) const
    {
        const double square = fit.offset_to(d_heard.centre).squaredNorm() + fit.covariance.trace();
        return d_heard.radius / (2 * pi * std::pow(square + d_heard.radius * d_heard.radius, 1.5));
    }

    double wrong_odds(std::size_t i) const
    {
        return d_priors.wrong_chances[i] / (1 - d_priors.wrong_chances[i]);
    }
    double sigma(std::size_t i) const { return d_heard.sigmas[i]; }

    const explanation& best_so_far() const
    {
        return *std::max_element(d_found.begin(), d_found.end(), ascending(&explanation::score));
    }

    /// Whether it leaves no reason to look for a wrong time.
    bool is_plain(const explanation& one) const
    {
        if (one.used.size() < d_possible.size() || !one.fits(unremarkable))
            return false;
        if (one.is_aloft() && d_priors.heights[0].chance > 0.5)
            return false;
        if (!d_expected)
            return true;
        place_fit both = *d_expected;
        both.covariance += one.fit.covariance;
        return both.separation(one.fit.place) < chi_square_limit(2, unremarkable);
    }

    bool is_foreseen(double metres) const
    {
        return d_priors.track.fixes() > 1 && d_priors.track.chance_within(metres) > 0.7;
    }

    bool can_track_check(const explanation& one) const
    {
        return is_foreseen(std::max(2 * d_priors.max_error, 3 * semi_major(one.fit.covariance)));
    }

    /// A tag's small steady errors add up, fix by fix, to seeming proof of a height. Where tags are
    /// rarely aloft, the site's height stays until one fix refutes it, and the ellipse covers both.
    const explanation& grounded(const explanation& best) const
    {
        if (best.is_aloft() && d_priors.is_aloft_rare)
            for (const explanation& one : d_found)
                if (!one.is_aloft() && one.used == best.used && is_close(one, best) && one.fits())
                    return one;
        return best;
    }

    /// Any three arrivals fit, so only the track can single them out.
    bool is_acceptable(const explanation& one) const
    {
        const bool is_chosen =
            one.used.size() == fewest_stations && d_possible.size() > fewest_stations;
        return one.fits() && (!is_chosen || (can_track_check(one) && doubt(one) < most_doubt));
    }

    /// An explanation's place by the track, if one of its times is wrong.
    struct wrong_times {
        double density;
        Eigen::Matrix2d squares; ///< Of the place's error, times the density
    };

    wrong_times if_wrong(const explanation& one) const
    {
        const Eigen::Matrix2Xd gain = multilateration(d_heard, one.used).gain(one.fit.place);
        wrong_times sum{leap_chance * density_anywhere(one.fit), Eigen::Matrix2d::Zero()};
        for (std::size_t k = 0; k < one.used.size(); ++k) {
            const auto [density, square] =
                d_priors.track.density_if_wrong(one.fit, gain.col(k), sigma(one.used[k]));
            sum.density += wrong_odds(one.used[k]) * density;
            sum.squares += wrong_odds(one.used[k]) * square * gain.col(k) * gain.col(k).transpose();
        }
        return sum;
    }

    /// The chance, by the track alone, that one of its times is wrong.
    double doubt(const explanation& one) const
    {
        const double wrong = if_wrong(one).density;
        return wrong / (wrong + d_priors.track.density(one.fit));
    }

    fix_status check(const explanation& best) const
    {
        // Among several choices of what to drop, one may fit a single spare arrival by chance.
        const bool was_chosen = best.used.size() < d_possible.size() ||
                                (best.is_aloft() && d_priors.heights[0].chance > 0.5);
        const double checks = best.spare() - (was_chosen ? 1 : 0);
        if (checks > 1)
            return fix_status::ok;
        // A free height and a dropped time can hide a steady error, to which a track is blind.
        if (best.is_aloft() && best.used.size() < d_possible.size() && best.spare() < 1)
            return fix_status::unchecked;
        if (!can_track_check(best))
            return checks > 0 ? fix_status::ok : fix_status::unchecked;
        const bool agrees = best.spare() > 0 ? best.on_track > 0.5 : doubt(best) < most_doubt;
        return agrees ? fix_status::ok : fix_status::off_track;
    }

    place_verdict judge(const explanation& best) const
    {
        place_verdict verdict{check(best), best.fit,    best.fit,           best.used,
                              {},          best.height, best.on_track < 0.5};
        for (std::size_t i = 0; i < d_heard.points.size(); ++i)
            if (!std::binary_search(best.used.begin(), best.used.end(), i))
                verdict.dropped.push_back(i);
        const double other_heights = say_of_other_heights(best);
        double all = 0, near = 0, far = 0, elsewhere = 0, aloft = 0, heights = 0, squares = 0;
        Eigen::Matrix2d covariance = Eigen::Matrix2d::Zero();
        for (const explanation& one : d_found) {
            const double chance = std::exp(one.score - d_found[0].score);
            const double weight = chance * (one.is_aloft() == best.is_aloft() ? 1 : other_heights);
            all += chance;
            const bool same_times = one.used == best.used;
            const bool is_twin = same_times && one.is_aloft() == best.is_aloft();
            if (best.fit.separation(one.fit.place) > (is_twin ? 4 : 16) * ellipse_95 &&
                !(same_times && !is_twin && is_close(best, one))) {
                (is_twin ? far : elsewhere) += weight;
            } else {
                const Eigen::Vector2d apart = best.fit.offset_to(one.fit.place);
                near += weight;
                covariance +=
                    weight * ((same_times ? one : best).fit.covariance + apart * apart.transpose());
            }
            if (one.is_aloft()) {
                const double rise = one.fit.place.height() - best.fit.place.height();
                aloft += chance;
                heights += chance * rise;
                squares += chance * (rise * rise + one.fit.height_variance);
            }
        }
        const double total = near + far + elsewhere;
        if (near > 0)
            verdict.fit->covariance = covariance / near;
        if (d_expected && best.spare() < 1) {
            const wrong_times wrong = if_wrong(best);
            verdict.moved_density = d_priors.track.density(best.fit);
            verdict.wrong_density = wrong.density;
            verdict.fits_one_wrong = wrong.density > 2 * leap_chance * density_anywhere(best.fit);
            // Half the mean square gives an ellipse that holds most of such errors.
            if (verdict.status == fix_status::ok)
                verdict.unseen =
                    say_of(2 * wrong.density / (wrong.density + verdict.moved_density)) *
                    wrong.squares / wrong.density / 2;
        }
        if (far > rival_chance * total ||
            (elsewhere > 5 * rival_chance * total && verdict.status == fix_status::ok))
            verdict.status = fix_status::ambiguous;
        if (aloft > 0) {
            verdict.aloft_chance = aloft / all;
            verdict.aloft_height = best.fit.place.height() + heights / aloft;
            verdict.aloft_variance = std::max(squares / aloft - std::pow(heights / aloft, 2), 0.0);
        }
        return verdict;
    }

    double say_of_other_heights(const explanation& best) const
    {
        double others = 0, all = 0;
        for (const explanation& one : d_found) {
            const double chance = std::exp(one.score - d_found[0].score);
            others += one.is_aloft() == best.is_aloft() ? 0 : chance;
            all += chance;
        }
        return say_of(others / all);
    }

    bool is_close(const explanation& one, const explanation& other) const
    {
        return one.fit.offset_to(other.fit.place).norm() < d_heard.radius / 20;
    }

    const arrivals& d_heard;
    const place_priors& d_priors;
    indices d_possible;
    std::optional<place_fit> d_expected;
    std::vector<explanation> d_found;
};

} // namespace

place_verdict search_places(const arrivals& heard, const place_priors& priors)
{
    const nvtx_range profiled("multilaterate");
    place_verdict verdict = place_search(heard, priors).run();
    if (verdict.fit) {
        const multilateration used(heard, verdict.used);
        verdict.residuals = used.residuals(verdict.likeliest.place);
        verdict.gain = used.gain(verdict.fit->place);
    }
    return verdict;
}

} // namespace gr::gpudsp
