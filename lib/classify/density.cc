// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/bands.h"

#include "core/nvtx_range.h"

#include <cstring>
#include <deque>
#include <numeric>

namespace gr::gpudsp::classify {

namespace {

/// The log-likelihood that a step must gain. Noise reaches it about once in 10^6 places.
constexpr double step_evidence = 15;

/// Below this share of the highest cell there is only rounding and leakage.
constexpr float dynamic_range = 1e-8F;

density cells_of(const slice& spectrum, band range)
{
    const std::size_t size = spectrum.size;
    const std::size_t joined = std::clamp<std::size_t>(next_power_of_two(size) / 2048, 4, 64);
    const std::ptrdiff_t first = spectrum.bin_of(range.low);
    density cells;
    cells.level = spectrum.powers(first, (spectrum.bin_of(range.high) - first) / joined, joined);
    cells.range = {range.low, range.low + 1.0 * cells.level.size() * joined / size};
    cells.looks = 0.95 * joined * spectrum.time.size() / size;
    const float least = *std::max_element(cells.level.begin(), cells.level.end()) * dynamic_range;
    for (float& level : cells.level)
        level += least + 1e-20F;
    return cells;
}

/// The place with the least of many losses that change. It is several times as fast as a heap.
class tournament
{
public:
    explicit tournament(int places)
        : d_leaves(next_power_of_two(places)), d_keys(2 * d_leaves, none)
    {
    }

    bool empty() const { return d_keys[1] == none; }
    int winner() const { return static_cast<int>(d_keys[1] & 0xFFFFFFFF); }
    void withdraw(int place) { replay(place, none); }

    void enter(int place, float loss)
    {
        // The bits of positive floats are in their order.
        std::uint32_t bits = 0;
        if (loss > 0)
            std::memcpy(&bits, &loss, sizeof bits);
        replay(place, std::uint64_t{bits} << 32 | place);
    }

private:
    static constexpr std::uint64_t none = UINT64_MAX;

    void replay(int place, std::uint64_t key)
    {
        for (std::size_t node = d_leaves + place; node > 0; node /= 2) {
            d_keys[node] = key;
            key = std::min(key, d_keys[node ^ 1]);
        }
    }

    std::size_t d_leaves;
    std::vector<std::uint64_t> d_keys;
};

/// Joins neighbouring runs of cells, the most alike first, until every step left is significant.
/// So a line keeps its one cell while a faint wide hump is averaged over all of its own.
values staircase(const values& level, double looks)
{
    struct run {
        double sum, cost;
        int size, before;
        double joined_cost = 0; ///< With the next run.
    };
    const auto cost = [](double sum, int size) { return size * std::log(sum / size); };
    const int count = static_cast<int>(level.size());
    std::vector<run> runs(count);
    for (int i = 0; i < count; ++i)
        runs[i] = {level[i], cost(level[i], 1), 1, i - 1};
    tournament joins(count);
    const auto offer = [&](int left) {
        if (left < 0)
            return;
        run& a = runs[left];
        if (left + a.size >= count)
            return joins.withdraw(left);
        const run& b = runs[left + a.size];
        a.joined_cost = cost(a.sum + b.sum, a.size + b.size);
        const double loss = looks * (a.joined_cost - a.cost - b.cost);
        if (loss < step_evidence)
            joins.enter(left, static_cast<float>(loss));
        else
            joins.withdraw(left);
    };
    for (int i = 0; i < count; ++i)
        offer(i);
    while (!joins.empty()) {
        const int left = joins.winner();
        run& a = runs[left];
        const run& b = runs[left + a.size];
        joins.withdraw(left + a.size);
        a = {a.sum + b.sum, a.joined_cost, a.size + b.size, a.before};
        if (left + a.size < count)
            runs[left + a.size].before = left;
        offer(a.before);
        offer(left);
    }
    values steps(count);
    for (int i = 0; i < count; i += runs[i].size)
        std::fill_n(steps.begin() + i, runs[i].size, runs[i].sum / runs[i].size);
    return steps;
}

/// For each window of `width` values, the one that is `better` than the rest.
template <class Better>
values sliding_best(const values& x, std::size_t width, Better better)
{
    values best;
    std::deque<std::size_t> leaders;
    for (std::size_t i = 0; i < x.size(); ++i) {
        while (!leaders.empty() && !better(x[leaders.back()], x[i]))
            leaders.pop_back();
        leaders.push_back(i);
        if (leaders.front() + width <= i)
            leaders.pop_front();
        if (i + 1 >= width)
            best.push_back(x[leaders.front()]);
    }
    return best;
}

/// The highest that a flat ruler of `width` cells reaches from below.
values opening(const values& x, std::size_t width)
{
    values lows = sliding_best(x, width, std::less<>());
    lows.insert(lows.begin(), width - 1, 0.0F);
    lows.insert(lows.end(), width - 1, 0.0F);
    return sliding_best(lows, width, std::greater<>());
}

/// Fills dips narrower than `width` cells, which would drag the whole floor down. Dips that recur
/// are the floor itself, between the channels of a crowded band.
values without_notches(const values& steps, std::size_t width)
{
    const auto inverse = [](float level) { return 1 / level; };
    values filled = mapped(opening(mapped(steps, inverse), width), inverse);
    const std::size_t reach = std::min(8 * width, steps.size());
    for (std::size_t first = 0; first < steps.size(); first += width) {
        const auto near =
            steps.begin() + std::min(first - std::min(first, reach / 2), steps.size() - reach);
        const float most = nth_smallest(values(near, near + reach), std::min(width, reach - 1));
        for (std::size_t i = first; i < std::min(first + width, steps.size()); ++i)
            filled[i] = std::clamp(most, steps[i], std::max(filled[i], steps[i]));
    }
    return filled;
}

values divided(values x, const values& by)
{
    std::transform(x.begin(), x.end(), by.begin(), x.begin(), std::divides<>());
    return x;
}

} // namespace

std::size_t density::cell_of(double frequency) const
{
    return static_cast<std::size_t>(
        std::clamp((frequency - range.low) / step(), 0.0, level.size() - 1.0));
}

double density::floor_in(const band& part) const
{
    const std::size_t first = cell_of(part.low), end = cell_of(part.high) + 1;
    return std::accumulate(floor.begin() + first, floor.begin() + end, 0.0) / (end - first);
}

density density_over_own_floor(const slice& spectrum, band range, double widest)
{
    density cells = cells_of(spectrum, range);
    const nvtx_range profiled("floor");
    const values steps = staircase(cells.level, cells.looks);
    const auto width = static_cast<std::size_t>(widest / cells.step());
    cells.floor = opening(without_notches(steps, steps.size() / 50 + 1),
                          std::clamp<std::size_t>(width, 1, steps.size()));
    cells.ratio = divided(steps, cells.floor);
    return cells;
}

density with_raised_floor(density spectrum, band part, double widest)
{
    values steps = spectrum.ratio;
    for (std::size_t i = 0; i < steps.size(); ++i)
        steps[i] *= spectrum.floor[i];
    const values under =
        opening(steps, std::clamp<std::size_t>(widest / spectrum.step(), 1, steps.size()));
    for (std::size_t i = spectrum.cell_of(part.low); i <= spectrum.cell_of(part.high); ++i)
        spectrum.floor[i] = std::max(spectrum.floor[i], under[i]);
    spectrum.ratio = divided(steps, spectrum.floor);
    return spectrum;
}

density density_over(const slice& spectrum, band range, const values& background)
{
    density cells = cells_of(spectrum, range);
    for (std::size_t i = 0; i < cells.level.size(); ++i) {
        const double place = (cells.edge(i) - range.low) / range.width() * background.size();
        cells.floor.push_back(
            background[std::min<std::size_t>(std::lround(place), background.size() - 1)]);
    }
    cells.ratio = staircase(divided(cells.level, cells.floor), cells.looks);
    return cells;
}

} // namespace gr::gpudsp::classify
