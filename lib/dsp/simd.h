// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

/// Filtering and mixing on the CPU. Each result is the same wherever it lies in a call.
namespace gr::gpudsp::simd {

/// The loops may read and write so many values past the end of an array.
constexpr std::size_t padding = 32;

/// Weights with each part twice in a row, to lie beside interleaved samples, and padded with 0.
struct split_weights {
    const float* real;
    const float* imaginary; ///< Null if all are 0.
    std::size_t count;
};

/// out[j] = the sum of weights[k] in[j step + k].
void convolve(const cfloat* in, const split_weights& weights, std::size_t step, cfloat* out,
              std::size_t count);

/// out = conj(a) b. `count` is a multiple of half the padding.
void multiply_conjugate(const cfloat* a, const cfloat* b, cfloat* out, std::size_t count);

/// out[i] = the sum of conj(a[k]) b[k] over k = i, i + count, ... below `size`.
/// `count` is a multiple of `padding`.
void multiply_and_fold(const cfloat* a, const cfloat* b, std::size_t size, cfloat* out,
                       std::size_t count);

/// out[i] = the sum of in[k] times weights[k], part by part, over k = i, i + count, ... below
/// `size`.
void weigh_and_fold(const cfloat* in, const cfloat* weights, std::size_t size, cfloat* out,
                    std::size_t count);

/// out[i] = in[i] (turns[i] common), with in[i] conjugated if asked.
void rotate(const cfloat* in, bool conjugate, const cfloat* turns, cfloat common, cfloat* out,
            std::size_t count);

} // namespace gr::gpudsp::simd
