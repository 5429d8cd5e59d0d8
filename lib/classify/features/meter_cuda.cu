// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/features/features.h"
#include "classify/features/meter.h"
#include "dsp/block_fft.cuh"
#include "dsp/warp.cuh"

namespace gr::gpudsp::classify {

namespace {

#ifdef __CUDACC__
constexpr int threads = 512;
#else
constexpr int threads = 32; // The emulator's time goes with the threads at each barrier.
#endif
constexpr int warps = threads / warp_size;
constexpr int most_terms = 10;
constexpr std::size_t most_signals = 256, most_bytes = 512 * mebibyte;

struct shared_room {
    float sums[most_terms][warps];
    float values[warps];
    int places[warps];
    unsigned counts[most_histogram_bins];
};

/// One pass of a Stockham FFT through device memory. The earlier passes' radices multiply to
/// `done`.
template <int Radix>
__device__ void fft_pass(const float2* in, float2* out, int size, int done)
{
    const int stride = size / Radix;
    for (int j = threadIdx.x; j < stride; j += threads) {
        float2 values[Radix], bins[Radix];
#pragma unroll
        for (int r = 0; r < Radix; ++r)
            values[r] = in[j + r * stride];
        const int k = j & (done - 1);
        twiddles(k, done * Radix).apply(values);
        if constexpr (Radix % 2 == 0) {
            register_fft::forward<Radix>(values, bins);
        } else {
            float2 roots[Radix];
#pragma unroll
            for (int r = 0; r < Radix; ++r)
                roots[r] = root_of_unity(r, Radix);
#pragma unroll
            for (int r = 0; r < Radix; ++r) {
                bins[r] = values[0];
#pragma unroll
                for (int n = 1; n < Radix; ++n) {
                    const float2 term = times(values[n], roots[r * n % Radix]);
                    bins[r] = {bins[r].x + term.x, bins[r].y + term.y};
                }
            }
        }
#pragma unroll
        for (int r = 0; r < Radix; ++r)
            out[(j - k) * Radix + k + r * done] = bins[r];
    }
    __syncthreads();
}

/// A call that writes waits for all threads first, since some may still be reading there.
struct whole_block {
    __device__ static void require(bool holds)
    {
        if (!holds)
            __trap();
    }

    template <class Work>
    __device__ static void each(int count, Work work)
    {
        __syncthreads();
        for (int i = threadIdx.x; i < count; i += threads)
            work(i);
        __syncthreads();
    }

    template <class Work>
    __device__ static void runs(int count, Work work)
    {
        const int length = ceil_div(count, threads), begin = static_cast<int>(threadIdx.x) * length;
        __syncthreads();
        if (begin < count)
            work(begin, std::min(begin + length, count));
        __syncthreads();
    }

    template <class Term>
    __device__ static auto sum(int count, Term term)
    {
        auto total = team_total(threadIdx.x, threads, count, term);
        constexpr int width = std::extent_v<decltype(total.of)>;
        static_assert(width <= most_terms);
        shared_room& room = *dynamic_shared<shared_room>();
        __syncthreads();
        for (int k = 0; k < width && threadIdx.x % warp_size == 0; ++k)
            room.sums[k][threadIdx.x / warp_size] = total.of[k];
        __syncthreads();
        for (int k = 0; k < width; ++k) {
            total.of[k] = 0;
            for (const float part : room.sums[k])
                total.of[k] += part;
        }
        return total;
    }

    /// A thread takes a short row, and a warp a long one.
    template <class Term, class Keep>
    __device__ static void tabulate(int rows, int count, Term term, Keep keep)
    {
        const int team = count < warp_size ? 1 : warp_size, member = threadIdx.x % team;
        __syncthreads();
        for (int row = threadIdx.x / team; row < rows; row += threads / team) {
            const auto total = team_total(member, team, count, [=](int i) { return term(row, i); });
            if (member == 0)
                keep(row, total);
        }
        __syncthreads();
    }

    template <class Allowed>
    __device__ static int highest(real_view values, float floor, Allowed allowed)
    {
        int best = -1;
        const auto offer = [&](float value, int place) {
            if (value > floor || (value == floor && place >= 0 && place < best)) {
                floor = value;
                best = place;
            }
        };
        for (int i = threadIdx.x; i < values.size; i += threads)
            if (values[i] > floor && allowed(i))
                offer(values[i], i);
        for (int apart = warp_size / 2; apart > 0; apart /= 2) {
            const float value = __shfl_xor_sync(whole_warp, floor, apart);
            offer(value, __shfl_xor_sync(whole_warp, best, apart));
        }
        shared_room& room = *dynamic_shared<shared_room>();
        __syncthreads();
        if (threadIdx.x % warp_size == 0) {
            room.values[threadIdx.x / warp_size] = floor;
            room.places[threadIdx.x / warp_size] = best;
        }
        __syncthreads();
        for (int warp = 0; warp < warps; ++warp)
            offer(room.values[warp], room.places[warp]);
        return best;
    }

    template <class Bin>
    __device__ static void histogram(int count, Bin bin_of, real_view counts)
    {
        unsigned* whole = dynamic_shared<shared_room>()->counts;
        each(counts.size, [=](int i) { whole[i] = 0; });
        each(count, [=](int i) { atomicAdd(whole + bin_of(i), 1U); });
        each(counts.size, [=](int i) { counts[i] = static_cast<float>(whole[i]); });
    }

    GPUDSP_SHARED_STEP static void rotate(complex_view x, double frequency)
    {
        each(x.size, [=](int i) { x[i] = product(x[i], phasor(frequency * i)); });
    }

    /// The size is a power of two, times 1, 3, 5 or 7. That factor's pass is the last.
    GPUDSP_SHARED_STEP static void transform(complex_view in, complex_view out)
    {
        auto *from = reinterpret_cast<float2*>(in.data), *to = reinterpret_cast<float2*>(out.data);
        __syncthreads();
        for (int done = 1, radix = 1; done < in.size; done *= radix) {
            const int rest = in.size / done;
            radix = rest % 8 == 0 ? 8 : rest % 4 == 0 ? 4 : rest % 2 == 0 ? 2 : rest;
            if (radix == 8)
                fft_pass<8>(from, to, in.size, done);
            else if (radix == 4)
                fft_pass<4>(from, to, in.size, done);
            else if (radix == 2)
                fft_pass<2>(from, to, in.size, done);
            else if (radix == 3)
                fft_pass<3>(from, to, in.size, done);
            else if (radix == 5)
                fft_pass<5>(from, to, in.size, done);
            else
                fft_pass<7>(from, to, in.size, done);
            float2* const written = to;
            to = from;
            from = written;
        }
        if (from == reinterpret_cast<float2*>(in.data))
            each(in.size, [=](int i) { out[i] = in[i]; });
    }

private:
    /// Of every `team`th term from `first` on, and then over the warp unless `team` is 1.
    template <class Term>
    __device__ static auto team_total(int first, int team, int count, Term term)
    {
        decltype(term(0)) total{};
        for (int i = first; i < count; i += team) {
            const auto one = term(i);
#pragma unroll
            for (std::size_t k = 0; k < std::extent_v<decltype(total.of)>; ++k)
                total.of[k] += one.of[k];
        }
        if (team > 1)
#pragma unroll
            for (float& value : total.of)
                value = warp_sum(value);
        return total;
    }
};

struct signal_job {
    signal_view signal;
    view<char> memory;
};

/// A block takes one signal from its samples to its labels' odds. Its arrays lie in the L2 cache or
/// beyond, and one multiprocessor's link to that bounds it.
__global__ void __launch_bounds__(threads, 1)
    measure_signals(const signal_job* jobs, const model_view* model, measurement* results)
{
    workspace<whole_block> work(jobs[blockIdx.x].memory);
    measure(work, jobs[blockIdx.x].signal, *model, results[blockIdx.x]);
}

class cuda_meter final : public meter
{
public:
    cuda_meter(cuda_device& gpu, const model& trained)
        : d_gpu(gpu), d_numbers(gpu.upload(trained.numbers)),
          d_model(gpu.upload(std::vector{trained.view_at(d_numbers.data())})),
          d_memory(gpu.allocate<char>(
              std::clamp(gpu.free_memory() / 16, workspace_bytes(2 * most_isolated), most_bytes))),
          d_samples(gpu.allocate<kernel_complex>(d_memory.size() / workspace_bytes_a_sample)),
          d_host_samples(gpu.allocate_host<kernel_complex>(d_samples.size())),
          d_jobs(gpu.allocate<signal_job>(most_signals)),
          d_host_jobs(gpu.allocate_host<signal_job>(most_signals)),
          d_results(gpu.allocate<measurement>(most_signals)),
          d_host_results(gpu.allocate_host<measurement>(most_signals))
    {
    }

    std::size_t batch() const override { return most_signals; }

    std::vector<measurement> measure(const std::vector<candidate>& found) override
    {
        std::vector<measurement> all;
        d_gpu.activate();
        while (all.size() < found.size()) {
            const std::size_t count = upload(found, all.size());
            d_gpu.launch(measure_signals,
                         {static_cast<unsigned>(count), threads, sizeof(shared_room)},
                         d_jobs.data(), d_model.data(), d_results.data());
            d_gpu.copy(d_host_results.data(), d_results.data(), count * sizeof(measurement),
                       stream_id::compute);
            d_gpu.synchronize();
            all.insert(all.end(), d_host_results.data(), d_host_results.data() + count);
        }
        return all;
    }

private:
    /// Returns how many candidates, from `first` on, had room.
    std::size_t upload(const std::vector<candidate>& found, std::size_t first)
    {
        std::size_t count = 0, samples = 0, bytes = 0;
        for (; first + count < found.size() && count < most_signals; ++count) {
            const candidate& next = found[first + count];
            const std::size_t size = samples_in(next.signal),
                              needed = round_up<std::size_t>(workspace_bytes(size), 128);
            if (bytes + needed > d_memory.size())
                break;
            copy_samples(next.signal, d_host_samples.data() + samples);
            d_host_jobs.data()[count] = {view_of(next, d_samples.data() + samples),
                                         {d_memory.data() + bytes, static_cast<int>(needed)}};
            samples += size;
            bytes += needed;
        }
        if (count == 0)
            throw std::logic_error("gpudsp: an isolated signal is too long to measure");
        d_gpu.copy(d_samples.data(), d_host_samples.data(), samples * sizeof(kernel_complex),
                   stream_id::compute);
        d_gpu.copy(d_jobs.data(), d_host_jobs.data(), count * sizeof(signal_job),
                   stream_id::compute);
        return count;
    }

    cuda_device& d_gpu;
    buffer<float> d_numbers;
    buffer<model_view> d_model;
    buffer<char> d_memory;
    buffer<kernel_complex> d_samples, d_host_samples;
    buffer<signal_job> d_jobs, d_host_jobs;
    buffer<measurement> d_results, d_host_results;
};

} // namespace

std::unique_ptr<meter> meter::make(cuda_device& gpu, const model& trained)
{
    return std::make_unique<cuda_meter>(gpu, trained);
}

} // namespace gr::gpudsp::classify
