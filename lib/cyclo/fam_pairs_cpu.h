// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cyclo/fam_grid.h"

#include <cstddef>

namespace gr::gpudsp {

/// Floats in the widest vector.
constexpr int most_cpu_lanes = 16;

/// One window's channels, in the two layouts that the pair stage reads.
struct cpu_channels {
    /// [frame][real, imaginary][channel]. Each run of channels has `most_cpu_lanes` zeros before
    /// and after it, so that lanes which have left the grid compute nothing but zeros.
    float* by_frame;

    /// [channel][frame], conjugated unless the grid is conjugate.
    cfloat* by_channel;

    static int pitch(const fam_grid& grid) { return grid.channels + most_cpu_lanes; }
};

/// A strip is `most_cpu_lanes` neighbouring lines of the region, from `first_line` on.
struct cpu_strip {
    fam_grid grid;
    cpu_channels channels;
    const cfloat* roots;
    int first_line;
    float* scratch; ///< scratch_size() floats, aligned to 64 bytes.
    float* peaks;
    float* surface; ///< |cell|^2, which other threads may be raising too; null for none.

    static std::size_t scratch_size(const fam_grid& grid)
    {
        return std::size_t{4} * grid.frames * most_cpu_lanes;
    }
};

/// Writes the peaks of the strip's lines, and raises the surface to its cells.
void correlate_strip(const cpu_strip& strip);

} // namespace gr::gpudsp
