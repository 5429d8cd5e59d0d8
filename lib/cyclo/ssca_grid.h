// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cyclo/cyclo_grid.h"

namespace gr::gpudsp {

/// Where the cells of the strip spectral correlation analyzer lie, for both back ends.
///
/// A strip is the N-point FFT of one channel, taken at every sample, times the sample at its
/// frame's centre. It crosses the plane diagonally: the cell at alpha pairs the channel's
/// frequency with one that is alpha lower (or alpha less it, if conjugate).
struct ssca_grid : cyclo_grid {
    /// The strips that cross the region at any of the profile's indices `at`.
    GPUDSP_INLINE index_range strips(index_range at) const
    {
        at = at.within(alphas);
        if (at.size() == 0)
            return {0, -1};
        const int low = at.first + frequencies.first * reach() - stride();
        const int high = at.last + frequencies.last * reach() - stride();
        return index_range{((low - 1) >> (reach_bits + 1)) + 1, high >> (reach_bits + 1)}
            .within({((at.first - stride()) >> reach_bits) + 1, at.last >> reach_bits})
            .within({0, channels - 1});
    }
    GPUDSP_INLINE index_range strips() const { return strips(alphas); }

    /// The profile's indices at which `strip` is in the region.
    GPUDSP_INLINE index_range cells(int strip) const
    {
        const int sum = stride() + 2 * strip * reach();
        return alphas.within({strip * reach(), strip * reach() + stride() - 1})
            .within({sum - frequencies.last * reach(), sum - frequencies.first * reach()});
    }

    /// Channels keep their own frequency, so alpha alone tells the bin of a strip's FFT.
    GPUDSP_INLINE int bin(int alpha) const { return alpha & (stride() - 1); }

    GPUDSP_INLINE int surface_bin_of(int strip, int alpha) const
    {
        return surface_bin(stride() + 2 * strip * reach() - alpha, alpha);
    }

    /// |cell|^2 over the levels of its channel and of the one nearest to its other frequency.
    /// That only estimates the other level, so the quotient could pass 1.
    GPUDSP_INLINE float coherent(float power, int strip, int alpha,
                                 const float* inverse_levels) const
    {
        const int along = alpha - strip * reach();
        const int other = ((conjugate ? along : stride() - along) + reach() / 2) >> reach_bits;
        return std::min(power * inverse_levels[strip] * inverse_levels[other & (channels - 1)],
                        1.0F);
    }
};

} // namespace gr::gpudsp
