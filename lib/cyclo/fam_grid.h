// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

/// Two channels, counted from the lowest frequency, with upper >= lower.
struct channel_pair {
    int upper, lower;
};

/// Where the cells of the FFT accumulation method lie, for both back ends.
///
/// A cell is bin q of the FFT, along the frames, of a pair's product. The pairs that share a
/// cycle frequency form a line: upper - lower is constant on it, or upper + lower if conjugate.
/// Exchanging a pair's channels mirrors its cells, so only half of the pairs are computed.
struct fam_grid {
    int channels, frames;
    bool conjugate;
    int frequency_bins, alpha_bins;
    int reach_bits, profile_bits; ///< Logarithms of reach() and profile_size(), to divide by.

    GPUDSP_INLINE int hop() const { return channels / 4; }
    GPUDSP_INLINE int stride() const { return hop() * frames; }
    GPUDSP_INLINE int span() const { return stride() + 3 * hop(); }
    GPUDSP_INLINE int profile_size() const { return 1 << profile_bits; }
    GPUDSP_INLINE int surface_size() const { return frequency_bins * alpha_bins; }

    /// A pair keeps the bins from -reach to reach, and lines lie that far apart.
    GPUDSP_INLINE int reach() const { return frames / 4; }
    GPUDSP_INLINE int lines() const { return conjugate ? 2 * channels - 1 : channels; }

    /// A window's peaks are the largest |cell|^2 of each line at each bin.
    GPUDSP_INLINE int peak_count() const { return lines() * (2 * reach() + 1); }
    GPUDSP_INLINE int peak_index(int line, int q) const
    {
        return line * (2 * reach() + 1) + reach() + q;
    }

    /// The lower channels of a line's pairs run from first_lower() to last_lower().
    GPUDSP_INLINE int first_lower(int line) const
    {
        return conjugate && line >= channels ? line - channels + 1 : 0;
    }
    GPUDSP_INLINE int last_lower(int line) const
    {
        return conjugate ? line / 2 : channels - 1 - line;
    }
    GPUDSP_INLINE channel_pair pair(int line, int lower) const
    {
        return {conjugate ? line - lower : line + lower, lower};
    }

    /// The largest |cell|^2 at `index` of the profile, where two or three lines overlap.
    GPUDSP_INLINE float profile_power(const float* peaks, int index) const
    {
        const int position = conjugate ? index : std::abs(index - stride());
        const int line = position >> reach_bits;
        const int q = position & (reach() - 1);
        const auto peak = [&](int at, int bin) {
            return at >= 0 && at < lines() ? peaks[peak_index(at, bin)] : 0.0F;
        };
        const float power = std::max(peak(line, q), peak(line + 1, q - reach()));
        return q == 0 ? std::max(power, peak(line - 1, reach())) : power;
    }

    /// Calls `visit` with the index in the surface of a cell and of its mirror image.
    template <class Visitor>
    GPUDSP_INLINE void for_surface_bins(channel_pair at, int q, Visitor&& visit) const
    {
        const int sum = at.upper + at.lower;
        const int difference = at.upper - at.lower;
        for (int side = -1; side <= 1; side += 2) {
            const int alpha =
                conjugate ? sum * reach() + q : stride() + side * (difference * reach() + q);
            const int frequency = conjugate ? channels + side * difference : sum;
            if (alpha >= 0 && alpha < profile_size())
                visit(frequency * frequency_bins / (2 * channels) * alpha_bins +
                      static_cast<int>(static_cast<long long>(alpha) * alpha_bins >> profile_bits));
        }
    }
};

} // namespace gr::gpudsp
