// SPDX-License-Identifier: GPL-3.0-or-later
// Frequency-domain excision of carriers, written once for both back ends.
//
// Sparse frames *survey* the stream for lines that would cost a search sensitivity. In a band where
// a line outlasts the longest packet, every frame's lines are transformed back, and their sum is
// subtracted. Elsewhere the samples stay as they are, bit for bit.
#pragma once

#include "core/make_for_backend.h"
#include "dsp/phasor.h"
#include "dsp/stream_view.h"

#include <cstring>

namespace gr::gpudsp {

/// A bit for each band of a frame's spectrum.
using band_set = std::uint64_t;

/// With the bands on either side of each.
GPUDSP_INLINE band_set widened(band_set bands)
{
    return bands | bands << 1 | bands >> 63 | bands >> 1 | bands << 63;
}

/// A frame has `size` cells under a Hann window. Frame f is centred on cell f * half.
struct carrier_plan {
    static constexpr int size = 4096, half = size / 2, bands = 64, band = size / bands;

    /// Samples from one cell to the next. Where this is not 1, a cell is their mean under a
    /// triangle, after `centre` cycles a sample have been mixed down to 0.
    int cell;
    double centre;

    std::int64_t period; ///< Samples that hold `surveys` surveys.
    int surveys;
    int sightings; ///< A carrier is seen by so many of twice as many surveys in a row,
    int ahead;     ///< of which so many come after the frame.
    int opening;   ///< Surveys that the first frames of a stream wait for.

    int chunk;          ///< Cells in which a carrier is subtracted or left, all alike.
    int spared_bin;     ///< A survey passes over it and its neighbours. Below 0 for none.
    float least[bands]; ///< The log2 of a harmful line's power over its band's floor.

    GPUDSP_INLINE std::int64_t frame_samples() const { return std::int64_t{size} * cell; }
    GPUDSP_INLINE std::int64_t survey_begin(std::int64_t survey) const
    {
        return ceil_div<std::int64_t>(survey * period, surveys);
    }
    /// The last that begins at or before the position, or the first.
    GPUDSP_INLINE std::int64_t survey_at(std::int64_t position) const
    {
        return position > 0 ? position * surveys / period : 0;
    }
    /// The samples that a survey reads.
    interval survey_inputs(std::int64_t survey) const
    {
        return {survey_begin(survey), survey_begin(survey) + frame_samples() + cell};
    }
    /// Samples on either side of an interval that its cleaning reads.
    std::int64_t context() const { return frame_samples() + 2 * cell; }
};

/// The bands that hold a carrier: a ring with a set for each survey.
struct carrier_view {
    const band_set* values = nullptr; ///< If null, a line in any band counts as a carrier.
    std::int64_t mask = 0;            ///< The ring's size less 1.

    GPUDSP_INLINE band_set at(std::int64_t survey) const
    {
        return values != nullptr ? values[survey & mask] : ~band_set{0};
    }
};

/// What a kernel works on, all in the back end's memory.
struct carrier_task {
    carrier_plan plan;
    stream_view input;
    dc_view dc;
    const float* window;
    interval frames; ///< Or surveys.

    carrier_view carriers{};
    kernel_complex* lines = nullptr; ///< [frame][cell]: each frame's carriers, under its window.
    std::uint8_t* found = nullptr;   ///< [frame]: whether it has any. If not, `lines` is not set.
    std::uint8_t* taken = nullptr;   ///< [chunk], from the first frame's centre on.

    GPUDSP_INLINE std::int64_t first_cell() const { return frames.begin * carrier_plan::half; }
    GPUDSP_INLINE band_set carriers_in(std::int64_t frame) const
    {
        return carriers.at(plan.survey_at(frame_origin(frame)));
    }

    /// The cell that is centred on a position.
    template <class Stored>
    GPUDSP_INLINE kernel_complex cell_at(std::int64_t position) const
    {
        if (plan.cell == 1)
            return input.at<Stored>(position, dc);
        const kernel_complex step = phasor(-plan.centre);
        const int reach = plan.cell - 1;
        kernel_complex turn = phasor(-plan.centre * static_cast<double>(position - reach)), sum{};
        for (int t = -reach; t <= reach; ++t, turn = product(turn, step))
            sum = plus(sum, scaled(product(input.at<Stored>(position + t, dc), turn),
                                   static_cast<float>(plan.cell - abs(t))));
        return scaled(sum, 1 / (static_cast<float>(plan.cell) * static_cast<float>(plan.cell)));
    }

    /// A point of the frame whose first cell is centred on `begin`.
    template <class Stored>
    GPUDSP_INLINE kernel_complex point(std::int64_t begin, int index) const
    {
        return scaled(cell_at<Stored>(begin + std::int64_t{index} * plan.cell), window[index]);
    }
    GPUDSP_INLINE std::int64_t survey_origin(std::int64_t survey) const
    {
        return plan.survey_begin(survey) + plan.cell - 1;
    }
    GPUDSP_INLINE std::int64_t frame_origin(std::int64_t frame) const
    {
        return (frame - 1) * carrier_plan::half * plan.cell;
    }

    /// The carriers in a cell, which counts from first_cell().
    GPUDSP_INLINE kernel_complex carrier_at(std::int64_t cell) const
    {
        constexpr int half = carrier_plan::half;
        const std::int64_t frame = cell / half;
        const kernel_complex* falling = lines + frame * carrier_plan::size + half + cell % half;
        // A frame's first cell is 0 under the window, so the last frame needs no successor.
        const bool rises = cell % half != 0 && found[frame + 1] != 0;
        return plus(found[frame] != 0 ? falling[0] : kernel_complex{0, 0},
                    rises ? falling[half] : kernel_complex{0, 0});
    }

    /// What is subtracted from a sample.
    GPUDSP_INLINE kernel_complex subtracted_at(std::int64_t position) const
    {
        const auto offset = static_cast<int>(position - first_cell() * plan.cell);
        const int cell = plan.cell == 1 ? offset : offset / plan.cell;
        if (taken[cell / plan.chunk] == 0)
            return {0, 0};
        if (plan.cell == 1)
            return carrier_at(cell);
        const float part = static_cast<float>(offset % plan.cell) / static_cast<float>(plan.cell);
        return product(plus(scaled(carrier_at(cell), 1 - part), scaled(carrier_at(cell + 1), part)),
                       phasor(plan.centre * static_cast<double>(position)));
    }
};

/// The log2 of a bin's power. The bits of a double are close enough to it.
GPUDSP_INLINE float level_of(kernel_complex bin)
{
    const double power = bin.power();
    std::int64_t bits;
    memcpy(&bits, &power, sizeof bits);
    return static_cast<float>(static_cast<int>(bits >> 32) - (1023 << 20)) / (1 << 20);
}

/// A frame's spectrum, as levels.
struct line_spectrum {
    const float* levels;
    float* floors; ///< [band]: the mean of the noise, from its geometric mean.

    /// Sets the band's floor, and returns whether it holds a harmful line.
    GPUDSP_INLINE bool measure(const carrier_plan& plan, int band, int spared_bin) const
    {
        constexpr float mean_over_geometric = 0.83F;
        const int first = band * carrier_plan::band, end = first + carrier_plan::band;
        float sum = 0, highest = -2000;
        for (int bin = first; bin < end; ++bin) {
            sum += levels[bin];
            highest = levels[bin] > highest ? levels[bin] : highest;
        }
        floors[band] = sum / carrier_plan::band + mean_over_geometric;
        const float least = floors[band] + plan.least[band];
        for (int bin = first; highest > least && bin < end; ++bin) {
            const bool spared = spared_bin >= 0 && ((bin - spared_bin + 2) & last_bin) <= 4;
            if (!spared && levels[bin] > least && stands_alone(bin))
                return true;
        }
        return false;
    }

    /// Whether a bin is far above those on both of its sides. Where a strong packet's spectrum
    /// falls into a null or at a filter's edge, the top of the slope is above its band's floor too.
    GPUDSP_INLINE bool stands_alone(int bin) const
    {
        constexpr int nearest = 4, count = 16;
        constexpr float least = 4.5F; // 13 times the mean
        float below = 0, above = 0;
        for (int offset = nearest; offset < nearest + count; ++offset) {
            below += levels[(bin - offset) & last_bin];
            above += levels[(bin + offset) & last_bin];
        }
        return levels[bin] > fmaxf(below, above) / count + least;
    }

    /// What gives a bin its share of the carriers in a cell: 0 unless it is in or beside a line.
    GPUDSP_INLINE float gain(const carrier_plan& plan, band_set bands, int bin) const
    {
        constexpr float above_noise = 3.6F; // Noise passes it in one bin of 160,000.
        constexpr int last_band = carrier_plan::bands - 1;
        const int band = bin / carrier_plan::band;
        if ((bands >> band & 1) == 0)
            return 0;
        // A strong line's skirts raise the floor of its own band.
        const float floor = fminf(
            floors[band], fmaxf(floors[(band + 1) & last_band], floors[(band - 1) & last_band]));
        const float beside = fmaxf(levels[(bin + 1) & last_bin], levels[(bin - 1) & last_bin]);
        if (fmaxf(levels[bin], beside) < floor + above_noise || !is_near_line(plan, bin, floor))
            return 0;
        // The triangle weakens a line on its way into the cells, and again on its way out.
        const int cycles = bin < carrier_plan::half ? bin : bin - carrier_plan::size;
        const float angle =
            static_cast<float>(pi) * static_cast<float>(cycles) / carrier_plan::size;
        const auto cell = static_cast<float>(plan.cell);
        const float boost = cycles == 0 ? 1 : cell * sinf(angle / cell) / sinf(angle);
        return boost * boost * boost * boost / carrier_plan::size;
    }

    /// Whether a harmful line's skirts, which fall by 18 dB an octave, could reach the floor here.
    /// Without this test, a strong packet would lose the highest bins of its spectrum.
    GPUDSP_INLINE bool is_near_line(const carrier_plan& plan, int bin, float floor) const
    {
        constexpr int reach = 32;
        for (int offset = -reach; offset <= reach; ++offset) {
            const int other = (bin + offset) & last_bin, band = other / carrier_plan::band;
            if (levels[other] > floors[band] + plan.least[band] &&
                (abs(offset) <= 2 ||
                 levels[other] > floor + 6 * log2f(fabsf(static_cast<float>(offset)))) &&
                stands_alone(other))
                return true;
        }
        return false;
    }

    static constexpr int last_bin = carrier_plan::size - 1;
};

/// Finds the bands in which lines last. A column is a survey.
struct persistence_pass {
    int sightings, ahead, opening;
    std::int64_t first, surveyed, mask;
    const band_set* seen;
    band_set* lasting;

    GPUDSP_INLINE void operator()(int, int column) const
    {
        const std::int64_t own = first + column;
        const std::int64_t wanted = own + ahead < opening ? opening : own + ahead + 1;
        const std::int64_t end = wanted < surveyed ? wanted : surveyed;
        // The last frames of a stream have no surveys after them, and count more before them.
        const std::int64_t begin = end > 2 * sightings ? end - 2 * sightings : 0;
        band_set any = 0, bands = 0;
        for (std::int64_t survey = begin; survey < end; ++survey)
            any |= widened(seen[survey & mask]);
        for (int band = 0; band < carrier_plan::bands && any >> band != 0; ++band) {
            int count = 0;
            for (std::int64_t survey = begin; survey < end; ++survey)
                count += static_cast<int>(widened(seen[survey & mask]) >> band & 1);
            bands |= band_set{count >= sightings} << band;
        }
        lasting[own & mask] = bands;
    }
};

/// Decides whether a chunk's lines are subtracted. A column is a chunk.
///
/// A carrier beats with whatever else there is, and so adds to the variance of the envelope. A
/// transmitter's own lines, as of an idle tone or a long preamble, do not: its envelope is constant
/// with them, and would vary without them.
struct envelope_pass {
    carrier_task task;

    GPUDSP_INLINE void operator()(int, int chunk) const
    {
        const std::int64_t first = std::int64_t{chunk} * task.plan.chunk;
        const std::int64_t frame = first / carrier_plan::half;
        task.taken[chunk] = (task.found[frame] | task.found[frame + 1]) != 0 && beats(first);
    }

    GPUDSP_INLINE bool beats(std::int64_t first) const
    {
        double with = 0, with_squares = 0, without = 0, without_squares = 0, lines = 0;
        double without_cubes = 0;
        with_stored_type(task.input.format, [&](auto type) {
            for (std::int64_t cell = first; cell < first + task.plan.chunk; ++cell) {
                const kernel_complex line = task.carrier_at(cell);
                const kernel_complex x =
                    task.cell_at<decltype(type)>((task.first_cell() + cell) * task.plan.cell);
                const double whole = x.power(), rest = plus(x, scaled(line, -1)).power();
                with += whole;
                with_squares += whole * whole;
                without += rest;
                without_squares += rest * rest;
                without_cubes += rest * rest * rest;
                lines += line.power();
            }
        });
        const double count = task.plan.chunk;
        const double before = with_squares * count - with * with;
        const double after = without_squares * count - without * without;
        const double beat = 2 * lines * without;
        // The beat adds to the variance by chance too, and most of all where the rest has a spike.
        const double mean = without / count;
        const double spread = without_cubes - 2 * mean * without_squares + mean * mean * without;
        const double doubt = 3 * sqrt(8 * count * lines * fmax(spread, 0.0));
        return before - after > beat / 4 - doubt;
    }
};

class carrier_kernels
{
public:
    virtual ~carrier_kernels() = default;

    /// Puts the bands in which each survey sees a line into the ring `seen`.
    virtual void survey(const carrier_task& task, band_set* seen, std::int64_t mask) = 0;

    /// Fills `lines` and `found`.
    virtual void isolate(const carrier_task& task) = 0;

    /// Writes the samples `wanted`, less the DC offset and the carriers. One that is not finite
    /// stays so, or becomes 0.
    virtual void subtract(const carrier_task& task, const interval& wanted, cfloat* out) = 0;

    static std::unique_ptr<carrier_kernels> make(cpu_device& cpu);
    static std::unique_ptr<carrier_kernels> make(cuda_device& gpu);
};

} // namespace gr::gpudsp
