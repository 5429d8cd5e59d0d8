// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_loops.h"

#include "core/stored_sample.h"
#include "dsp/complex.h"

#include <hwy/cache_control.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectrum/frame_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Plain loops, which the compiler vectorises for each of Highway's targets.
HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::frame_loops {
namespace HWY_NAMESPACE {

/// Returns the clipped samples.
template <bool Add, class Sample>
HWY_NOINLINE unsigned window_samples(const Sample* HWY_RESTRICT in, const float* HWY_RESTRICT taps,
                                     std::size_t begin, std::size_t end, float* HWY_RESTRICT out)
{
    constexpr std::size_t parts = Sample::complex ? 2 : 1;
    unsigned clipped = 0;
    for (std::size_t i = begin; i < end; ++i) {
        const float real = in[i].real() * taps[i];
        const float imag = in[i].imag() * taps[i];
        clipped += in[i].clipped();
        out[parts * i] = Add ? out[parts * i] + real : real;
        if constexpr (Sample::complex)
            out[2 * i + 1] = Add ? out[2 * i + 1] + imag : imag;
    }
    return clipped;
}

/// Windows `length` samples from the frame's sample `first` on, and returns the clipped ones.
template <class Sample>
HWY_INLINE unsigned window_run(const spectrum_layout& layout, const Sample* frame,
                               std::size_t first, std::size_t length, float* out)
{
    const float* taps = layout.window.data();
    const std::size_t counted = std::min(length, layout.hop - std::min(layout.hop, first));
    const unsigned clipped = window_samples<false>(frame + first, taps + first, 0, counted, out);
    if (counted < length)
        window_samples<false>(frame + first, taps + first, counted, length, out);
    return clipped;
}

std::size_t apply_window(const spectrum_layout& layout, const void* stored, float* out)
{
    return with_stored_type(layout.format, [&](auto type) {
        const auto* in = static_cast<const decltype(type)*>(stored);
        const std::size_t size = layout.fft_size;
        const unsigned clipped = window_run(layout, in, 0, size, out);
        for (std::size_t first = size; first < layout.window.size(); first += size)
            window_samples<true>(in + first, &layout.window[first], 0, size, out);
        return clipped;
    });
}

template <class T>
HWY_INLINE void prefetch(const T* first, std::size_t count)
{
    const auto* bytes = reinterpret_cast<const char*>(first);
    for (std::size_t i = 0; i < count * sizeof(T); i += 64)
        hwy::Prefetch(bytes + i);
    hwy::Prefetch(first + count - 1);
}

std::size_t window_runs(const spectrum_layout& layout, const void* stored, const sample_runs& runs,
                        float* out)
{
    // The processor's own prefetching does not follow runs that are short and far apart.
    const std::size_t ahead = 4 * runs.stride;
    return with_stored_type(layout.format, [&](auto type) {
        const auto* frame = static_cast<const decltype(type)*>(stored);
        std::size_t first = runs.first, clipped = 0;
        for (const int place : runs.places) {
            if (first + ahead < layout.fft_size) {
                prefetch(frame + first + ahead, runs.length);
                prefetch(&layout.window[first + ahead], runs.length);
            }
            clipped += window_run(layout, frame, first, runs.length, out + place * runs.pitch);
            first += runs.stride;
        }
        return clipped;
    });
}

template <bin_sums Kind>
HWY_NOINLINE void add_terms(const float* HWY_RESTRICT x, std::size_t count, float weight,
                            const frame_run run, double* HWY_RESTRICT sums)
{
    for (std::size_t i = 0; i < count; ++i) {
        const auto added = terms<Kind>(kernel_complex{x[2 * i], x[2 * i + 1]}, weight, run.mode);
        for (int plane = 0; plane < planes_of(Kind); ++plane) {
            double& sum = sums[plane * count + i];
            sum = Kind == bin_sums::detailed ? joined(sum, added[plane], plane, run)
                                             : sum + added[plane];
        }
    }
}

void add_frame(const spectrum_layout& layout, const cfloat* x, float weight, const frame_run& run,
               double* sums)
{
    const auto add =
        layout.kind == bin_sums::power ? add_terms<bin_sums::power> : add_terms<bin_sums::detailed>;
    add(reinterpret_cast<const float*>(x), layout.fft_bins(), weight, run, sums);
}

/// Writes a stripe's real parts, and then its imaginary ones.
HWY_INLINE void split(const float* x, double gain, double* parts)
{
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::CappedTag<double, stripe::width> d;
    const hn::Rebind<float, decltype(d)> narrow;
    for (std::size_t i = 0; i < stripe::width; i += hn::Lanes(d)) {
        auto real = hn::Zero(narrow), imag = real;
        hn::LoadInterleaved2(narrow, x + 2 * i, real, imag);
        hn::StoreU(hn::Mul(hn::PromoteTo(d, real), hn::Set(d, gain)), d, parts + i);
        hn::StoreU(hn::Mul(hn::PromoteTo(d, imag), hn::Set(d, gain)), d, parts + stripe::width + i);
    }
}

/// Writes the sums of conj(x) y over split frames, and in their form.
HWY_INLINE void multiply(const double* x, const double* y, std::size_t frames, double* sums)
{
    namespace hn = hwy::HWY_NAMESPACE;
    constexpr std::size_t width = stripe::width;
    const hn::CappedTag<double, width> d;
    for (std::size_t bin = 0; bin < width; bin += hn::Lanes(d)) {
        auto rr = hn::Zero(d), ii = rr, ri = rr, ir = rr;
        for (std::size_t at = bin; at < 2 * width * frames; at += 2 * width) {
            const auto xr = hn::LoadU(d, x + at), xi = hn::LoadU(d, x + at + width);
            const auto yr = hn::LoadU(d, y + at), yi = hn::LoadU(d, y + at + width);
            rr = hn::MulAdd(xr, yr, rr);
            ii = hn::MulAdd(xi, yi, ii);
            ri = hn::MulAdd(xr, yi, ri);
            ir = hn::MulAdd(xi, yr, ir);
        }
        hn::StoreU(hn::Add(rr, ii), d, sums + bin);
        hn::StoreU(hn::Sub(ri, ir), d, sums + width + bin);
    }
}

void add_products(const stripe& from, double* scratch, const pair_sums& sums)
{
    const auto split_of = [&](int input) { return scratch + input * stripe::scratch_an_input; };
    const cfloat* line = from.spectra;
    for (std::size_t frame = 0; frame < from.frames; ++frame)
        for (int input = 0; input < sums.inputs; ++input, line += from.pitch) {
            // The processor cannot follow so many lines, so the next stripe is asked for.
            prefetch(line + stripe::width, stripe::width);
            split(reinterpret_cast<const float*>(line), from.gains[frame],
                  split_of(input) + 2 * stripe::width * frame);
        }
    for (int low = 0; low < sums.inputs; ++low)
        for (int high = low; high < sums.inputs; ++high) {
            std::array<double, 2 * stripe::width> added;
            multiply(split_of(low), split_of(high), from.frames, added.data());
            const auto add = [&](double* HWY_RESTRICT to, std::size_t first) {
                for (std::size_t i = 0; i < from.bins; ++i)
                    to[i] += added[first + i];
            };
            add(sums.real(low, high), 0);
            if (low == high)
                add(sums.total(), 0);
            else
                add(sums.imag(low, high), stripe::width);
        }
}

} // namespace HWY_NAMESPACE
} // namespace gr::gpudsp::frame_loops
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::gpudsp::frame_loops {

HWY_EXPORT(apply_window);
HWY_EXPORT(window_runs);
HWY_EXPORT(add_frame);
HWY_EXPORT(add_products);

std::size_t apply_window(const spectrum_layout& layout, const void* stored, float* out)
{
    return HWY_DYNAMIC_DISPATCH(apply_window)(layout, stored, out);
}

std::size_t window_runs(const spectrum_layout& layout, const void* stored, const sample_runs& runs,
                        float* out)
{
    return HWY_DYNAMIC_DISPATCH(window_runs)(layout, stored, runs, out);
}

void add_frame(const spectrum_layout& layout, const cfloat* x, float weight, const frame_run& run,
               double* sums)
{
    HWY_DYNAMIC_DISPATCH(add_frame)(layout, x, weight, run, sums);
}

void add_products(const stripe& from, double* scratch, const pair_sums& sums)
{
    HWY_DYNAMIC_DISPATCH(add_products)(from, scratch, sums);
}

} // namespace gr::gpudsp::frame_loops
#endif
