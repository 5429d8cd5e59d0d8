// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/fit/packet_fit.h"
#include "core/cuda_handles.cuh"
#include "dsp/warp.cuh"

namespace gr::gpudsp {

namespace {

#ifdef __CUDACC__
constexpr int fit_threads = 512;
#else
constexpr int fit_threads = 64; // The emulator's time goes with the threads at each barrier.
#endif
constexpr std::size_t most_scratch = 256 * mebibyte;

/// Half a warp owns 32 lags of a chunk. A thread takes every fourth term of every fourth lag, so
/// that it needs one new value of `a` for 8 products, and its neighbours load the adjacent ones.
__device__ __attribute__((noinline)) void correlate_tiles(const kernel_complex* a,
                                                          const kernel_complex* b, chunking chunks,
                                                          int lags, kernel_complex* out)
{
    constexpr int stride = 4, own = lag_tile / stride, team = stride * stride;
    const int tiles = lags / lag_tile, count = chunks.count * tiles;
    const int first_term = threadIdx.x % stride, first_lag = threadIdx.x % team / stride;
    for (int base = 0; base < count; base += fit_threads / team) {
        const int task = base + threadIdx.x / team;
        const int chunk = task / tiles, lag = task % tiles * lag_tile + first_lag;
        kernel_complex sums[own] = {};
        if (task < count) {
            const int end = chunks.begin(chunk + 1);
            int n = chunks.begin(chunk) + first_term;
            kernel_complex window[own];
#pragma unroll
            for (int j = 0; j + 1 < own; ++j)
                window[j] = a[n + lag + j * stride];
            const auto add_terms = [&](bool are_all_within) {
#pragma unroll
                for (int i = 0; i < own; ++i) {
                    const bool within = are_all_within || n + i * stride < end;
                    const kernel_complex none{0, 0};
                    const kernel_complex weight = within ? b[n + i * stride] : none;
                    window[(i + own - 1) % own] =
                        within ? a[n + lag + (i + own - 1) * stride] : none;
#pragma unroll
                    for (int j = 0; j < own; ++j) {
                        const kernel_complex value = window[(i + j) % own];
                        sums[j].x = sums[j].x + value.x * weight.x + value.y * weight.y;
                        sums[j].y = sums[j].y + value.y * weight.x - value.x * weight.y;
                    }
                }
            };
            for (; n + (own - 1) * stride < end; n += own * stride)
                add_terms(true);
            if (n < end)
                add_terms(false);
        }
        if (base + static_cast<int>(threadIdx.x) / 32 * (32 / team) >= count)
            break;
#pragma unroll
        for (int j = 0; j < own; ++j) {
            sums[j] = {team_sum(sums[j].x, stride), team_sum(sums[j].y, stride)};
            if (task < count && j % stride == first_term)
                out[chunk * lags + lag + j * stride] = sums[j];
        }
    }
}

/// A thread to a lag, for a filter of few taps.
__device__ __attribute__((noinline)) void filter_points(const kernel_complex* a,
                                                        const kernel_complex* b, int taps, int lags,
                                                        kernel_complex* out)
{
    constexpr int own = 4;
    for (int first = threadIdx.x; first < lags; first += own * fit_threads) {
        kernel_complex sums[own] = {};
#pragma unroll 4
        for (int n = 0; n < taps; ++n)
#pragma unroll
            for (int j = 0; j < own; ++j)
                if (const int lag = first + j * fit_threads; lag < lags)
                    sums[j] = plus(sums[j], conjugate_product(a[n + lag], b[n]));
#pragma unroll
        for (int j = 0; j < own; ++j)
            if (const int lag = first + j * fit_threads; lag < lags)
                out[lag] = sums[j];
    }
}

/// A call that writes waits for all threads first, since some may still be reading there.
struct whole_block {
    template <class Work>
    __device__ static void each(int count, Work work)
    {
        __syncthreads();
        for (int i = threadIdx.x; i < count; i += fit_threads)
            work(i);
        __syncthreads();
    }

    template <class Work>
    __device__ static void once(Work work)
    {
        __syncthreads();
        if (threadIdx.x == 0)
            work();
        __syncthreads();
    }

    /// Each warp adds up all terms for itself.
    template <class Term>
    __device__ static auto sum(int count, Term term)
    {
        using result = decltype(term(0));
        result total{};
        for (int i = threadIdx.x % 32; i < count; i += 32) {
            const result one = term(i);
#pragma unroll
            for (std::size_t k = 0; k < std::extent_v<decltype(result::of)>; ++k)
                total.of[k] += one.of[k];
        }
#pragma unroll
        for (float& value : total.of)
            value = warp_sum(value);
        return total;
    }

    template <class TermOf, class Keep>
    __device__ static void tabulate(int rows, int count, TermOf term_of, Keep keep)
    {
        __syncthreads();
        for (int row = threadIdx.x / 32; row < rows; row += fit_threads / 32) {
            const auto term = term_of(row);
            double total = 0;
#pragma unroll 2
            for (int i = threadIdx.x % 32; i < count; i += 32)
                total += term(i);
            total = warp_sum(total);
            if (threadIdx.x % 32 == 0)
                keep(row, total);
        }
        __syncthreads();
    }

    template <class Term, int Count>
    __device__ static void sums(const chunking& chunks, Term term, terms<float, Count>* out)
    {
        __syncthreads();
        const int team = chunks.count > fit_threads / 16 ? 8 : 16;
        const int member = threadIdx.x % team, in_warp = threadIdx.x % 32 / team;
        for (int k = threadIdx.x / team; k - in_warp < chunks.count; k += fit_threads / team) {
            terms<float, Count> total{};
            const int end = k < chunks.count ? chunks.begin(k + 1) : chunks.first;
#pragma unroll 4
            for (int n = chunks.begin(k) + member; n < end; n += team) {
                const terms<float, Count> one = term(n);
                for (int i = 0; i < Count; ++i)
                    total.of[i] += one.of[i];
            }
            for (float& value : total.of)
                value = team_sum(value, team);
            if (member == 0 && k < chunks.count)
                out[k] = total;
        }
        __syncthreads();
    }

    __device__ static void correlate(const kernel_complex* a, const kernel_complex* b,
                                     const chunking& chunks, int lags, kernel_complex* out)
    {
        __syncthreads();
        if (chunks.count == 1)
            filter_points(a + chunks.first, b + chunks.first, chunks.length, lags, out);
        else
            correlate_tiles(a, b, chunks, lags, out);
        __syncthreads();
    }
};

/// A block takes one packet at a time through the whole fit. One multiprocessor's arithmetic bounds
/// the correlations, and latency the rest.
__global__ void __launch_bounds__(fit_threads, 1) fit_packets(fit_job job, kernel_complex* scratch)
{
    fit_room& room = *dynamic_shared<fit_room>();
    for (std::uint32_t index = blockIdx.x; index < *job.count; index += gridDim.x)
        packet_fit<whole_block>::run(job, index, room,
                                     scratch + blockIdx.x * job.plan.scratch_size());
}

class cuda_fit final : public fit_kernels
{
public:
    cuda_fit(cuda_device& gpu, const fit_plan& plan) : d_gpu(gpu)
    {
        gpu.prepare(fit_packets, fit_threads, sizeof(fit_room));
        const std::size_t bytes = std::min(most_scratch, gpu.free_memory() / 16);
        d_blocks = std::max(
            sides, std::min<std::size_t>(bytes / (plan.scratch_size() * sizeof(kernel_complex)),
                                         gpu.multiprocessors()));
        d_scratch = gpu.allocate<kernel_complex>(d_blocks * plan.scratch_size());
    }

    void run(const fit_job& job) override
    {
        for (const side_stream& side : d_sides) // Their fits use the same scratch memory.
            side.precede(d_gpu.stream());
        launch(job, 0, d_blocks, d_gpu.stream());
    }

    void run_aside(const fit_job& job) override
    {
        const std::size_t turn = d_turn++ % sides, blocks = d_blocks / sides;
        const side_stream& side = d_sides[turn];
        side.mark(d_gpu.stream());
        side.precede(side.stream.get());
        launch(job, turn * blocks, blocks, side.stream.get());
        side.mark(side.stream.get());
        side.precede(d_gpu.stream(stream_id::download));
    }

private:
    static constexpr std::size_t sides = 3;

    struct side_stream {
        std::shared_ptr<CUstream_st> stream = make_cuda_stream();
        std::shared_ptr<CUevent_st> event = make_cuda_event();

        void mark(cudaStream_t in) const
        {
            check(cudaEventRecord(event.get(), in), "recording an event");
        }

        /// Makes `waiting` wait for the last mark.
        void precede(cudaStream_t waiting) const
        {
            check(cudaStreamWaitEvent(waiting, event.get(), 0), "ordering streams");
        }
    };

    void launch(const fit_job& job, std::size_t first_block, std::size_t blocks, cudaStream_t in)
    {
        cudaLaunchConfig_t config{};
        config.gridDim = static_cast<unsigned>(blocks);
        config.blockDim = fit_threads;
        config.dynamicSmemBytes = sizeof(fit_room);
        config.stream = in;
        check(cudaLaunchKernelEx(&config, fit_packets, job,
                                 d_scratch.data() + first_block * job.plan.scratch_size()),
              "fitting packets");
    }

    cuda_device& d_gpu;
    std::size_t d_blocks = 0;
    std::array<side_stream, sides> d_sides;
    std::size_t d_turn = 0;
    buffer<kernel_complex> d_scratch;
};

} // namespace

std::unique_ptr<fit_kernels> fit_kernels::make(cuda_device& gpu, const fit_plan& plan)
{
    return std::make_unique<cuda_fit>(gpu, plan);
}

} // namespace gr::gpudsp
