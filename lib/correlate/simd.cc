// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/simd.h"

#include "correlate/correlator_bank.h"
#include "dsp/simd.h"
#include "dsp/stream_view.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "correlate/simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::correlate_simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using floats = hn::CappedTag<float, granule>;
using vector = hn::Vec<floats>;

HWY_INLINE void load(const cfloat* from, vector& real, vector& imaginary)
{
    hn::LoadInterleaved2(floats(), reinterpret_cast<const float*>(from), real, imaginary);
}

HWY_INLINE void store(vector real, vector imaginary, cfloat* to)
{
    hn::StoreInterleaved2(real, imaginary, floats(), reinterpret_cast<float*>(to));
}

HWY_INLINE vector magnitude(const cfloat* from)
{
    vector real, imaginary;
    load(from, real, imaginary);
    return hn::Sqrt(hn::MulAdd(real, real, hn::Mul(imaginary, imaginary)));
}

float normalise(cfloat* samples, std::size_t count)
{
    const floats tag;
    vector largest = hn::Zero(tag);
    for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
        vector real, imaginary;
        load(samples + i, real, imaginary);
        const auto finite = hn::And(hn::IsFinite(real), hn::IsFinite(imaginary));
        real = hn::IfThenElseZero(finite, real);
        imaginary = hn::IfThenElseZero(finite, imaginary);
        largest = hn::Max(largest, hn::Max(hn::Abs(real), hn::Abs(imaginary)));
        store(real, imaginary, samples + i);
    }
    const float scale = frame_scale(hn::GetLane(hn::MaxOfLanes(tag, largest)));
    const vector factor = hn::Set(tag, 1 / scale);
    auto* parts = reinterpret_cast<float*>(samples);
    for (std::size_t i = 0; i < 2 * count; i += hn::Lanes(tag))
        hn::StoreU(hn::Mul(hn::LoadU(tag, parts + i), factor), tag, parts + i);
    return scale;
}

void add_weighted_power(const cfloat* values, const float* weights, float* sums, std::size_t count)
{
    const floats tag;
    for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
        vector real, imaginary;
        load(values + i, real, imaginary);
        const vector weight = hn::LoadU(tag, weights + i);
        real = hn::Mul(real, weight);
        imaginary = hn::Mul(imaginary, weight);
        const vector sum = hn::MulAdd(real, real, hn::LoadU(tag, sums + i));
        hn::StoreU(hn::MulAdd(imaginary, imaginary, sum), tag, sums + i);
    }
}

void discriminate(const cfloat* f0, const cfloat* f1, float scale, float silence, float* d,
                  float* u, std::size_t count)
{
    const floats tag;
    for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
        const vector zero = magnitude(f0 + i);
        const vector one = magnitude(f1 + i);
        const vector total = hn::Add(one, zero);
        const vector difference = hn::Sub(one, zero);
        const auto heard = hn::Gt(total, hn::Set(tag, silence));
        hn::StoreU(hn::IfThenElseZero(heard, hn::Div(difference, total)), tag, d + i);
        hn::StoreU(hn::Mul(difference, hn::Set(tag, scale)), tag, u + i);
    }
}

void decimate(const float* in, const float* taps, std::size_t tap_count, std::size_t step,
              cfloat* out, std::size_t count)
{
    const floats tag;
    for (std::size_t i = 0; i < count; ++i, in += step) {
        vector sum = hn::Zero(tag);
        for (std::size_t t = 0; t < tap_count; t += hn::Lanes(tag))
            sum = hn::MulAdd(hn::LoadU(tag, taps + t), hn::LoadU(tag, in + t), sum);
        out[i] = hn::GetLane(hn::SumOfLanes(tag, sum));
    }
}

void find_cell_peaks(const cfloat* lags, std::size_t cells, std::uint32_t* real,
                     std::uint32_t* imaginary)
{
    const hn::RebindToUnsigned<floats> tag;
    const auto mask = hn::Set(tag, cell_peak::height_mask);
    for (std::size_t cell = 0; cell < cells; ++cell, lags += cell_peak::lags) {
        auto best_real = hn::Zero(tag);
        auto best_imaginary = hn::Zero(tag);
        for (std::uint32_t i = 0; i < cell_peak::lags; i += hn::Lanes(tag)) {
            vector x, y;
            load(lags + i, x, y);
            const auto place = hn::Iota(tag, i);
            best_real = hn::Max(best_real, hn::OrAnd(place, hn::BitCast(tag, x), mask));
            best_imaginary = hn::Max(best_imaginary, hn::OrAnd(place, hn::BitCast(tag, y), mask));
        }
        real[cell] = hn::GetLane(hn::MaxOfLanes(tag, best_real));
        imaginary[cell] = hn::GetLane(hn::MaxOfLanes(tag, best_imaginary));
    }
}

void find_real_cell_peaks(const float* lags, std::size_t cells, std::uint32_t* peaks)
{
    const hn::RebindToUnsigned<floats> tag;
    const auto mask = hn::Set(tag, cell_peak::height_mask);
    for (std::size_t cell = 0; cell < cells; ++cell, lags += cell_peak::lags) {
        auto best = hn::Zero(tag);
        for (std::uint32_t i = 0; i < cell_peak::lags; i += hn::Lanes(tag)) {
            const auto bits = hn::BitCast(tag, hn::LoadU(floats(), lags + i));
            best = hn::Max(best, hn::OrAnd(hn::Iota(tag, i), bits, mask));
        }
        peaks[cell] = hn::GetLane(hn::MaxOfLanes(tag, best));
    }
}

} // namespace gr::gpudsp::correlate_simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::gpudsp::correlate_simd {

HWY_EXPORT(normalise);
HWY_EXPORT(discriminate);
HWY_EXPORT(decimate);
HWY_EXPORT(find_cell_peaks);
HWY_EXPORT(find_real_cell_peaks);
HWY_EXPORT(add_weighted_power);

float normalise(cfloat* samples, std::size_t count)
{
    return HWY_DYNAMIC_DISPATCH(normalise)(samples, count);
}

void multiply_rotated(const cfloat* a, std::size_t shift, const cfloat* b, cfloat* out,
                      std::size_t count)
{
    const std::size_t seam = (count - shift) / granule * granule;
    simd::multiply_conjugate(a + shift, b, out, seam);
    if (seam == count)
        return;
    cfloat across[granule];
    for (std::size_t i = 0; i < granule; ++i)
        across[i] = a[(seam + shift + i) % count];
    simd::multiply_conjugate(across, b + seam, out + seam, granule);
    const std::size_t done = seam + granule;
    simd::multiply_conjugate(a + (done + shift - count), b + done, out + done, count - done);
}

void add_weighted_power(const cfloat* values, const float* weights, float* sums, std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(add_weighted_power)(values, weights, sums, count);
}

void discriminate(const cfloat* f0, const cfloat* f1, float scale, float silence, float* d,
                  float* u, std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(discriminate)(f0, f1, scale, silence, d, u, count);
}

void decimate(const float* in, const float* taps, std::size_t tap_count, std::size_t step,
              cfloat* out, std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(decimate)(in, taps, tap_count, step, out, count);
}

void find_cell_peaks(const cfloat* lags, std::size_t cells, std::uint32_t* real,
                     std::uint32_t* imaginary)
{
    HWY_DYNAMIC_DISPATCH(find_cell_peaks)(lags, cells, real, imaginary);
}

void find_cell_peaks(const float* lags, std::size_t cells, std::uint32_t* peaks)
{
    HWY_DYNAMIC_DISPATCH(find_real_cell_peaks)(lags, cells, peaks);
}

} // namespace gr::gpudsp::correlate_simd
#endif
