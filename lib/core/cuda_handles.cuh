// SPDX-License-Identifier: GPL-3.0-or-later
// Owners of CUDA's streams and events, on the current GPU.
#pragma once

#include "core/cuda_device.cuh"

namespace gr::gpudsp {

inline std::shared_ptr<CUstream_st> make_cuda_stream()
{
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    return {stream,
            [](cudaStream_t owned) { report(cudaStreamDestroy(owned), "freeing a stream"); }};
}

inline std::shared_ptr<CUevent_st> make_cuda_event()
{
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    return {event, [](cudaEvent_t owned) { report(cudaEventDestroy(owned), "freeing an event"); }};
}

} // namespace gr::gpudsp
