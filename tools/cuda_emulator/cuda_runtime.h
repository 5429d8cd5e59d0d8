// SPDX-License-Identifier: GPL-3.0-or-later
// The part of the CUDA runtime that gr-gpudsp calls, on host memory. All work is done at once.
#pragma once

#include "device_functions.h"
#include "guarded_memory.h"

#include <cstdlib>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#define CUDART_VERSION 12000

enum cudaError_t {
    cudaSuccess,
    cudaErrorNotReady,
    cudaErrorCudartUnloading,
    cudaErrorInsufficientDriver,
    cudaErrorInvalidConfiguration,
    cudaErrorMemoryAllocation,
    cudaErrorLaunchFailure
};
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount, cudaDevAttrMaxSharedMemoryPerBlockOptin };
enum {
    cudaEventDisableTiming,
    cudaStreamNonBlocking,
    cudaMemcpyDefault,
    cudaStreamCaptureModeThreadLocal,
    cudaHostRegisterPortable,
    cudaFuncAttributeMaxDynamicSharedMemorySize
};

struct CUstream_st {
};
struct CUevent_st {
    int polls_left = 0;
};
struct CUgraph_st {
    std::vector<std::function<cudaError_t()>> steps;
};
using CUgraphExec_st = CUgraph_st;
using cudaGraph_t = CUgraph_st*;
using cudaGraphExec_t = CUgraph_st*;
using cudaStream_t = CUstream_st*;
using cudaEvent_t = CUevent_st*;
constexpr CUstream_st* cudaStreamLegacy = nullptr;

constexpr std::size_t emulated_memory = std::size_t{4} << 30;

struct cudaDeviceProp {
    const char* name = "CUDA emulator";
    int major = 9, minor = 0;
    std::size_t totalGlobalMem = emulated_memory;
};
struct cudaFuncAttributes {
    std::size_t sharedSizeBytes = 0;
};
struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    std::size_t dynamicSmemBytes;
    cudaStream_t stream;
};

namespace cuda_emulator {

inline cudaError_t status()
{
    return current_fault() == fault::lost ? cudaErrorLaunchFailure : cudaSuccess;
}

inline thread_local cudaGraph_t recording = nullptr;

/// Does a stream's work now, or adds it to the graph that this thread is recording.
inline cudaError_t queue(const std::function<cudaError_t()>& work)
{
    if (status() != cudaSuccess)
        return status();
    if (recording == nullptr)
        return work();
    recording->steps.push_back(work);
    return cudaSuccess;
}

} // namespace cuda_emulator

#define EMULATED_NOTHING(name)                                                                     \
    template <class... Arguments>                                                                  \
    cudaError_t name(Arguments...)                                                                 \
    {                                                                                              \
        return cuda_emulator::status();                                                            \
    }
EMULATED_NOTHING(cudaGetLastError)
EMULATED_NOTHING(cudaGetDevice)
EMULATED_NOTHING(cudaSetDevice)
EMULATED_NOTHING(cudaGetDeviceProperties)
EMULATED_NOTHING(cudaFuncGetAttributes)
EMULATED_NOTHING(cudaFuncSetAttribute)
EMULATED_NOTHING(cudaStreamQuery)
EMULATED_NOTHING(cudaStreamWaitEvent)
EMULATED_NOTHING(cudaStreamSynchronize)
EMULATED_NOTHING(cudaHostRegister)
EMULATED_NOTHING(cudaHostUnregister)
#undef EMULATED_NOTHING

inline const char* cudaGetErrorString(cudaError_t status)
{
    if (status == cudaErrorLaunchFailure)
        return "unspecified launch failure";
    return status == cudaErrorMemoryAllocation ? "out of memory" : "invalid configuration";
}

inline cudaError_t cudaGetDeviceCount(int* count)
{
    *count = 1;
    return cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int)
{
    *value = which == cudaDevAttrMultiProcessorCount ? 4 : int(cuda_emulator::shared_limit());
    return cudaSuccess;
}

inline cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total)
{
    *free = *total = emulated_memory;
    return cudaSuccess;
}

inline cudaError_t cudaMalloc(void** memory, std::size_t bytes)
{
    if (bytes > emulated_memory || cuda_emulator::current_fault() != cuda_emulator::fault::none)
        return cudaErrorMemoryAllocation;
    *memory = cuda_emulator::allocate_guarded(bytes);
    return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

inline cudaError_t cudaFree(void* memory)
{
    cuda_emulator::free_guarded(memory);
    return cuda_emulator::status();
}

inline cudaError_t cudaMallocHost(void** memory, std::size_t bytes)
{
    return cudaMalloc(memory, bytes);
}

inline cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int, cudaStream_t)
{
    return cuda_emulator::queue([=] {
        std::memcpy(to, from, bytes);
        return cudaSuccess;
    });
}

inline cudaError_t cudaMemsetAsync(void* data, int value, std::size_t bytes, cudaStream_t)
{
    return cuda_emulator::queue([=] {
        std::memset(data, value, bytes);
        return cudaSuccess;
    });
}

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int)
{
    *stream = new CUstream_st;
    return cudaSuccess;
}

inline cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    delete stream;
    return cudaSuccess;
}

inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int)
{
    *event = new CUevent_st;
    return cudaSuccess;
}

inline cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    delete event;
    return cudaSuccess;
}

/// An event answers "not yet" a few times, so that the code that waits for a GPU runs too.
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t)
{
    event->polls_left = 5;
    return cudaSuccess;
}

inline cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return event->polls_left-- > 0 ? cudaErrorNotReady : cuda_emulator::status();
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel, int,
                                                          std::size_t shared_bytes)
{
    *blocks = shared_bytes <= cuda_emulator::shared_limit() ? 2 : 0;
    return cudaSuccess;
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments)
{
    return cuda_emulator::queue([=, shape = *config] {
        return cuda_emulator::run_grid(shape.gridDim, shape.blockDim, shape.dynamicSmemBytes,
                                       [&] { kernel(arguments...); })
                   ? cudaSuccess
                   : cudaErrorInvalidConfiguration;
    });
}

inline cudaError_t cudaStreamBeginCapture(cudaStream_t, int)
{
    cuda_emulator::recording = new CUgraph_st;
    return cudaSuccess;
}

inline cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph)
{
    *graph = std::exchange(cuda_emulator::recording, nullptr);
    return cudaSuccess;
}

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph, int)
{
    *ready = new CUgraph_st(*graph);
    return cudaSuccess;
}

inline cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t)
{
    for (const auto& step : graph->steps)
        if (const cudaError_t status = step(); status != cudaSuccess)
            return status;
    return cudaSuccess;
}

inline cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    delete graph;
    return cudaSuccess;
}

inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return cudaGraphDestroy(graph); }
