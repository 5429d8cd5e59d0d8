// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_format.h>

#include "core/make_for_backend.h"
#include "core/numbers.h"

#include <cmath>
#include <cstdint>
#include <utility>

namespace gr::gpudsp {

/// What stays fixed for an engine's life.
struct spectrum_layout {
    sample_format format;
    std::size_t fft_size, hop;
    std::size_t bins;          ///< In a result.
    std::vector<float> window; ///< fft_size taps.
    std::size_t most_rows;     ///< That one step finishes.

    /// Bins that a transform gives.
    std::size_t fft_bins() const { return is_complex(format) ? fft_size : fft_size / 2 + 1; }
};

/// Turns a bin's mean power into what the user asked to read.
struct bin_scale {
    double factor;
    float fold; ///< On the power of a real signal's bins between 0 and Nyquist.
    int fft_size;
    bool complex, root, decibels;

    /// Where result bin `bin` lies in the transform.
    GPUDSP_INLINE int fft_bin(int bin) const
    {
        if (!complex)
            return bin;
        return bin < fft_size / 2 ? bin + (fft_size + 1) / 2 : bin - fft_size / 2;
    }

    GPUDSP_INLINE float operator()(double mean_power, int bin) const
    {
        constexpr float least_power = 1e-30F;
        const bool folded = bin != 0 && 2 * bin != fft_size;
        const double power = mean_power * factor * (folded ? fold : 1.0F);
        if (decibels) // Written so that NaN stays NaN.
            return 10 * log10f(power < least_power ? least_power : static_cast<float>(power));
        return static_cast<float>(root ? sqrt(power) : power);
    }
};

/// Frames that follow one another, and how they fall into rows. Row 0 is the one left open by
/// earlier steps; the last may stay open too.
struct frame_run {
    int frames;
    std::int64_t earlier;  ///< Frames that row 0 has already.
    std::int64_t averages; ///< Frames in a finished row.

    GPUDSP_INLINE int finished_rows() const
    {
        return static_cast<int>((earlier + frames) / averages);
    }

    GPUDSP_INLINE int touched_rows() const
    {
        return static_cast<int>(ceil_div(earlier + frames, averages));
    }

    /// The first of this run's frames in `row`, or `frames` if the row lies beyond them.
    GPUDSP_INLINE int first_frame(int row) const
    {
        const std::int64_t first = row * averages - earlier;
        return first < 0 ? 0 : static_cast<int>(first < frames ? first : frames);
    }
};

/// The arithmetic: window, transform, power, and a sum in double that lasts between steps.
class spectrum_kernels
{
public:
    virtual ~spectrum_kernels() = default;

    static std::unique_ptr<spectrum_kernels> make(cpu_device& cpu, const spectrum_layout& layout);
    static std::unique_ptr<spectrum_kernels> make(cuda_device& gpu, const spectrum_layout& layout);

    /// The most frames that one run may have.
    virtual std::size_t most_frames() const = 0;

    /// Adds the frames at `input` to their rows, and writes the finished rows to `rows`.
    virtual void average(const void* input, const frame_run& run, const bin_scale& scale,
                         float* rows) = 0;

    /// Forgets the open row.
    virtual void clear() = 0;
};

} // namespace gr::gpudsp
