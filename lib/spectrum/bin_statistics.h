// SPDX-License-Identifier: GPL-3.0-or-later
// What is summed for each bin, and how results come of the sums. Both back ends run this code.
#pragma once

#include <gnuradio/gpudsp/engine/spectrum.h>

#include "core/numbers.h"

#include <array>
#include <cmath>
#include <cstdint>

namespace gr::gpudsp {

/// Which sums a bin has. Each kind of sum forms a plane of doubles, which start at 0.
/// Several inputs have pair_sums instead.
enum class bin_sums {
    power,   ///< Power alone: the plain mean, which has the fastest kernels.
    detailed ///< The averaging mode's own sum, then power and squared power for the kurtosis.
};

GPUDSP_INLINE constexpr int planes_of(bin_sums kind) { return kind == bin_sums::power ? 1 : 3; }

/// Frames that follow one another, and how they fall into rows. Row 0 is the one left open by
/// earlier steps; the last may stay open too.
struct frame_run {
    int frames;
    std::int64_t earlier;  ///< Frames that row 0 has already.
    std::int64_t averages; ///< Frames in a finished row.

    // Exponential averaging makes each frame weigh exp(growth) times the one before, once the
    // first `filling` frames of row 0 have completed the running mean that it starts with.
    spectrum_averaging mode = spectrum_averaging::linear;
    double growth = 0;
    std::int64_t filling = 0;

    GPUDSP_INLINE int finished_rows() const { return row_of(frames); }

    GPUDSP_INLINE int touched_rows() const
    {
        return static_cast<int>(ceil_div(earlier + frames, averages));
    }

    GPUDSP_INLINE int row_of(int frame) const
    {
        return earlier + frame < averages ? 0 : static_cast<int>((earlier + frame) / averages);
    }

    /// The first of this run's frames in `row`, or `frames` if the row lies beyond them.
    GPUDSP_INLINE int first_frame(int row) const
    {
        const std::int64_t first = row * averages - earlier;
        return first < 0 ? 0 : static_cast<int>(first < frames ? first : frames);
    }

    GPUDSP_INLINE bool holds() const { return mode >= spectrum_averaging::max_hold; }

    /// How many of the first `count` frames of `row` weigh more than the one before.
    GPUDSP_INLINE std::int64_t growing(int row, std::int64_t count) const
    {
        const std::int64_t even = row == 0 ? filling : 0;
        return count > even ? count - even : 0;
    }

    /// The weight of this run's frame `frame`, which lies in `row`.
    GPUDSP_INLINE float weight(int row, int frame) const
    {
        if (growth == 0)
            return 1;
        const auto steps = static_cast<float>(growing(row, earlier + frame - row * averages + 1));
        return expf(static_cast<float>(growth) * steps);
    }
};

/// The larger of two sums, or NaN if either is.
GPUDSP_INLINE double larger(double a, double b) { return b > a || b != b ? b : a; }

GPUDSP_INLINE float nan_if_infinite(float power) { return power + 0 * power; }

/// Joins two parts of the sum in `plane`.
GPUDSP_INLINE double joined(double a, double b, int plane, const frame_run& run)
{
    return plane == 0 && run.holds() ? larger(a, b) : a + b;
}

/// What one frame adds to the sums of a bin whose value is x.
/// A minimum is held as the maximum of reciprocals, so that it too starts from 0.
template <bin_sums Kind, class Complex>
GPUDSP_INLINE std::array<double, planes_of(Kind)> terms(Complex x, float weight,
                                                        spectrum_averaging mode)
{
    const float power = x.x * x.x + x.y * x.y;
    if constexpr (Kind == bin_sums::power) {
        return {power};
    } else {
        const double wide = nan_if_infinite(power);
        return {mode == spectrum_averaging::min_hold ? 1 / wide : weight * wide, wide, wide * wide};
    }
}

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

    GPUDSP_INLINE int result_bin(int fft_bin) const
    {
        return complex ? (fft_bin + fft_size / 2) % fft_size : fft_bin;
    }

    /// Of result bin `bin`, in cycles a sample.
    GPUDSP_INLINE double frequency(int bin) const
    {
        const int from_zero = complex ? bin - fft_size / 2 : bin;
        return static_cast<double>(from_zero) / fft_size;
    }

    /// Whether the bin has no imaginary part, as a real signal's at 0 and at Nyquist.
    GPUDSP_INLINE bool is_real(int bin) const
    {
        return !complex && (bin == 0 || 2 * bin == fft_size);
    }

    GPUDSP_INLINE float level(double mean_power, int bin) const
    {
        constexpr float least_power = 1e-30F;
        const double power = mean_power * factor * (is_real(bin) ? 1.0F : fold);
        if (decibels) // Written so that NaN stays NaN.
            return 10 * log10f(power < least_power ? least_power : static_cast<float>(power));
        return static_cast<float>(root ? sqrt(power) : power);
    }

    /// Part of a cross-spectrum, which is a linear power whatever the levels are.
    GPUDSP_INLINE float cross(double mean, int bin) const
    {
        return static_cast<float>(mean * factor * (complex || is_real(bin) ? 1 : 2));
    }
};

/// Spectral kurtosis outside these limits marks a bin as not noise.
struct kurtosis_limits {
    double lowest = -HUGE_VAL, highest = HUGE_VAL;
};

/// Says that a run's rows are short blocks, which are gathered into one output.
struct gathering {
    std::int64_t frames = 0; ///< In each block.
    bool left_out = false;
    kurtosis_limits limits;
    std::int64_t closes = 0;  ///< The output's frames, if it ends with this run.
    double filled = HUGE_VAL; ///< Frames after which a running mean turns exponential.
    double renewed = 0;       ///< The share of an exponential mean that a block then replaces.
};

} // namespace gr::gpudsp
