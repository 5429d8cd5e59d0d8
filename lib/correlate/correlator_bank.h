// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/make_for_backend.h"
#include "core/numbers.h"

#include <cstdint>
#include <cstring>

namespace gr::gpudsp {

/// The largest magnitude among 32 consecutive lags, in one word: a float whose lowest bits are
/// replaced by the lag's place. An integer maximum then finds height and place together.
struct cell_peak {
    static constexpr std::uint32_t lags = 32;
    static constexpr std::uint32_t height_mask = 0x7fffffffU & ~(lags - 1);

    std::uint32_t word;

    GPUDSP_INLINE std::uint32_t place() const { return word % lags; }
    GPUDSP_INLINE float height() const
    {
        const std::uint32_t bits = word & height_mask;
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
};

struct bank_shape {
    static constexpr std::size_t smallest_size = 4096;
    static constexpr std::size_t largest_size = 64 * smallest_size;

    std::size_t size;  ///< Points in a window: a power of two.
    std::size_t cells; ///< Cells of lags to keep, from lag 0 on.
    std::size_t templates;
    std::size_t windows;    ///< The most in one call.
    std::size_t trials = 0; ///< Templates times frequencies that a window meets, if more.
};

/// A frequency: whole bins, and the variant of each template that holds the rest.
struct grid_step {
    std::uint32_t shift; ///< Below the window's size.
    std::uint32_t variant;
};

/// Squared magnitudes of weighted lags, summed over the windows of each dwell, for every template
/// at every step of a grid. All arrays are in the back end's memory.
struct score_task {
    const cfloat* windows; ///< [dwell][window][point]
    std::size_t dwells, dwell_windows;
    std::size_t templates, variants; ///< The bank holds [template][variant].
    const grid_step* steps;
    std::uint32_t step_count, step_stride;
    const float* weights;            ///< [dwell][window][row][lag], for all lags of all cells.
    const std::uint32_t* weight_row; ///< For each template.
    std::size_t weight_rows;
    std::size_t lags;

    /// [dwell][template][cell]: each is raised to the cell's largest key().
    std::uint64_t* peaks;
    float* scores; ///< If not null, in place of peaks: the sums' roots as [dwell][lag][trial].

    /// A trial is a template at a step, and steps count fastest.
    GPUDSP_INLINE std::size_t trials() const { return templates * step_count; }
    GPUDSP_INLINE grid_step step_of(std::uint32_t trial) const
    {
        return steps[trial % step_count * step_stride];
    }
    GPUDSP_INLINE std::size_t spectrum_of(std::uint32_t trial) const
    {
        return trial / step_count * variants + step_of(trial).variant;
    }
    GPUDSP_INLINE const float* weights_of(std::size_t window, std::uint32_t trial,
                                          std::size_t cells) const
    {
        const std::size_t row = window * weight_rows + weight_row[trial / step_count];
        return weights + row * cells * cell_peak::lags;
    }
    GPUDSP_INLINE std::uint64_t* peaks_of(std::size_t dwell, std::uint32_t trial,
                                          std::size_t cells) const
    {
        return peaks + (dwell * templates + trial / step_count) * cells;
    }
    GPUDSP_INLINE float& score_of(std::size_t dwell, std::size_t lag, std::uint32_t trial) const
    {
        return scores[(dwell * lags + lag) * trials() + trial];
    }

    /// A cell_peak word above the step at which it was found.
    GPUDSP_INLINE std::uint64_t key(std::uint32_t word, std::uint32_t trial) const
    {
        return std::uint64_t{word} << 32 | trial % step_count;
    }
};

/// Which templates each window meets.
struct template_choice {
    std::size_t count = 0;                  ///< Templates to a window, 1 or more.
    const std::uint32_t* indices = nullptr; ///< In the back end's memory. Null: 0, 1, 2, ...
    std::size_t stride = 0; ///< From one window's indices to the next's; 0 if they share them.

    GPUDSP_INLINE std::size_t of(std::size_t window, std::size_t place) const
    {
        return indices != nullptr ? indices[window * stride + place] : place;
    }
};

/// Circular correlation of windows with many complex templates, whose spectra it keeps.
///
/// Lag n is size * sum(conj(x[n + m]) template[m]). Each window is transformed once. For a real
/// window, a template's real and imaginary parts are two real codes for the price of one.
class correlator_bank
{
public:
    virtual ~correlator_bank() = default;

    /// `points` lies in host memory and holds a whole window.
    virtual void set_template(std::size_t index, const std::vector<cfloat>& points) = 0;

    /// Makes room for at least this many templates, and keeps those that are set.
    virtual void reserve(std::size_t templates) = 0;

    /// Writes cell_peak words as [window][chosen template][real, imaginary][cell].
    /// Both arrays are in the back end's memory.
    virtual void correlate(const cfloat* windows, std::size_t count, const template_choice& chosen,
                           std::uint32_t* peaks) = 0;

    /// As correlate(), over a grid of frequencies, for which a window's spectrum is rotated.
    virtual void score(const score_task& task) = 0;

    static std::unique_ptr<correlator_bank> make(cpu_device& cpu, const bank_shape& shape);
    static std::unique_ptr<correlator_bank> make(cuda_device& gpu, const bank_shape& shape);
};

} // namespace gr::gpudsp
