// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectrum/spectrum_kernels.h"

namespace gr::gpudsp {

/// The CPU's transform of long frames, in two passes over memory. A frame is taken as a matrix, row
/// after row, with two real samples as one point. The first pass windows and transforms its
/// columns, and the second transforms its rows. Threads may share one of these.
class long_fft
{
public:
    /// Null unless this is the faster way for the layout on this processor.
    /// `layout` must outlive the result.
    static std::unique_ptr<long_fft> make(cpu_device& cpu, const spectrum_layout& layout);

    virtual ~long_fft() = default;

    /// Floats of scratch memory that each thread needs, aligned to 64 bytes.
    virtual std::size_t scratch_size() const = 0;

    /// Writes the spectrum of a stored frame. Returns how many of its first `hop` samples are
    /// clipped.
    virtual std::size_t transform(const void* stored, float* scratch, cfloat* spectrum) const = 0;

    /// The same for a complex frame, but adds each bin's power to its sum and stores no spectrum.
    virtual std::size_t add_power(const void* stored, float* scratch, double* sums) const = 0;
};

} // namespace gr::gpudsp
