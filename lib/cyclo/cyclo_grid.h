// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

/// The integers from `first` to `last`. Empty if `first` is the greater.
struct index_range {
    int first, last;

    GPUDSP_INLINE bool holds(int index) const { return index >= first && index <= last; }
    GPUDSP_INLINE int size() const { return last >= first ? last - first + 1 : 0; }
    GPUDSP_INLINE index_range within(index_range other) const
    {
        return {std::max(first, other.first), std::min(last, other.last)};
    }
};

/// The plane that both methods cover, and the region of it to compute.
struct cyclo_grid {
    int channels, frames;
    bool conjugate;
    int frequency_bins, alpha_bins;
    int reach_bits, profile_bits; ///< Logarithms of reach() and profile_size(), to divide by.
    int overhang;                 ///< Samples that a window shares with the next.
    index_range frequencies;      ///< In half channels from -1/2. At least two.
    index_range alphas;           ///< Indices of the profile.

    GPUDSP_INLINE int hop() const { return channels / 4; }
    GPUDSP_INLINE int stride() const { return hop() * frames; }
    GPUDSP_INLINE int span() const { return stride() + overhang; }
    GPUDSP_INLINE int profile_size() const { return 1 << profile_bits; }
    GPUDSP_INLINE int surface_size() const { return frequency_bins * alpha_bins; }

    /// Steps of the profile from one channel to the next.
    GPUDSP_INLINE int reach() const { return frames / 4; }

    /// The index in the surface of a cell. `alpha` is its index in the profile, and `frequency`
    /// divides the band into as many steps.
    GPUDSP_INLINE int surface_bin(long long frequency, long long alpha) const
    {
        return static_cast<int>((frequency * frequency_bins >> profile_bits) * alpha_bins +
                                (alpha * alpha_bins >> profile_bits));
    }
};

} // namespace gr::gpudsp
