// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/make_for_backend.h"
#include "core/stored_sample.h"
#include "dsp/complex.h"
#include "filter/oscillator.h"

#include <tuple>

namespace gr::gpudsp {

/// How a filter is computed. By FFT it is overlap-save, and a frame gives whole outputs.
struct filter_shape {
    sample_format format = sample_format::cf32;
    int taps = 0;
    int decimation = 1;
    int fft_size = 0; ///< 0 for direct convolution.

    GPUDSP_INLINE int frame_outputs() const
    {
        return fft_size == 0 ? 1 : (fft_size - taps) / decimation + 1;
    }

    /// The samples under the taps of so many successive outputs.
    GPUDSP_INLINE std::int64_t samples_for(std::int64_t outputs) const
    {
        return (outputs - 1) * decimation + taps;
    }

    bool operator==(const filter_shape& other) const
    {
        return std::tie(format, taps, decimation, fft_size) ==
               std::tie(other.format, other.taps, other.decimation, other.fft_size);
    }
};

/// The largest frame that a GPU filters in one kernel.
constexpr int fused_filter_size = 4096;

/// One call of the kernels. Output j has the samples from j * decimation on under its taps.
struct filter_task {
    const void* stored;  ///< Sample `zeros`.
    std::int64_t zeros;  ///< Samples that lie before the stream's start.
    std::int64_t length; ///< Samples under the taps of all outputs, the zeros included.
    float* out;          ///< Real and imaginary parts in turn.
    std::int64_t outputs;
    oscillator mixer; ///< Output j is turned back by its phase at position + j * decimation.
    std::uint64_t position;

    /// Sample `index`, or 0 if there is none. `Complex` is any pair of floats.
    template <class Stored, class Complex>
    GPUDSP_INLINE Complex sample(std::int64_t index) const
    {
        if (index < zeros || index >= length)
            return {0, 0};
        const Stored value = static_cast<const Stored*>(stored)[index - zeros];
        return {value.real(), value.imag()};
    }
};

GPUDSP_INLINE bool both_finite(float real, float imaginary)
{
    return fabsf(real) < INFINITY && fabsf(imaginary) < INFINITY;
}

/// A transform would spread a sample that is not finite over its frame, so it is given 0 instead.
/// Afterwards this makes NaN of the outputs in [first, end) that hold sample `index`, if it was
/// such a one. Those that also hold a later one are left to that, so a stream of NaN costs linear
/// time.
template <class Stored>
GPUDSP_INLINE void propagate_non_finite(const filter_task& task, const filter_shape& shape,
                                        std::int64_t index, std::int64_t first, std::int64_t end)
{
    const auto finite = [&](std::int64_t at) {
        const kernel_complex value = task.sample<Stored, kernel_complex>(at);
        return both_finite(value.x, value.y);
    };
    if (finite(index))
        return;
    std::int64_t next = index + 1;
    while (next < index + shape.taps && finite(next))
        ++next;
    // The newest sample of output j is j * decimation + taps - 1.
    const std::int64_t lowest = index - (shape.taps - 1);
    std::int64_t j = lowest > first * shape.decimation
                         ? ceil_div<std::int64_t>(lowest, shape.decimation)
                         : first;
    for (; j < end && shape.samples_for(j + 1) <= next; ++j)
        task.out[2 * j] = task.out[2 * j + 1] = NAN;
}

class filter_kernels
{
public:
    virtual ~filter_kernels() = default;

    /// For direct convolution, the taps in reverse. For FFT, their overlap_save_response(),
    /// advanced so that output j of a frame is its point j * decimation.
    /// `mixer` is that of the tasks to come.
    virtual void load(const std::vector<cfloat>& weights, const oscillator& mixer) = 0;

    /// Frames begin at output 0.
    virtual void run(const filter_task& task) = 0;

    static std::unique_ptr<filter_kernels> make(cpu_device& cpu, const filter_shape& shape);
    static std::unique_ptr<filter_kernels> make(cuda_device& gpu, const filter_shape& shape);
};

} // namespace gr::gpudsp
