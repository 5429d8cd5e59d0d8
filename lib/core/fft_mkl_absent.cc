// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/fft_providers.h"

#include <stdexcept>

namespace gr::gpudsp {

std::string mkl_unavailable_reason() { return "this build has no MKL: see GPUDSP_MKL_ROOT"; }

std::unique_ptr<fft_plan> plan_with_mkl(fft_kind, std::size_t, std::size_t)
{
    throw std::logic_error("gpudsp: " + mkl_unavailable_reason());
}

} // namespace gr::gpudsp
