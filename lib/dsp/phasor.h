// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/complex.h"

/// Complex arithmetic for passes and kernels.
namespace gr::gpudsp {

GPUDSP_INLINE kernel_complex plus(kernel_complex a, kernel_complex b)
{
    return {a.x + b.x, a.y + b.y};
}
GPUDSP_INLINE kernel_complex scaled(kernel_complex a, float gain)
{
    return {a.x * gain, a.y * gain};
}

GPUDSP_INLINE kernel_complex product(kernel_complex a, kernel_complex b)
{
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

/// a conj(b)
GPUDSP_INLINE kernel_complex conjugate_product(kernel_complex a, kernel_complex b)
{
    return {a.x * b.x + a.y * b.y, a.y * b.x - a.x * b.y};
}

/// exp(j 2 pi turns)
GPUDSP_INLINE kernel_complex phasor(double turns)
{
    const auto angle = static_cast<float>(2 * pi * (turns - rint(turns)));
    return {cosf(angle), sinf(angle)};
}

} // namespace gr::gpudsp
