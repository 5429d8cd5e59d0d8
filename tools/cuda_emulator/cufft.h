// SPDX-License-Identifier: GPL-3.0-or-later
// The part of cuFFT that gr-gpudsp calls, over FFTW.
#pragma once

#include "cuda_runtime.h"

#include <fftw3.h>

#include <mutex>

enum cufftResult { CUFFT_SUCCESS, CUFFT_ALLOC_FAILED, CUFFT_INVALID_VALUE };
enum cufftType { CUFFT_C2C, CUFFT_R2C, CUFFT_C2R };
enum { CUFFT_FORWARD = FFTW_FORWARD, CUFFT_INVERSE = FFTW_BACKWARD };
using cufftComplex = float2;

struct emulated_plan {
    int size = 0, rows = 0;
    cudaStream_t stream = nullptr;
};
using cufftHandle = emulated_plan*;

inline cufftResult cufftCreate(cufftHandle* plan)
{
    *plan = new emulated_plan;
    return CUFFT_SUCCESS;
}

inline cufftResult cufftDestroy(cufftHandle plan)
{
    delete plan;
    return CUFFT_SUCCESS;
}

inline cufftResult cufftSetAutoAllocation(cufftHandle, int) { return CUFFT_SUCCESS; }
inline cufftResult cufftSetWorkArea(cufftHandle, void*) { return CUFFT_SUCCESS; }

inline cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream)
{
    plan->stream = stream;
    return CUFFT_SUCCESS;
}

inline cufftResult cufftMakePlan1d(cufftHandle plan, int size, cufftType, int rows,
                                   std::size_t* workspace)
{
    *plan = {size, rows, plan->stream};
    *workspace = 0;
    return CUFFT_SUCCESS;
}

namespace cuda_emulator {

inline std::mutex fftw_mutex;

template <class Planner>
cufftResult transform(cudaStream_t stream, void* in, void* out, Planner plan_for)
{
    if ((reinterpret_cast<std::uintptr_t>(in) | reinterpret_cast<std::uintptr_t>(out)) % 8 != 0)
        return CUFFT_INVALID_VALUE;
    queue(stream, [=] {
        const std::lock_guard lock(fftw_mutex);
        fftwf_plan plan =
            plan_for(static_cast<fftwf_complex*>(in), static_cast<fftwf_complex*>(out));
        fftwf_execute(plan);
        fftwf_destroy_plan(plan);
    });
    return CUFFT_SUCCESS;
}

} // namespace cuda_emulator

inline cufftResult cufftExecC2C(cufftHandle plan, float2* in, float2* out, int sign)
{
    return cuda_emulator::transform(plan->stream, in, out, [=, p = *plan](auto* from, auto* to) {
        return fftwf_plan_many_dft(1, &p.size, p.rows, from, nullptr, 1, p.size, to, nullptr, 1,
                                   p.size, sign, FFTW_ESTIMATE);
    });
}

inline cufftResult cufftExecR2C(cufftHandle plan, float* in, float2* out)
{
    return cuda_emulator::transform(plan->stream, in, out, [=, p = *plan](auto*, auto* to) {
        return fftwf_plan_many_dft_r2c(1, &p.size, p.rows, in, nullptr, 1, p.size, to, nullptr, 1,
                                       p.size / 2 + 1, FFTW_ESTIMATE);
    });
}

inline cufftResult cufftExecC2R(cufftHandle plan, float2* in, float* out)
{
    return cuda_emulator::transform(plan->stream, in, out, [=, p = *plan](auto* from, auto*) {
        return fftwf_plan_many_dft_c2r(1, &p.size, p.rows, from, nullptr, 1, p.size / 2 + 1, out,
                                       nullptr, 1, p.size, FFTW_ESTIMATE);
    });
}
