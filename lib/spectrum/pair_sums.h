// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

namespace gr::gpudsp {

/// One bin's sums of conj(X_low) X_high, for all inputs low <= high. They fill a square of planes,
/// with the imaginary parts below its diagonal. One more plane holds the power of all inputs
/// together, which is finite only if all the others are.
struct pair_sums {
    double* data;
    int inputs, bins;

    GPUDSP_INLINE static constexpr int planes(int inputs) { return inputs * inputs + 1; }

    GPUDSP_INLINE int real_plane(int low, int high) const { return low * inputs + high; }
    GPUDSP_INLINE int imag_plane(int low, int high) const { return high * inputs + low; }

    GPUDSP_INLINE double* in(int plane) const
    {
        return data + static_cast<std::size_t>(plane) * bins;
    }

    GPUDSP_INLINE double* real(int low, int high) const { return in(real_plane(low, high)); }
    GPUDSP_INLINE double* imag(int low, int high) const { return in(imag_plane(low, high)); }
    GPUDSP_INLINE double* total() const { return in(inputs * inputs); }
};

} // namespace gr::gpudsp
