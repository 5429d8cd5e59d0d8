// SPDX-License-Identifier: GPL-3.0-or-later
// Which of the zoom's lines is the symbol rate. The weights are empirical. They decide the order of
// the list, and not what is significant.
#include "cyclo/symbol_rate.h"

#include "core/algorithms.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr std::size_t most_others = 16;

/// The lines of one cycle frequency: the best of each series of each band.
struct candidate {
    std::vector<band_line> lines; ///< The first is the sharpest.
    double score = 0;

    const band_line& sharpest() const { return lines.front(); }

    /// The highest `value` of a line.
    template <class Value>
    double highest(Value value) const
    {
        double most = 0;
        for (const band_line& line : lines)
            most = std::max<double>(most, std::invoke(value, line));
        return most;
    }
};

std::vector<candidate> grouped(std::vector<band_line> lines)
{
    std::stable_sort(lines.begin(), lines.end(), [](const band_line& a, const band_line& b) {
        return a.ratio * a.contrast > b.ratio * b.contrast;
    });
    std::vector<candidate> groups;
    for (const band_line& line : lines) {
        const auto group = std::find_if(groups.begin(), groups.end(), [&](const candidate& each) {
            const band_line& first = each.sharpest();
            return std::abs(line.frequency - first.frequency) <
                   std::max({0.7 * line.step, 0.7 * first.step, 0.004 * first.frequency});
        });
        if (group == groups.end()) {
            groups.push_back({{line}});
            continue;
        }
        const auto same =
            std::find_if(group->lines.begin(), group->lines.end(), [&](const band_line& other) {
                return other.series == line.series && other.width == line.width &&
                       other.lag == line.lag;
            });
        if (same == group->lines.end())
            group->lines.push_back(line);
        else if (line.ratio > same->ratio && same != group->lines.begin())
            *same = line;
    }
    return groups;
}

/// Steps happen at the edges of symbols only, whereas the power also follows preambles and beats.
double weight_of(band_series series)
{
    switch (series) {
    case band_series::frequency_steps:
        return 2;
    case band_series::rises:
    case band_series::doubled_turns:
        return 1;
    case band_series::envelope_steps:
        return 0.5;
    case band_series::power:
    case band_series::steps:
        return 0.2;
    case band_series::sweep:
    case band_series::echo:
        break;
    }
    return 0;
}

/// As the symbol rate of one carrier.
double score_of(const candidate& each)
{
    double sum = 0;
    double edge_depth = 0.05;
    for (const band_line& line : each.lines) {
        const double depth = std::min(line.depth * std::sqrt(1 - 1 / line.contrast), 1.0);
        sum += weight_of(line.series) * depth * line.ratio * line.ratio /
               std::pow(std::max(line.beat, 1.0), 0.25);
        if (line.series == band_series::envelope_steps || line.series == band_series::rises ||
            line.series == band_series::frequency_steps)
            edge_depth = std::max(edge_depth, depth);
    }
    // Frames and bursts are too slow to account for the signal's bandwidth. Harmonics account for
    // no more of it than the symbol rate does.
    const band_line& line = each.sharpest();
    return sum * std::sqrt(edge_depth) * line.share * std::exp(-0.09 / line.share) /
           std::pow(line.frequency, 0.2);
}

/// Sorts by score. The lines of a frame, and harmonics, have neighbours that the symbol rate lacks.
void rank(std::vector<candidate>& all)
{
    std::vector<double> scores(all.size());
    std::transform(all.begin(), all.end(), scores.begin(), score_of);
    for (std::size_t i = 0; i < all.size(); ++i) {
        const double own = all[i].sharpest().frequency;
        double crowd = 1e-300;
        for (std::size_t j = 0; j < all.size(); ++j)
            if (const double other = all[j].sharpest().frequency;
                other < 1.7 * own && own < 1.7 * other)
                crowd += scores[j];
        all[i].score = scores[i] / crowd * scores[i];
    }
    std::stable_sort(all.begin(), all.end(), descending(&candidate::score));
}

/// An OFDM block is somewhat longer than the lag at which its prefix comes back.
bool is_block_rate(const band_line& line)
{
    const double useful = line.frequency * line.lag;
    return line.series == band_series::echo && useful > 0.7 && useful < 0.985 &&
           line.depth > 0.25 && line.share < 0.25;
}

/// A chirp lasts no longer than it takes to cross the band, and is far wider than its rate. Its
/// breaks are slight, unlike the pauses of a keyed oscillator that drifts.
bool is_chirp_rate(const band_line& line)
{
    return line.series == band_series::sweep && line.frequency * line.lag > 0.7 &&
           line.share < 0.1 && line.depth < 0.1;
}

/// The slowest of the block rates, but for those far below the most significant. Pilots and
/// preambles give multiples of the rate, and may give them more clearly.
const candidate* block_rate(const std::vector<candidate>& all)
{
    const auto ratio_of = [&](const candidate& each) {
        return each.highest(
            [&](const band_line& line) { return is_block_rate(line) ? line.ratio : 0; });
    };
    const candidate* found =
        &*std::max_element(all.begin(), all.end(), [&](const candidate& a, const candidate& b) {
            return ratio_of(a) < ratio_of(b);
        });
    const double ratio = ratio_of(*found);
    // One carrier's frames can pass for blocks, but its symbols are then much clearer.
    if (ratio == 0 ||
        (all[0].sharpest().share > 0.6 && all[0].highest(&band_line::ratio) > 2.5 * ratio))
        return nullptr;
    const double lowest = found->sharpest().frequency / 4.5;
    for (const candidate& each : all)
        if (const double rate = each.sharpest().frequency;
            ratio_of(each) > 0 && rate > lowest && rate < found->sharpest().frequency)
            found = &each;
    return found;
}

/// The clearest line of a chirp. It is more exact than the others there, so it becomes the first.
const candidate* chirp_rate(std::vector<candidate>& all)
{
    candidate* found = nullptr;
    for (candidate& each : all)
        for (band_line& line : each.lines)
            if (is_chirp_rate(line) && (found == nullptr || line.ratio > found->sharpest().ratio)) {
                std::swap(line, each.lines.front());
                found = &each;
            }
    return found;
}

cycle cycle_of(const candidate& each)
{
    return {each.sharpest().frequency, std::min(each.sharpest().depth, 1.0),
            10 * std::log10(each.highest(&band_line::ratio))};
}

} // namespace

std::vector<cycle> symbol_rate_first(const std::vector<band_line>& lines,
                                     std::vector<cycle> of_windows, double tolerance)
{
    // Narrow bands of noise beat as tones do, but no more than their spectrum foretells.
    if (lines.empty() || (of_windows.empty() && std::all_of(lines.begin(), lines.end(),
                                                            std::mem_fn(&band_line::foreseen))))
        return of_windows;
    std::vector<candidate> all = grouped(lines);
    rank(all);
    // OFDM is nearly Gaussian.
    const bool one_carrier =
        all[0].sharpest().share > 0.6 &&
        all[0].highest([](const band_line& line) { return line.kurtosis < 1.45; }) > 0;
    const candidate* rate = chirp_rate(all);
    if (rate == nullptr && !one_carrier)
        rate = block_rate(all);
    if (rate == nullptr)
        rate = all.data();

    const auto at = [tolerance](const candidate& each) {
        return [&each, tolerance](const cycle& other) {
            return std::abs(other.alpha - each.sharpest().frequency) <
                   std::max(tolerance, each.sharpest().step);
        };
    };
    std::vector<cycle> cycles{cycle_of(*rate)};
    if (const auto same = std::find_if(of_windows.begin(), of_windows.end(), at(*rate));
        same != of_windows.end()) {
        cycles[0].strength = same->strength;
        cycles[0].margin = std::max(cycles[0].margin, same->margin);
        of_windows.erase(same);
    }
    cycles.insert(cycles.end(), of_windows.begin(), of_windows.end());
    const std::size_t most = cycles.size() + most_others;
    for (const candidate& each : all)
        if (&each != rate && cycles.size() < most &&
            each.highest([](const band_line& line) { return is_quadratic(line.series); }) > 0 &&
            std::none_of(of_windows.begin(), of_windows.end(), at(each)))
            cycles.push_back(cycle_of(each));
    return cycles;
}

} // namespace gr::gpudsp
