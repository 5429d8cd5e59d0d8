// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cuda_device.cuh"
#include "spectrum/bin_statistics.h"

namespace gr::gpudsp {

/// The sums of the rows in progress, in a ring, so that the open row stays where it is from one
/// step to the next. A row is all zeros until frames are added to it.
struct row_sums {
    /// After a row's planes come these counters, one for each lane of a warp, so that a signal
    /// that clips throughout does not queue at one address.
    static constexpr int clip_counters = 32;

    double* data;
    int bins, planes, ring_rows, first;

    GPUDSP_INLINE std::size_t row_size() const
    {
        return static_cast<std::size_t>(planes) * bins + clip_counters;
    }

    GPUDSP_INLINE double* of_row(int row) const
    {
        return data + (first + row) % ring_rows * row_size();
    }

    __device__ void count_clipped(int row, unsigned count) const
    {
        if (count > 0)
            atomicAdd(of_row(row) + planes * bins + threadIdx.x % clip_counters,
                      static_cast<double>(count));
    }

    /// Reads and clears the row's count.
    __device__ std::uint64_t take_clipped(int row) const
    {
        double* counters = of_row(row) + planes * bins;
        double total = 0;
        for (int i = 0; i < clip_counters; ++i)
            total += counters[i];
        for (int i = 0; total > 0 && i < clip_counters; ++i)
            counters[i] = 0;
        return static_cast<std::uint64_t>(total);
    }
};

/// Joins `value` to a sum of the averaging mode, as joined() does.
__device__ __forceinline__ void join_first_plane(double* sum, double value, const frame_run& run)
{
    // Doubles that are not negative are ordered as their bits are, with NaN above all.
    if (run.holds())
        atomicMax(reinterpret_cast<unsigned long long*>(sum),
                  static_cast<unsigned long long>(__double_as_longlong(value)));
    else
        atomicAdd(sum, value);
}

/// Counts a block's clipped samples, for kernels whose threads see few. The row of the block's
/// first frame gets one addition from the whole block. All its threads construct and finish this.
class clip_tally
{
public:
    static constexpr std::size_t shared_bytes = 16;

    __device__ clip_tally(const row_sums& sums, const frame_run& run, int first_frame)
        : d_sums(sums), d_run(run), d_row(run.row_of(first_frame)),
          d_end(run.first_frame(d_row + 1))
    {
        if (threadIdx.x == 0)
            in_block() = 0;
        __syncthreads();
    }

    __device__ __forceinline__ void add(int frame, unsigned count)
    {
        if (frame < d_end)
            d_own += count;
        else if (count > 0)
            d_sums.count_clipped(d_run.row_of(frame), count);
    }

    __device__ void finish() const
    {
        if (d_own > 0)
            atomicAdd(&in_block(), d_own);
        __syncthreads();
        if (threadIdx.x == blockIdx.x % row_sums::clip_counters)
            d_sums.count_clipped(d_row, in_block());
    }

private:
    __device__ static unsigned& in_block()
    {
        __shared__ unsigned count;
        return count;
    }

    const row_sums& d_sums;
    const frame_run& d_run;
    int d_row, d_end;
    unsigned d_own = 0;
};

} // namespace gr::gpudsp
