// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cyclo/cyclo_grid.h"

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
/// A pair keeps the bins from -reach() to reach(), and lines lie that far apart.
struct fam_grid : cyclo_grid {
    /// Of the pairs in the region or its mirror image: upper + lower, or upper - lower if
    /// conjugate.
    index_range along;
    index_range region_lines; ///< The lines that hold such pairs.

    explicit fam_grid(const cyclo_grid& plane) : cyclo_grid(plane)
    {
        const auto folded = [](index_range range, int centre) {
            return index_range{std::max({range.first - centre, centre - range.last, 0}),
                               std::max(range.last - centre, centre - range.first)};
        };
        const index_range positions = conjugate ? alphas : folded(alphas, stride());
        const int top = 2 * channels - 2;
        along = conjugate ? folded(frequencies, channels) : frequencies;
        region_lines =
            index_range{(positions.first - 1) >> reach_bits, (positions.last >> reach_bits) + 1}
                .within({0, alphas.size() > 0 ? lines() - 1 : -1})
                .within(conjugate ? index_range{along.first,
                                                along.first < channels ? top - along.first : -1}
                                  : index_range{0, std::min(along.last, top - along.first)});
    }

    GPUDSP_INLINE int lines() const { return conjugate ? 2 * channels - 1 : channels; }

    /// A window's peaks are the largest |cell|^2 of each line at each bin.
    GPUDSP_INLINE int peak_count() const { return lines() * (2 * reach() + 1); }
    GPUDSP_INLINE int peak_index(int line, int q) const
    {
        return line * (2 * reach() + 1) + reach() + q;
    }

    /// The lower channels of a line's pairs in the region run from first_lower() to last_lower().
    GPUDSP_INLINE int first_lower(int line) const
    {
        return conjugate ? std::max(std::max(line - channels + 1, 0), (line - along.last + 1) >> 1)
                         : std::max(0, (along.first - line + 1) >> 1);
    }
    GPUDSP_INLINE int last_lower(int line) const
    {
        return conjugate ? (line - along.first) >> 1
                         : std::min(channels - 1 - line, (along.last - line) >> 1);
    }
    GPUDSP_INLINE channel_pair pair(int line, int lower) const
    {
        return {conjugate ? line - lower : line + lower, lower};
    }

    /// The largest |cell|^2 at `index` of the profile, where two or three lines overlap.
    GPUDSP_INLINE float profile_power(const float* peaks, int index) const
    {
        if (!alphas.holds(index))
            return 0;
        const int position = conjugate ? index : std::abs(index - stride());
        const int line = position >> reach_bits;
        const int q = position & (reach() - 1);
        const auto peak = [&](int at, int bin) {
            return region_lines.holds(at) ? peaks[peak_index(at, bin)] : 0.0F;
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
            if (alphas.holds(alpha) && frequencies.holds(frequency))
                visit(surface_bin(frequency << reach_bits, alpha));
        }
    }
};

} // namespace gr::gpudsp
