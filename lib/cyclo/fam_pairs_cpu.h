// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cyclo/fam_grid.h"
#include "dsp/lane_fft.h"

#include <cstddef>

namespace gr::gpudsp {

/// Floats in the widest vector.
constexpr int most_cpu_lanes = 16;

/// One window's channels, in the two layouts that the pair stage reads. In both a frame lies at
/// its place in lane_fft, so they are read in order.
struct cpu_channels {
    /// [panel][place][real, imaginary][channel]. A panel is two vectors wide and begins one vector
    /// after the last, so that any vector of neighbouring channels lies within a panel. Beyond the
    /// grid's channels there are zeros, from which lanes compute nothing but zeros.
    float* panels;

    /// [channel][place], conjugated unless the grid is conjugate.
    kernel_complex* by_channel;

    std::size_t places; ///< The lane_fft::footprint() of the frames.

    /// Floats in `panels`, which are aligned to 64 bytes and begin as zeros.
    static std::size_t panels_size(std::size_t channels, std::size_t places)
    {
        return 4 * places * (channels + most_cpu_lanes);
    }
};

/// Stores the spectra of lane_fft::leaf frames, whose places run from `place` on.
void store_frames(const fam_grid& grid, const cfloat* spectra, int place, const cpu_channels& to);

/// Scales each channel to an energy of 1.
void bring_to_unit_energy(const fam_grid& grid, const cpu_channels& channels);

/// A strip is `most_cpu_lanes` neighbouring lines of the region, from `first_line` on.
struct cpu_strip {
    fam_grid grid;
    cpu_channels channels;
    int first_line;
    float* scratch; ///< scratch_size() floats, aligned to 64 bytes.
    float* peaks;
    float* surface; ///< |cell|^2, which other threads may be raising too; null for none.

    static std::size_t scratch_size(std::size_t places) { return 4 * places * most_cpu_lanes; }
};

/// Writes the peaks of the strip's lines, and raises the surface to its cells.
void correlate_strip(const cpu_strip& strip);

} // namespace gr::gpudsp
