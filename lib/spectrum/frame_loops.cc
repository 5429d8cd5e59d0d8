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
HWY_NOINLINE void add_terms(const float* HWY_RESTRICT x, const float* HWY_RESTRICT y,
                            std::size_t count, float weight, const frame_run run,
                            double* HWY_RESTRICT sums)
{
    for (std::size_t i = 0; i < count; ++i) {
        const auto added = terms<Kind>(kernel_complex{x[2 * i], x[2 * i + 1]},
                                       kernel_complex{y[2 * i], y[2 * i + 1]}, weight, run.mode);
        for (int plane = 0; plane < planes_of(Kind); ++plane) {
            double& sum = sums[plane * count + i];
            sum = Kind == bin_sums::detailed ? joined(sum, added[plane], plane, run)
                                             : sum + added[plane];
        }
    }
}

void add_frame(const spectrum_layout& layout, const cfloat* x, const cfloat* y, float weight,
               const frame_run& run, double* sums)
{
    const auto add = layout.kind == bin_sums::power      ? add_terms<bin_sums::power>
                     : layout.kind == bin_sums::detailed ? add_terms<bin_sums::detailed>
                                                         : add_terms<bin_sums::paired>;
    add(reinterpret_cast<const float*>(x), reinterpret_cast<const float*>(y), layout.fft_bins(),
        weight, run, sums);
}

} // namespace HWY_NAMESPACE
} // namespace gr::gpudsp::frame_loops
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::gpudsp::frame_loops {

HWY_EXPORT(apply_window);
HWY_EXPORT(window_runs);
HWY_EXPORT(add_frame);

std::size_t apply_window(const spectrum_layout& layout, const void* stored, float* out)
{
    return HWY_DYNAMIC_DISPATCH(apply_window)(layout, stored, out);
}

std::size_t window_runs(const spectrum_layout& layout, const void* stored, const sample_runs& runs,
                        float* out)
{
    return HWY_DYNAMIC_DISPATCH(window_runs)(layout, stored, runs, out);
}

void add_frame(const spectrum_layout& layout, const cfloat* x, const cfloat* y, float weight,
               const frame_run& run, double* sums)
{
    HWY_DYNAMIC_DISPATCH(add_frame)(layout, x, y, weight, run, sums);
}

} // namespace gr::gpudsp::frame_loops
#endif
