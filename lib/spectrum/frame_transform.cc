// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_transform.h"

#include "spectrum/frame_loops.h"

namespace gr::gpudsp {

frame_transform::frame_transform(cpu_device& cpu, const spectrum_layout& layout)
    : d_layout(layout), d_long_fft(long_fft::make(cpu, layout))
{
    if (!d_long_fft)
        d_fft.emplace(is_complex(layout.format) ? fft_kind::forward : fft_kind::real_forward,
                      layout.fft_size);
}

std::size_t frame_transform::scratch_size() const
{
    return d_long_fft ? d_long_fft->scratch_size() : 2 * d_layout.fft_bins();
}

std::size_t frame_transform::operator()(const void* stored, float* scratch, cfloat* spectrum) const
{
    if (!d_fft)
        return d_long_fft->transform(stored, scratch, spectrum);
    const std::size_t clipped = frame_loops::apply_window(d_layout, stored, scratch);
    if (is_complex(d_layout.format))
        d_fft->run(reinterpret_cast<const cfloat*>(scratch), spectrum);
    else
        d_fft->run(scratch, spectrum);
    return clipped;
}

} // namespace gr::gpudsp
