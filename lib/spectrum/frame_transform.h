// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cpu_fft.h"
#include "spectrum/long_fft.h"

#include <optional>

namespace gr::gpudsp {

/// The CPU's window and transform of a frame of any size. Threads may share one of these.
class frame_transform
{
public:
    /// `layout` must outlive it.
    frame_transform(cpu_device& cpu, const spectrum_layout& layout);

    /// Floats of scratch memory that each thread needs.
    std::size_t scratch_size() const;

    /// As long_fft::transform().
    std::size_t operator()(const void* stored, float* scratch, cfloat* spectrum) const;

    /// Null unless the frames are transformed by it.
    const long_fft* in_two_passes() const { return d_long_fft.get(); }

private:
    const spectrum_layout& d_layout;
    std::unique_ptr<long_fft> d_long_fft;
    std::optional<cpu_fft> d_fft; ///< For every other frame.
};

} // namespace gr::gpudsp
