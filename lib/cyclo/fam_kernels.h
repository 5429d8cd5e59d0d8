// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_format.h>

#include "cyclo/fam_grid.h"

#include <memory>
#include <vector>

namespace gr::gpudsp {

class cpu_device;
class cuda_device;

struct fam_plan {
    fam_grid grid;
    sample_format format;
    bool coherence;
    std::size_t most_windows; ///< In one call of run().

    /// Scaled so that a cell needs no further factor, and alternating in sign, which puts the
    /// lowest frequency in bin 0. A frame's sample goes to the FFT at its position in the window
    /// modulo `channels`: that rotation gives every frame the window's phase.
    std::vector<float> taps;

    /// exp(-2 pi i n / frames) for n below `frames`.
    std::vector<cfloat> roots;
};

/// The arithmetic of the FFT accumulation method. All pointers are in the back end's memory.
class fam_kernels
{
public:
    virtual ~fam_kernels() = default;

    static std::unique_ptr<fam_kernels> make(cpu_device& cpu, const fam_plan& plan);
    static std::unique_ptr<fam_kernels> make(cuda_device& gpu, const fam_plan& plan);

    /// Writes a profile for each window, and a surface if the grid has one.
    virtual void run(const void* samples, std::size_t windows, float* profiles,
                     float* surfaces) = 0;
};

} // namespace gr::gpudsp
