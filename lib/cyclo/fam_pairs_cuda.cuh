// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cuda_device.cuh"
#include "cyclo/fam_kernels.h"

namespace gr::gpudsp {

/// What the pair kernels read and write. Each array holds one window after another.
struct pair_arguments {
    fam_grid grid;
    const float2* spectra; ///< [frame][channel]
    float4* arranged;      ///< The same in the kernels' own order, unless shared memory holds it.
    const float2* roots;
    float* peaks;
    float* surfaces; ///< |cell|^2; zeroed by the caller.
};

struct pair_kernels {
    void (*arrange)(pair_arguments); ///< Null if `correlate` does that itself.
    void (*correlate)(pair_arguments);
};

/// The pair stage on a GPU: from the channels of some windows to their peaks and surfaces.
class cuda_pair_stage
{
public:
    cuda_pair_stage(cuda_device& gpu, const fam_plan& plan);

    void run(const float2* spectra, unsigned windows, float* peaks, float* surfaces) const;

private:
    cuda_device& d_gpu;
    fam_grid d_grid;
    pair_kernels d_kernels;
    launch_shape d_shape; ///< For one window.
    buffer<cfloat> d_roots;
    buffer<float4> d_arranged;
};

} // namespace gr::gpudsp
