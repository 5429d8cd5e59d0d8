// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_loops.h"

#include "core/stored_sample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectrum/frame_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Plain loops, which the compiler vectorises for each of Highway's targets.
HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::frame_loops {
namespace HWY_NAMESPACE {

template <class Sample>
HWY_NOINLINE void window_samples(const Sample* HWY_RESTRICT in, const float* HWY_RESTRICT taps,
                                 std::size_t count, float* HWY_RESTRICT out)
{
    for (std::size_t i = 0; i < count; ++i) {
        if constexpr (Sample::complex) {
            out[2 * i] = in[i].real() * taps[i];
            out[2 * i + 1] = in[i].imag() * taps[i];
        } else {
            out[i] = in[i].real() * taps[i];
        }
    }
}

void apply_window(sample_format format, const void* stored, const float* taps, std::size_t count,
                  float* out)
{
    with_stored_type(format, [&](auto type) {
        window_samples(static_cast<const decltype(type)*>(stored), taps, count, out);
    });
}

void add_power(const cfloat* bins, std::size_t count, double* HWY_RESTRICT sums)
{
    const auto* HWY_RESTRICT parts = reinterpret_cast<const float*>(bins);
    for (std::size_t i = 0; i < count; ++i)
        sums[i] += parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1];
}

} // namespace HWY_NAMESPACE
} // namespace gr::gpudsp::frame_loops
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::gpudsp::frame_loops {

HWY_EXPORT(apply_window);
HWY_EXPORT(add_power);

void apply_window(sample_format format, const void* stored, const float* taps, std::size_t count,
                  float* out)
{
    HWY_DYNAMIC_DISPATCH(apply_window)(format, stored, taps, count, out);
}

void add_power(const cfloat* bins, std::size_t count, double* sums)
{
    HWY_DYNAMIC_DISPATCH(add_power)(bins, count, sums);
}

} // namespace gr::gpudsp::frame_loops
#endif
