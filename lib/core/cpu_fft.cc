// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/inner_steps.h>

#include "core/arguments.h"
#include "core/cpu_device.h"
#include "core/fft_providers.h"

#include <atomic>
#include <cstdlib>

namespace gr::gpudsp {

namespace {

bool names_mkl(const char* setting, const std::string& name)
{
    const bool mkl = argument_check("gpudsp").choice(setting, name, {"fftw", "mkl"}) == 1;
    if (mkl && !mkl_unavailable_reason().empty())
        throw std::runtime_error(
            text("gpudsp: ", setting, " is mkl, but ", mkl_unavailable_reason()));
    return mkl;
}

std::atomic<bool>& uses_mkl()
{
    static std::atomic<bool> chosen = [] {
        const char* name = std::getenv("GPUDSP_FFT");
        return name != nullptr && *name != 0 && names_mkl("GPUDSP_FFT", name);
    }();
    return chosen;
}

} // namespace

std::vector<std::string> fft_providers()
{
    if (mkl_unavailable_reason().empty())
        return {"fftw", "mkl"};
    return {"fftw"};
}

std::string set_fft_provider(const std::string& name)
{
    return uses_mkl().exchange(names_mkl("the FFT provider", name)) ? "mkl" : "fftw";
}

cpu_fft::cpu_fft(fft_kind kind, std::size_t size, std::size_t batch, fft_planning planning)
    : d_plan(uses_mkl() ? plan_with_mkl(kind, size, batch)
                        : plan_with_fftw(kind, size, batch, planning))
{
}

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
