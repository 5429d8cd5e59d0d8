// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/qa_support.h"
#include "dsp/complex.h"
#include "dsp/register_fft.h"

namespace gr::gpudsp {
namespace {

TEST(register_fft, equals_the_dft)
{
    const auto signal = qa::noise(32, 1);
    std::array<kernel_complex, 32> in{};
    std::array<kernel_complex, 32> out{};
    for (std::size_t i = 0; i < in.size(); ++i)
        in[i] = {static_cast<float>(signal[i].real()), static_cast<float>(signal[i].imag())};
    register_fft::forward<32>(in.data(), out.data());
    const auto wanted = qa::dft(signal);
    for (std::size_t k = 0; k < out.size(); ++k)
        EXPECT_LT(std::abs(qa::cdouble(out[k].x, out[k].y) - wanted[k]), 1e-6);
}

} // namespace
} // namespace gr::gpudsp
