// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cpu_device.h"
#include "core/cpu_fft.h"
#include "dsp/transform_size.h"

#include <algorithm>

namespace gr::gpudsp {

/// An unnormalised transform on the CPU, with its own arrays.
class host_fft
{
public:
    host_fft(fft_kind kind, std::size_t size) : d_fft(kind, size, 1, fft_planning::at_once)
    {
        cpu_device host(1);
        d_in = host.allocate<cfloat>(size);
        d_out = host.allocate<cfloat>(size);
    }

    std::size_t size() const { return d_in.size(); }
    cfloat* in() const { return d_in.data(); }

    /// Transforms in(). The result holds until the next call.
    cfloat* run()
    {
        d_fft.run(d_in.data(), d_out.data());
        return d_out.data();
    }

    /// Transforms up to size() values, padded with zeros.
    cfloat* run(const std::vector<cfloat>& values)
    {
        std::fill(std::copy(values.begin(), values.end(), in()), in() + size(), cfloat());
        return run();
    }

private:
    cpu_fft d_fft;
    buffer<cfloat> d_in, d_out;
};

} // namespace gr::gpudsp
