// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cyclo/cuda_stages.cuh"
#include "cyclo/fam_grid.h"

namespace gr::gpudsp {

/// What the pair kernels read and write. Each array holds one window after another.
struct pair_arguments {
    fam_grid grid;
    const float2* spectra; ///< [frame][channel]
    float4* arranged;      ///< The same in the kernels' own order.
    const float2* roots;
    float* peaks;
    float* surfaces; ///< |cell|^2; zeroed by the caller.
};

struct pair_kernels {
    void (*arrange)(pair_arguments);
    void (*correlate)(pair_arguments);
    std::size_t shared_bytes; ///< Of `correlate`.
};

/// The pair stage on a GPU: from the channels of some windows to their peaks and surfaces.
class cuda_pair_stage
{
public:
    cuda_pair_stage(cuda_device& gpu, const cyclo_plan& plan);

    void run(const fam_grid& grid, const float2* spectra, unsigned windows, float* peaks,
             float* surfaces) const;

private:
    cuda_device& d_gpu;
    pair_kernels d_kernels;
    buffer<cfloat> d_roots;
    buffer<float4> d_arranged;
};

/// The whole method in one kernel, for windows that shared memory holds. Null for others.
std::unique_ptr<fam_kernels> make_staged_fam(cuda_device& gpu, const cyclo_plan& plan);

} // namespace gr::gpudsp
