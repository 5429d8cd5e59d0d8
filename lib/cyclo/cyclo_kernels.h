// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_format.h>

#include "core/unit_root.h"
#include "cyclo/cyclo_grid.h"

#include <memory>
#include <vector>

namespace gr::gpudsp {

class cpu_device;
class cuda_device;

struct cyclo_plan {
    cyclo_grid grid; ///< Its region is the whole plane.
    sample_format format;
    bool coherence;
    std::size_t most_windows; ///< In one call of run().

    /// Scaled so that a channel's energy over the frames is its level, and alternating in sign,
    /// which puts the lowest frequency in bin 0.
    std::vector<float> taps;
};

/// The windows of one step. They may lie in several signals, which follow one another in memory.
struct window_run {
    const void* samples; ///< Of the first window.
    unsigned count;
    unsigned stride;
    unsigned in_first_signal, in_signal; ///< Windows in the first signal, and in each later one.
    std::size_t skip; ///< What a signal's length has beyond its windows' strides.

    /// Samples from the first window to `window`.
    GPUDSP_INLINE std::size_t offset(unsigned window) const
    {
        const unsigned signal =
            window < in_first_signal ? 0 : (window - in_first_signal) / in_signal + 1;
        return std::size_t{window} * stride + signal * skip;
    }
};

/// The arithmetic of one method. All pointers are in the back end's memory.
class cyclo_kernels
{
public:
    virtual ~cyclo_kernels() = default;

    /// Writes a profile for each window, and a surface if the grid has one. `grid` differs from
    /// the plan's only in its region.
    virtual void run(const cyclo_grid& grid, const window_run& windows, float* profiles,
                     float* surfaces) = 0;
};

/// The FFT accumulation method. A frame's sample goes to the FFT at its position in the window
/// modulo `channels`: that rotation gives every frame the window's phase.
struct fam_kernels : cyclo_kernels {
    static std::unique_ptr<fam_kernels> make(cpu_device& cpu, const cyclo_plan& plan);
    static std::unique_ptr<fam_kernels> make(cuda_device& gpu, const cyclo_plan& plan);

    /// exp(-2 pi i n / frames) for n below `frames`.
    static std::vector<cfloat> roots(int frames)
    {
        std::vector<cfloat> all(frames);
        for (int n = 0; n < frames; ++n)
            all[n] = unit_root(n, frames);
        return all;
    }
};

/// The strip spectral correlation analyzer.
struct ssca_kernels : cyclo_kernels {
    static std::unique_ptr<ssca_kernels> make(cpu_device& cpu, const cyclo_plan& plan);
    static std::unique_ptr<ssca_kernels> make(cuda_device& gpu, const cyclo_plan& plan);

    /// What a product is multiplied by, so that white noise reads its power at alpha = 0.
    static float product_scale(const cyclo_plan& plan)
    {
        return 1 / (static_cast<float>(plan.grid.stride()) * plan.taps[plan.grid.channels / 2]);
    }
};

} // namespace gr::gpudsp
