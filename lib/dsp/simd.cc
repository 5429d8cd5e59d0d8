// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using floats = hn::CappedTag<float, padding / 2>;
using vector = hn::Vec<floats>;

HWY_INLINE void load(const cfloat* from, vector& real, vector& imaginary)
{
    hn::LoadInterleaved2(floats(), reinterpret_cast<const float*>(from), real, imaginary);
}

HWY_INLINE void store(vector real, vector imaginary, cfloat* to)
{
    hn::StoreInterleaved2(real, imaginary, floats(), reinterpret_cast<float*>(to));
}

#if HWY_TARGET == HWY_SCALAR

// One lane cannot hold an interleaved sample.
void convolve(const cfloat* in, const split_weights& weights, std::size_t step, cfloat* out,
              std::size_t count)
{
    for (std::size_t j = 0; j < count; ++j) {
        out[j] = 0;
        for (std::size_t k = 0; k < weights.count; ++k)
            out[j] += in[j * step + k] *
                      cfloat(weights.real[2 * k], weights.imaginary ? weights.imaginary[2 * k] : 0);
    }
}

#else

/// Adds interleaved samples times the two parts of weights to a sum for each part.
template <bool Complex>
HWY_INLINE void accumulate(vector samples, vector real, vector imaginary, vector& by_real,
                           vector& by_imaginary)
{
    by_real = hn::MulAdd(samples, real, by_real);
    if constexpr (Complex)
        by_imaginary = hn::MulAdd(samples, imaginary, by_imaginary);
}

/// by_real + i by_imaginary
template <bool Complex>
HWY_INLINE vector joined(vector by_real, vector by_imaginary)
{
    if constexpr (!Complex)
        return by_real;
    const vector swapped = hn::Reverse2(floats(), by_imaginary);
    return hn::Add(by_real, hn::OddEven(swapped, hn::Neg(swapped)));
}

/// Without decimation, lanes hold neighbouring outputs.
template <bool Complex>
void across_outputs(const float* in, const split_weights& weights, float* out, std::size_t count)
{
    const floats tag;
    const std::size_t lanes = hn::Lanes(tag);
    for (std::size_t j = 0; j < 2 * count; j += 4 * lanes) {
        vector a0 = hn::Zero(tag), a1 = a0, a2 = a0, a3 = a0, b0 = a0, b1 = a0, b2 = a0, b3 = a0;
        for (std::size_t k = 0; k < 2 * weights.count; k += 2) {
            const vector real = hn::Set(tag, weights.real[k]);
            const vector imaginary = Complex ? hn::Set(tag, weights.imaginary[k]) : real;
            const float* from = in + j + k;
            accumulate<Complex>(hn::LoadU(tag, from), real, imaginary, a0, b0);
            accumulate<Complex>(hn::LoadU(tag, from + lanes), real, imaginary, a1, b1);
            accumulate<Complex>(hn::LoadU(tag, from + 2 * lanes), real, imaginary, a2, b2);
            accumulate<Complex>(hn::LoadU(tag, from + 3 * lanes), real, imaginary, a3, b3);
        }
        hn::StoreU(joined<Complex>(a0, b0), tag, out + j);
        hn::StoreU(joined<Complex>(a1, b1), tag, out + j + lanes);
        hn::StoreU(joined<Complex>(a2, b2), tag, out + j + 2 * lanes);
        hn::StoreU(joined<Complex>(a3, b3), tag, out + j + 3 * lanes);
    }
}

HWY_INLINE cfloat sum_of_samples(vector interleaved)
{
    const floats tag;
    const vector zero = hn::Zero(tag);
    return {hn::GetLane(hn::SumOfLanes(tag, hn::OddEven(zero, interleaved))),
            hn::GetLane(hn::SumOfLanes(tag, hn::OddEven(interleaved, zero)))};
}

/// With decimation, lanes hold neighbouring taps. Four outputs share each load of weights.
template <bool Complex>
void across_taps(const float* in, const split_weights& weights, std::size_t step, cfloat* out,
                 std::size_t count)
{
    const floats tag;
    const std::size_t lanes = hn::Lanes(tag);
    const std::size_t whole = 2 * weights.count / lanes * lanes;
    const auto under_taps = hn::FirstN(tag, 2 * weights.count - whole);
    for (std::size_t j = 0; j < count; j += 4) {
        const auto row = [&](std::size_t i) { return in + 2 * step * HWY_MIN(j + i, count - 1); };
        const float *in0 = row(0), *in1 = row(1), *in2 = row(2), *in3 = row(3);
        vector a0 = hn::Zero(tag), a1 = a0, a2 = a0, a3 = a0, b0 = a0, b1 = a0, b2 = a0, b3 = a0;
        for (std::size_t k = 0; k < 2 * weights.count; k += lanes) {
            const vector real = hn::LoadU(tag, weights.real + k);
            const vector imaginary = Complex ? hn::LoadU(tag, weights.imaginary + k) : real;
            vector x0 = hn::LoadU(tag, in0 + k), x1 = hn::LoadU(tag, in1 + k);
            vector x2 = hn::LoadU(tag, in2 + k), x3 = hn::LoadU(tag, in3 + k);
            if (k == whole) { // A weight of 0 would not keep a NaN out.
                x0 = hn::IfThenElseZero(under_taps, x0);
                x1 = hn::IfThenElseZero(under_taps, x1);
                x2 = hn::IfThenElseZero(under_taps, x2);
                x3 = hn::IfThenElseZero(under_taps, x3);
            }
            accumulate<Complex>(x0, real, imaginary, a0, b0);
            accumulate<Complex>(x1, real, imaginary, a1, b1);
            accumulate<Complex>(x2, real, imaginary, a2, b2);
            accumulate<Complex>(x3, real, imaginary, a3, b3);
        }
        out[j] = sum_of_samples(joined<Complex>(a0, b0));
        out[j + 1] = sum_of_samples(joined<Complex>(a1, b1));
        out[j + 2] = sum_of_samples(joined<Complex>(a2, b2));
        out[j + 3] = sum_of_samples(joined<Complex>(a3, b3));
    }
}

void convolve(const cfloat* in, const split_weights& weights, std::size_t step, cfloat* out,
              std::size_t count)
{
    const auto* parts = reinterpret_cast<const float*>(in);
    const bool complex = weights.imaginary != nullptr;
    if (step == 1)
        (complex ? across_outputs<true>
                 : across_outputs<false>)(parts, weights, reinterpret_cast<float*>(out), count);
    else
        (complex ? across_taps<true> : across_taps<false>)(parts, weights, step, out, count);
}

#endif

void multiply_conjugate(const cfloat* a, const cfloat* b, cfloat* out, std::size_t count)
{
    for (std::size_t i = 0; i < count; i += hn::Lanes(floats())) {
        vector ar, ai, br, bi;
        load(a + i, ar, ai);
        load(b + i, br, bi);
        store(hn::MulAdd(ar, br, hn::Mul(ai, bi)), hn::NegMulAdd(ai, br, hn::Mul(ar, bi)), out + i);
    }
}

void multiply_and_fold(const cfloat* a, const cfloat* b, std::size_t size, cfloat* out,
                       std::size_t count)
{
    const floats tag;
    for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
        vector real = hn::Zero(tag), imaginary = real;
        for (std::size_t k = i; k < size; k += count) {
            vector ar, ai, br, bi;
            load(a + k, ar, ai);
            load(b + k, br, bi);
            real = hn::MulAdd(ar, br, hn::MulAdd(ai, bi, real));
            imaginary = hn::MulAdd(ar, bi, hn::NegMulAdd(ai, br, imaginary));
        }
        store(real, imaginary, out + i);
    }
}

void weigh_and_fold(const cfloat* in, const cfloat* weights, std::size_t size, cfloat* out,
                    std::size_t count)
{
    const floats tag;
    const std::size_t lanes = hn::Lanes(tag);
    const auto* x = reinterpret_cast<const float*>(in);
    const auto* w = reinterpret_cast<const float*>(weights);
    for (std::size_t i = 0; i < 2 * count; i += 2 * lanes) {
        vector low = hn::Zero(tag), high = low;
        for (std::size_t k = i; k < i + 2 * size; k += 2 * count) {
            low = hn::MulAdd(hn::LoadU(tag, x + k), hn::LoadU(tag, w + k), low);
            high = hn::MulAdd(hn::LoadU(tag, x + k + lanes), hn::LoadU(tag, w + k + lanes), high);
        }
        hn::StoreU(low, tag, reinterpret_cast<float*>(out) + i);
        hn::StoreU(high, tag, reinterpret_cast<float*>(out) + i + lanes);
    }
}

void rotate(const cfloat* in, bool conjugate, const cfloat* turns, cfloat common, cfloat* out,
            std::size_t count)
{
    const floats tag;
    const vector cr = hn::Set(tag, common.real()), ci = hn::Set(tag, common.imag());
    for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
        vector tr, ti, xr, xi;
        load(turns + i, tr, ti);
        load(in + i, xr, xi);
        xi = conjugate ? hn::Neg(xi) : xi;
        const vector wr = hn::NegMulAdd(ti, ci, hn::Mul(tr, cr));
        const vector wi = hn::MulAdd(ti, cr, hn::Mul(tr, ci));
        store(hn::NegMulAdd(xi, wi, hn::Mul(xr, wr)), hn::MulAdd(xi, wr, hn::Mul(xr, wi)), out + i);
    }
}

} // namespace gr::gpudsp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::gpudsp::simd {

HWY_EXPORT(convolve);
HWY_EXPORT(multiply_conjugate);
HWY_EXPORT(multiply_and_fold);
HWY_EXPORT(weigh_and_fold);
HWY_EXPORT(rotate);

void convolve(const cfloat* in, const split_weights& weights, std::size_t step, cfloat* out,
              std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(convolve)(in, weights, step, out, count);
}

void multiply_conjugate(const cfloat* a, const cfloat* b, cfloat* out, std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(multiply_conjugate)(a, b, out, count);
}

void multiply_and_fold(const cfloat* a, const cfloat* b, std::size_t size, cfloat* out,
                       std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(multiply_and_fold)(a, b, size, out, count);
}

void weigh_and_fold(const cfloat* in, const cfloat* weights, std::size_t size, cfloat* out,
                    std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(weigh_and_fold)(in, weights, size, out, count);
}

void rotate(const cfloat* in, bool conjugate, const cfloat* turns, cfloat common, cfloat* out,
            std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(rotate)(in, conjugate, turns, common, out, count);
}

} // namespace gr::gpudsp::simd
#endif
