// SPDX-License-Identifier: GPL-3.0-or-later
// A whole frame is coherent only within 100 Hz, so the offset is found first: from a part of the
// frame alone, against all codes on a wide grid. The whole frame is then searched at that offset.
// The CPU tests the best peaks of both searches on the whole frame.
#include "cellular/cell_codes.h"
#include "cellular/umts_frames.h"
#include "core/algorithms.h"
#include "dsp/interpolation.h"

#include <map>

namespace gr::gpudsp {

namespace {

constexpr int chips = umts_frames::chips;
constexpr double chip_rate = 3.84e6;
constexpr int phases = 4; ///< To a chip.
constexpr int symbol = 256;

constexpr int wide_chips = 3072;
constexpr int wide_stride = 10; ///< Bins. Between two, the wide search loses up to 2.4 dB.
constexpr int narrow_reach = 2; ///< Bins by which the cells of one place may differ.
constexpr std::size_t most_failures = 48;

/// A pilot's energy over its mean in noise. All codes, lags and offsets pass this together in
/// about one search of a thousand.
constexpr double least_excess = 29;

/// A frame after the chips' matched filter.
class filtered_frame
{
public:
    filtered_frame()
        : d_filter(umts_frames::size, std::size_t{phases} * chips, [](int harmonic) {
              return std::abs(harmonic) < umts_frames::size / 2 ? umts_frames::pulse(harmonic) : 0;
          })
    {
    }

    void assign(const std::vector<cfloat>& x)
    {
        d_values = d_filter(x);
        d_covered = static_cast<double>(x.size()) * chips / umts_frames::size;
        d_energy = 0;
        for (const cfloat value : d_values)
            d_energy += std::norm(cdouble(value)) / phases;
    }

    /// Nothing, unless the pilot stands out within `reach` Hz of the peak's frequency.
    std::optional<found_cell> test(const umts_frames::peak& peak, double reach) const
    {
        const std::vector<cfloat> code = cell_codes::umts(peak.id);
        auto start = static_cast<int>(std::lround(peak.start * phases * chips));
        double frequency =
            best_frequency(symbols(code, start, peak.frequency), reach) + peak.frequency;
        const auto height = [&](int step) {
            const std::vector<cfloat> sums = symbols(code, start + step, frequency);
            return std::abs(turned_sum(sums.data(), sums.size(), 0));
        };
        std::array<double, 3> heights{0, height(0), 0};
        if (excess_of(heights[1]) < least_excess / 2)
            return std::nullopt;
        heights = {height(-1), heights[1], height(1)};
        for (int moves = 0; moves < phases && heights[1] < std::max(heights[0], heights[2]);
             ++moves) {
            start += heights[2] > heights[0] ? 1 : -1;
            heights = {height(-1), height(0), height(1)};
        }
        if (excess_of(heights[1]) < least_excess)
            return std::nullopt;

        found_cell cell;
        cell.id = peak.id;
        const parabola fitted{heights[0], heights[1], heights[2]};
        const double vertex = fitted.bounded_vertex();
        cell.sample = (start + vertex) / phases / chip_rate;
        cell.frequency_offset = frequency;
        cell.score = std::min(std::sqrt(excess_of(fitted.height_at(vertex)) / d_covered), 1.0);
        cell.level = 20 * std::log10(cell.score);
        cell.false_alarm_probability =
            false_alarms_in_search * std::exp(least_excess - excess_of(heights[1]));
        return cell;
    }

private:
    double excess_of(double height) const { return height * height / (2 * d_energy); }

    /// Despread symbols in the order of the stream, for a frame that starts at value `start`.
    std::vector<cfloat> symbols(const std::vector<cfloat>& code, int start, double frequency) const
    {
        start = (start + phases * chips) % (phases * chips);
        const double radians = 2 * pi * frequency / chip_rate;
        std::array<cfloat, symbol> turns;
        for (int i = 0; i < symbol; ++i)
            turns[i] = cfloat(std::polar(1.0, radians * i));
        const cfloat* value = &d_values[start % phases];
        int chip = chips - start / phases;
        std::vector<cfloat> sums(chips / symbol);
        for (std::size_t index = 0; index < sums.size(); ++index) {
            cfloat sum = 0;
            for (int i = 0; i < symbol; ++i, ++chip, value += phases) {
                chip = chip == chips ? 0 : chip;
                sum += times_conjugate(times_conjugate(*value, code[chip]), turns[i]);
            }
            sums[index] = sum * cfloat(std::polar(1.0, -radians * symbol * index));
        }
        return sums;
    }

    static double best_frequency(const std::vector<cfloat>& sums, double reach)
    {
        constexpr double step = 25;
        const int steps = static_cast<int>(reach / step) + 1;
        std::vector<double> heights;
        for (int k = -steps; k <= steps; ++k)
            heights.push_back(
                std::abs(turned_sum(sums.data(), sums.size(), -k * step * symbol / chip_rate)));
        return step * (interpolated_peak(heights) - steps);
    }

    periodic_filter d_filter;
    std::vector<cfloat> d_values;
    double d_covered = 0, d_energy = 0; ///< Chips that hold samples, and their energy.
};

class umts_finder final : public cell_finder
{
public:
    umts_finder(device& on, const cell_settings& settings) : d_frames(on, settings) {}

    std::vector<found_cell> find(const stream_view& dwell, bool inverted) override
    {
        baseband_search& baseband = d_frames.baseband();
        const std::vector<cfloat> x = baseband.fetch(dwell, inverted);
        if (x.empty())
            return {};
        d_frame.assign(x);
        d_cells.clear();
        const int reach = d_frames.reach();
        if (reach > narrow_reach) {
            const auto [first, count] = loudest_part(x);
            std::vector<cfloat> part(first + count);
            std::copy_n(&x[first], count, &part[first]);
            baseband.load(part.data(), part.size());
            const int last = reach - reach % (wide_stride / 2);
            test_best(d_frames.search(-last, last, wide_stride), wide_stride * umts_frames::bin);
        }
        const int centre = std::clamp(strongest_bin(), -reach, reach);
        baseband.load(x.data(), x.size());
        test_best(d_frames.search(std::max(centre - narrow_reach, -reach),
                                  std::min(centre + narrow_reach, reach)),
                  umts_frames::bin);

        std::vector<found_cell> cells;
        cells.reserve(d_cells.size());
        for (const auto& [id, cell] : d_cells)
            cells.push_back(cell);
        return cells;
    }

private:
    /// For the wide search. A recording may begin with a silence.
    static std::pair<std::size_t, std::size_t> loudest_part(const std::vector<cfloat>& x)
    {
        const std::size_t count =
            std::min<std::size_t>(wide_chips * umts_frames::size / chips, x.size());
        std::size_t best = 0;
        double most = 0;
        for (std::size_t first = 0; first + count <= x.size(); first += count) {
            const double energy = energy_of(&x[first], count);
            best = energy > most ? first : best;
            most = std::max(most, energy);
        }
        return {best, count};
    }

    int strongest_bin() const
    {
        found_cell strongest;
        for (const auto& [id, cell] : d_cells)
            strongest = cell.score > strongest.score ? cell : strongest;
        return static_cast<int>(std::lround(strongest.frequency_offset / umts_frames::bin));
    }

    void test_best(std::vector<umts_frames::peak> peaks, double reach)
    {
        std::sort(peaks.begin(), peaks.end(), descending(&umts_frames::peak::squared_score));
        std::size_t failures = 0;
        for (std::size_t i = 0; i < peaks.size() && failures < most_failures; ++i) {
            const std::optional<found_cell> cell = d_frame.test(peaks[i], reach);
            if (!cell)
                ++failures;
            else if (found_cell& known = d_cells[cell->id]; cell->score > known.score)
                known = *cell;
        }
    }

    umts_frames d_frames;
    filtered_frame d_frame;
    std::map<int, found_cell> d_cells;
};

} // namespace

std::unique_ptr<cell_finder> make_umts_finder(device& on, const cell_settings& settings)
{
    return std::make_unique<umts_finder>(on, settings);
}

} // namespace gr::gpudsp
