// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cuda_fft.cuh"

#include "core/arguments.h"

#include <algorithm>
#include <cstdio>

namespace gr::gpudsp {

namespace {

/// Below this many points a launch takes as long as it would for fewer.
constexpr std::size_t smallest_batch_points = std::size_t{1} << 18;

void check_fft(cufftResult status, const char* doing)
{
    if (status != CUFFT_SUCCESS)
        throw std::runtime_error(
            text("gpudsp: cuFFT failed while ", doing, ": ",
                 status == CUFFT_ALLOC_FAILED ? "out of memory" : text("error ", int{status})));
}

std::shared_ptr<cufftHandle> make_handle()
{
    cufftHandle handle{};
    check_fft(cufftCreate(&handle), "creating a plan");
    return {new cufftHandle(handle), [](const cufftHandle* owned) {
                if (cufftDestroy(*owned) != CUFFT_SUCCESS)
                    std::fprintf(stderr, "gpudsp: cuFFT failed while freeing a plan\n");
                delete owned;
            }};
}

} // namespace

cuda_fft::cuda_fft(cuda_device& gpu, fft_kind kind, std::size_t size, std::size_t most_rows)
    : d_kind(kind), d_in_row_bytes(size * sizeof(float2)), d_out_row_bytes(d_in_row_bytes)
{
    cufftType type = CUFFT_C2C;
    if (kind == fft_kind::real_forward || kind == fft_kind::real_inverse) {
        type = kind == fft_kind::real_forward ? CUFFT_R2C : CUFFT_C2R;
        d_in_row_bytes = size * sizeof(float);
        d_out_row_bytes = (size / 2 + 1) * sizeof(float2);
        if (kind == fft_kind::real_inverse)
            std::swap(d_in_row_bytes, d_out_row_bytes);
    }
    // Real rows of odd length keep cuFFT's 8-byte alignment only in pairs.
    const std::size_t multiple = type != CUFFT_C2C && size % 2 == 1 ? 2 : 1;
    std::size_t workspace = 0;
    for (std::size_t rows = most_rows;;) {
        plan made{rows, make_handle()};
        std::size_t bytes = 0;
        check_fft(cufftSetAutoAllocation(*made.handle, 0), "creating a plan");
        check_fft(cufftMakePlan1d(*made.handle, static_cast<int>(size), type,
                                  static_cast<int>(rows), &bytes),
                  text("planning ", rows, " x ", size, " points").c_str());
        check_fft(cufftSetStream(*made.handle, gpu.stream()), "choosing a stream");
        workspace = std::max(workspace, bytes);
        d_plans.push_back(made);
        if (rows <= multiple || rows * size <= smallest_batch_points)
            break;
        rows = std::max(multiple, next_power_of_two(rows) / 4);
    }
    d_workspace = gpu.allocate<char>(std::max<std::size_t>(workspace, 1));
    for (const plan& made : d_plans)
        check_fft(cufftSetWorkArea(*made.handle, d_workspace.data()), "giving a plan its memory");
    // cuFFT uploads a plan's tables on the default stream, for which our streams do not wait.
    check(cudaStreamSynchronize(cudaStreamLegacy), "planning a transform");
}

void cuda_fft::run(void* in, void* out, std::size_t rows) const
{
    const plan& largest = d_plans.front();
    const plan& smallest = d_plans.back();
    if (round_up(rows, smallest.rows) >= largest.rows) {
        execute(largest, in, out);
        return;
    }
    std::size_t done = 0;
    rows = round_up(rows, smallest.rows);
    for (const plan& candidate : d_plans)
        for (; done + candidate.rows <= rows; done += candidate.rows)
            execute(candidate, static_cast<char*>(in) + done * d_in_row_bytes,
                    static_cast<char*>(out) + done * d_out_row_bytes);
}

void cuda_fft::execute(const plan& chosen, void* in, void* out) const
{
    const cufftHandle handle = *chosen.handle;
    auto* complex_in = static_cast<cufftComplex*>(in);
    auto* complex_out = static_cast<cufftComplex*>(out);
    if (d_kind == fft_kind::real_forward)
        check_fft(cufftExecR2C(handle, static_cast<float*>(in), complex_out), "transforming");
    else if (d_kind == fft_kind::real_inverse)
        check_fft(cufftExecC2R(handle, complex_in, static_cast<float*>(out)), "transforming");
    else
        check_fft(cufftExecC2C(handle, complex_in, complex_out,
                               d_kind == fft_kind::forward ? CUFFT_FORWARD : CUFFT_INVERSE),
                  "transforming");
}

} // namespace gr::gpudsp
