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
enum class bin_sums {
    power,    ///< Power alone: the plain mean, which has the fastest kernels.
    detailed, ///< The averaging mode's own sum, then power and squared power for the kurtosis.
    paired    ///< The power of each input, then the cross-spectrum's two parts.
};

GPUDSP_INLINE constexpr int planes_of(bin_sums kind)
{
    return kind == bin_sums::power ? 1 : kind == bin_sums::detailed ? 3 : 4;
}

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

/// What one frame adds to the sums of a bin whose value is x on the first input and y on the
/// second. A minimum is held as the maximum of reciprocals, so that it too starts from 0.
template <bin_sums Kind, class Complex>
GPUDSP_INLINE std::array<double, planes_of(Kind)> terms(Complex x, Complex y, float weight,
                                                        spectrum_averaging mode)
{
    const float power = x.x * x.x + x.y * x.y;
    if constexpr (Kind == bin_sums::power) {
        return {power};
    } else if constexpr (Kind == bin_sums::detailed) {
        const double wide = nan_if_infinite(power);
        return {mode == spectrum_averaging::min_hold ? 1 / wide : weight * wide, wide, wide * wide};
    } else {
        return {weight * power, weight * (y.x * y.x + y.y * y.y), weight * (x.x * y.x + x.y * y.y),
                weight * (x.x * y.y - x.y * y.x)};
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

/// Makes the results of a run's finished rows.
struct row_finisher {
    bin_scale scale;
    frame_run run;
    bin_sums kind;
    bool gives_kurtosis;
    kurtosis_limits limits;
    int bins, fft_bins;
    int rows; ///< Finished by this run.
    /// For modes other than linear: a plane for each of the remembered sums, then one of weights.
    double* memory;
    float* out;

    /// Sums that the averaging mode applies to.
    GPUDSP_INLINE int averaged_planes() const { return kind == bin_sums::paired ? 4 : 1; }

    /// Writes bin `bin` of `row` from that row's planes of sums. If there is a memory, a bin's
    /// rows must come in order.
    GPUDSP_INLINE void write(const double* sums, int row, int bin) const
    {
        sums += scale.fft_bin(bin);
        const std::size_t at = static_cast<std::size_t>(row) * bins + bin;
        const std::size_t plane = static_cast<std::size_t>(rows) * bins;
        bool blanked = false;
        if (kind == bin_sums::detailed) {
            const double value = kurtosis(sums[fft_bins], sums[2 * fft_bins], bin);
            blanked = !scale.is_real(bin) && (value < limits.lowest || value > limits.highest);
            if (gives_kurtosis)
                out[plane + at] = static_cast<float>(value);
        }
        std::array<double, 4> mean{};
        if (memory != nullptr) {
            mean = remembered(sums, row, bin, blanked);
        } else if (!blanked) {
            for (int i = 0; i < 4; ++i)
                if (i < averaged_planes())
                    mean[i] = sums[i * fft_bins] / static_cast<double>(run.averages);
        }
        out[at] = scale.level(mean[0], bin);
        if (kind != bin_sums::paired)
            return;
        out[plane + at] = scale.level(mean[1], bin);
        out[2 * plane + 2 * at] = scale.cross(mean[2], bin);
        out[2 * plane + 2 * at + 1] = scale.cross(mean[3], bin);
        const double product = mean[0] * mean[1];
        const double coherence =
            product == 0 ? 0 : (mean[2] * mean[2] + mean[3] * mean[3]) / product;
        out[4 * plane + at] = static_cast<float>(coherence > 1 ? 1 : coherence);
    }

private:
    /// The unbiased estimator: 1 for Gaussian noise, 0 for a steady tone, more for bursts.
    GPUDSP_INLINE double kurtosis(double sum, double squares, int bin) const
    {
        const auto m = static_cast<double>(run.averages);
        if (m == 1 || sum == 0)
            return 1; // Nothing speaks against noise.
        return ((scale.is_real(bin) ? m / 2 : m) + 1) / (m - 1) * (m * squares / (sum * sum) - 1);
    }

    /// Takes the row into the memory, unless it is blanked or not finite, and reads the memory.
    GPUDSP_INLINE std::array<double, 4> remembered(const double* sums, int row, int bin,
                                                   bool blanked) const
    {
        double* kept = memory + bin;
        double& weight = kept[averaged_planes() * bins];
        double total = 0;
        for (int i = 0; i < averaged_planes(); ++i)
            total += sums[i * fft_bins];
        if (run.holds() ? total != total : total - total != 0)
            return {NAN, NAN, NAN, NAN};
        if (run.holds()) {
            if (!blanked)
                kept[0] = larger(kept[0], sums[0]);
            const bool inverse = run.mode == spectrum_averaging::min_hold && kept[0] != 0;
            return {inverse ? 1 / kept[0] : kept[0]};
        }
        if (!blanked) {
            const auto frames = static_cast<double>(run.averages);
            const auto growing = static_cast<double>(run.growing(row, run.averages));
            const double added =
                run.growth == 0
                    ? frames
                    : frames - growing + expm1(run.growth * growing) / -expm1(-run.growth);
            // Past frames count as the running mean's share of a full average, and no more.
            const double room = run.growth == 0 ? 0 : -1 / expm1(-run.growth);
            const double old = weight < room ? weight : room;
            for (int i = 0; i < averaged_planes(); ++i)
                kept[i * bins] = (old * kept[i * bins] + sums[i * fft_bins]) / (old + added);
            weight = run.growth == 0 || old + frames < room ? old + frames : room;
        }
        std::array<double, 4> mean{};
        for (int i = 0; i < 4; ++i)
            if (i < averaged_planes())
                mean[i] = kept[i * bins];
        return mean;
    }
};

} // namespace gr::gpudsp
