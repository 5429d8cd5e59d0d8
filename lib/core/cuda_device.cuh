// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>

#include "core/numbers.h"
#include "core/staged_copier.h"

#include <cuda_runtime.h>

#include <array>
#include <optional>

namespace gr::gpudsp {

/// Throws std::runtime_error, naming what was being done, unless `status` is success.
void check(cudaError_t status, const char* doing);

/// For destructors, which cannot throw. CUDA may have shut down before static objects do.
void report(cudaError_t status, const char* doing);

struct launch_shape {
    dim3 grid;
    dim3 block;
    std::size_t shared_bytes = 0;
};

class cuda_device final : public device
{
public:
    explicit cuda_device(int index);

    cudaStream_t stream(stream_id which = stream_id::compute) const
    {
        return d_streams[static_cast<std::size_t>(which)].get();
    }

    int multiprocessors() const { return d_multiprocessors; }

    /// The most shared memory that a block may ask for: 64 KiB on sm_75, 227 KiB on sm_90.
    std::size_t shared_limit() const { return d_shared_limit; }

    /// Lets `kernel` have `shared_bytes` of dynamic shared memory, and returns how many of its
    /// blocks the whole GPU holds at once. Needed before a launch with more than 48 KiB.
    template <class... Parameters>
    int prepare(void (*kernel)(Parameters...), int threads, std::size_t shared_bytes)
    {
        // The setting belongs to the kernel, which engines of other sizes share.
        cudaFuncAttributes attributes{};
        check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(d_shared_limit - attributes.sharedSizeBytes)),
              "reserving shared memory");
        int blocks = 0;
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes),
              "sizing a kernel's grid");
        return blocks * d_multiprocessors;
    }

    /// Queues `kernel` on the compute stream.
    template <class... Parameters, class... Arguments>
    void launch(void (*kernel)(Parameters...), const launch_shape& shape, Arguments... arguments)
    {
        cudaLaunchConfig_t config{};
        config.gridDim = shape.grid;
        config.blockDim = shape.block;
        config.dynamicSmemBytes = shape.shared_bytes;
        config.stream = stream();
        check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
    }

    std::string name() const override { return "cuda:" + std::to_string(d_index); }
    bool is_gpu() const override { return true; }
    std::size_t free_memory() const override;
    void activate() override;
    void copy(void* to, const void* from, std::size_t bytes, stream_id in) override;
    void zero(void* data, std::size_t bytes, stream_id in) override;
    std::unique_ptr<event> make_event() override;
    std::uintptr_t stream_handle(stream_id which) const override;
    void synchronize() override;

private:
    std::shared_ptr<void> allocate_bytes(std::size_t bytes) override;
    std::shared_ptr<void> allocate_host_bytes(std::size_t bytes) override;

    int d_index;
    int d_multiprocessors = 0;
    std::size_t d_shared_limit = 0;
    std::array<std::shared_ptr<CUstream_st>, 3> d_streams;
    std::optional<staged_copier> d_staging; ///< Made for the first long copy of pageable memory.
};

/// Blocks of `threads` that give each of `count` items a thread.
inline unsigned blocks_for(std::size_t count, std::size_t threads)
{
    return static_cast<unsigned>(ceil_div(count, threads));
}

/// The block's dynamic shared memory.
template <class T>
__device__ __forceinline__ T* dynamic_shared()
{
#ifdef __CUDACC__
    extern __shared__ float4 shared_memory[];
    return reinterpret_cast<T*>(shared_memory);
#else
    return static_cast<T*>(cuda_emulator::dynamic_shared_memory());
#endif
}

} // namespace gr::gpudsp
