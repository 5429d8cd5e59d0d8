// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/features/workspace.h"
#include "dsp/block_fft.cuh"
#include "dsp/warp.cuh"

namespace gr::gpudsp::classify {

#ifdef __CUDACC__
constexpr int group_threads = 512;
#else
constexpr int group_threads = 32; // The emulator's time goes with the threads at each barrier.
#endif
constexpr int group_warps = group_threads / warp_size;
constexpr int most_terms = 10;

struct shared_room {
    float sums[most_terms][group_warps];
    float values[group_warps];
    int places[group_warps];
    unsigned counts[most_histogram_bins];
};

/// One pass of a Stockham FFT through device memory. The earlier passes' radices multiply to
/// `done`. The thread does every `step`th butterfly from `first` on.
template <int Radix>
__device__ void fft_pass(const float2* in, float2* out, int size, int done, int first, int step)
{
    const int stride = size / Radix;
    for (int j = first; j < stride; j += step) {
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
}

/// `size` is a power of two, times 1, 3, 5 or 7. That factor's pass is the last.
GPUDSP_INLINE int radix_after(int done, int size)
{
    const int rest = size / done;
    return rest % 8 == 0 ? 8 : rest % 4 == 0 ? 4 : rest % 2 == 0 ? 2 : rest;
}

__device__ inline void next_fft_pass(const kernel_complex* from, kernel_complex* to, int size,
                                     int done, int first, int step)
{
    const auto* in = reinterpret_cast<const float2*>(from);
    auto* out = reinterpret_cast<float2*>(to);
    switch (radix_after(done, size)) {
    case 8:
        return fft_pass<8>(in, out, size, done, first, step);
    case 4:
        return fft_pass<4>(in, out, size, done, first, step);
    case 2:
        return fft_pass<2>(in, out, size, done, first, step);
    case 3:
        return fft_pass<3>(in, out, size, done, first, step);
    case 5:
        return fft_pass<5>(in, out, size, done, first, step);
    default:
        return fft_pass<7>(in, out, size, done, first, step);
    }
}

/// The GPU's group. A call that writes waits for all threads first, since some may still be reading
/// there.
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
        for (int i = threadIdx.x; i < count; i += group_threads)
            work(i);
        __syncthreads();
    }

    template <class Work>
    __device__ static void runs(int count, Work work)
    {
        const int length = ceil_div(count, group_threads),
                  begin = static_cast<int>(threadIdx.x) * length;
        __syncthreads();
        if (begin < count)
            work(begin, std::min(begin + length, count));
        __syncthreads();
    }

    template <class Term>
    __device__ static auto sum(int count, Term term)
    {
        auto total = team_total(threadIdx.x, group_threads, count, term);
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
        for (int row = threadIdx.x / team; row < rows; row += group_threads / team) {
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
        for (int i = threadIdx.x; i < values.size; i += group_threads)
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
        for (int warp = 0; warp < group_warps; ++warp)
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

    GPUDSP_SHARED_STEP static void transform(complex_view in, complex_view out)
    {
        kernel_complex *from = in.data, *to = out.data;
        __syncthreads();
        for (int done = 1; done < in.size; done *= radix_after(done, in.size)) {
            next_fft_pass(from, to, in.size, done, threadIdx.x, group_threads);
            __syncthreads();
            kernel_complex* const written = to;
            to = from;
            from = written;
        }
        if (from == in.data)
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

} // namespace gr::gpudsp::classify
