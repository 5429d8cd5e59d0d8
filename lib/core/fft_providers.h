// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cpu_fft.h"

#include <string>

namespace gr::gpudsp {

std::unique_ptr<fft_plan> plan_with_fftw(fft_kind kind, std::size_t size, std::size_t batch,
                                         fft_planning planning);

/// Why MKL cannot be used, or an empty string if it can.
std::string mkl_unavailable_reason();

std::unique_ptr<fft_plan> plan_with_mkl(fft_kind kind, std::size_t size, std::size_t batch);

} // namespace gr::gpudsp
