// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <cstdint>

/// The CPU's inner loops, on the widest vectors that it has. Counts are multiples of `granule`.
namespace gr::gpudsp::correlate_simd {

constexpr std::size_t granule = 16;

/// Sets samples that are not finite to 0, divides all by frame_scale(), and returns that scale.
float normalise(cfloat* samples, std::size_t count);

/// out[i] = conj(a[(i + shift) % count]) b[i], for any `shift` below `count`.
void multiply_rotated(const cfloat* a, std::size_t shift, const cfloat* b, cfloat* out,
                      std::size_t count);

/// sums += |weights values|^2
void add_weighted_power(const cfloat* values, const float* weights, float* sums, std::size_t count);

/// d and u from the two filters' outputs, for a frame that was divided by `scale`. Where their
/// magnitudes sum to `silence` or less, d is 0.
void discriminate(const cfloat* f0, const cfloat* f1, float scale, float silence, float* d,
                  float* u, std::size_t count);

/// out[i] is the sum of taps[t] in[i * step + t]. Only `tap_count` must be a multiple.
void decimate(const float* in, const float* taps, std::size_t tap_count, std::size_t step,
              cfloat* out, std::size_t count);

/// The cell_peak of every cell of `lags`, for the real parts and for the imaginary parts.
void find_cell_peaks(const cfloat* lags, std::size_t cells, std::uint32_t* real,
                     std::uint32_t* imaginary);

/// The cell_peak of every cell of real `lags`.
void find_cell_peaks(const float* lags, std::size_t cells, std::uint32_t* peaks);

} // namespace gr::gpudsp::correlate_simd
