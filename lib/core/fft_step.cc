// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/inner_steps.h>

#include "core/cpu_device.h"
#include "core/cpu_fft.h"

namespace gr::gpudsp {

std::function<const cfloat*()> plan_cpu_fft(const std::vector<cfloat>& x)
{
    cpu_device host(1);
    return [in = host.upload(x), out = host.allocate<cfloat>(x.size()),
            fft = std::make_shared<cpu_fft>(fft_kind::forward, x.size())] {
        fft->run(in.data(), out.data());
        return out.data();
    };
}

} // namespace gr::gpudsp
