// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectrum/spectrum_kernels.h"

/// The CPU's passes over one frame, compiled for each vector instruction set.
namespace gr::gpudsp::frame_loops {

/// Decodes a frame and multiplies it by the window, which gives fft_size real or complex values.
/// Returns how many of its first `hop` samples are clipped.
std::size_t apply_window(const spectrum_layout& layout, const void* stored, float* out);

/// Runs of `length` samples, which begin `stride` apart from a frame's sample `first` on.
struct sample_runs {
    std::size_t first, length, stride;
    const std::vector<int>& places; ///< Run i goes places[i] * pitch floats into the output.
    std::size_t pitch;
};

/// As apply_window(), for those samples alone, and not for a filter bank.
std::size_t window_runs(const spectrum_layout& layout, const void* stored, const sample_runs& runs,
                        float* out);

/// Adds a frame's spectrum `x` to the planes of `sums`.
void add_frame(const spectrum_layout& layout, const cfloat* x, float weight, const frame_run& run,
               double* sums);

/// A few bins of all inputs over a few frames, which stay in the cache while every pair is taken.
struct stripe {
    static constexpr std::size_t width = 16, most_frames = 32;
    static constexpr std::size_t scratch_an_input = 2 * width * most_frames;

    const cfloat*
        spectra; ///< [frame][input], `pitch` apart. It has `width` bins, and as many follow.
    std::size_t pitch, frames;
    std::size_t bins;    ///< That are wanted.
    const double* gains; ///< The root of each frame's weight.
};

/// `sums` are those of the stripe's first bin.
void add_products(const stripe& from, double* scratch, const pair_sums& sums);

} // namespace gr::gpudsp::frame_loops
