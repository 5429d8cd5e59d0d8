// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectrum/frame_accumulator.cuh"

namespace gr::gpudsp {

/// Which of a bin's sums a run adds to.
struct wanted_sums {
    bool detailed, moments;

    explicit wanted_sums(const spectrum_layout& layout)
        : detailed(layout.kind == bin_sums::detailed), moments(layout.moments)
    {
    }
};

/// One thread's sums of `Bins` bins over its frames of one row, in a block of `Threads`. The first
/// `InRegisters` totals stay in registers. The others, and the kurtosis's sums, are in shared
/// memory that no other thread touches.
template <int Bins, int Threads, int InRegisters = Bins>
class bin_totals
{
public:
    static constexpr std::size_t shared_bytes(const wanted_sums& wanted)
    {
        return (Bins - InRegisters + (wanted.moments ? 2 * Bins : 0)) * Threads * sizeof(double);
    }

    __device__ bin_totals(const frame_run& run, const wanted_sums& wanted, void* shared)
        : d_run(run), d_wanted(wanted), d_shared(static_cast<double*>(shared) + threadIdx.x)
    {
#pragma unroll
        for (int i = 0; i < Bins; ++i) {
            total(i) = holds_least() ? -HUGE_VAL : 0;
            if (wanted.moments)
                moment(i, 0) = moment(i, 1) = 0;
        }
    }

    /// As terms() and joined() do, but a minimum is held negated, which saves the divisions.
    __device__ __forceinline__ void add(float (&powers)[Bins], int row, int frame)
    {
        if (!d_wanted.detailed) {
#pragma unroll
            for (int i = 0; i < Bins; ++i)
                total(i) += powers[i];
            return;
        }
#pragma unroll
        for (float& power : powers)
            power = nan_if_infinite(power);
        const double factor = holds_least() ? -1 : d_run.weight(row, frame);
        if (d_run.holds()) {
#pragma unroll
            for (int i = 0; i < Bins; ++i)
                total(i) = larger(total(i), factor * powers[i]);
        } else {
#pragma unroll
            for (int i = 0; i < Bins; ++i)
                total(i) += factor * powers[i];
        }
        if (!d_wanted.moments)
            return;
#pragma unroll
        for (int i = 0; i < Bins; ++i) {
            const double wide = powers[i];
            moment(i, 0) += wide;
            moment(i, 1) += wide * wide;
        }
    }

    /// Joins the sums to the row's. `bin_of(i)` is the bin of powers[i], or negative for none.
    template <class BinOf>
    __device__ __forceinline__ void store(const row_sums& sums, int row, BinOf bin_of)
    {
        double* own = sums.of_row(row);
#pragma unroll
        for (int i = 0; i < Bins; ++i) {
            const int bin = bin_of(i);
            if (bin < 0)
                continue;
            join_first_plane(own + bin, holds_least() ? -1 / total(i) : total(i), d_run);
            for (int k = 0; d_wanted.moments && k < 2; ++k)
                atomicAdd(own + (1 + k) * sums.bins + bin, moment(i, k));
        }
    }

private:
    __device__ bool holds_least() const { return d_run.mode == spectrum_averaging::min_hold; }

    __device__ __forceinline__ double& total(int i)
    {
        return i < InRegisters ? d_totals[i] : d_shared[(i - InRegisters) * Threads];
    }

    __device__ __forceinline__ double& moment(int i, int k)
    {
        return d_shared[(Bins - InRegisters + 2 * i + k) * Threads];
    }

    const frame_run& d_run;
    wanted_sums d_wanted;
    double* d_shared;
    double d_totals[InRegisters];
};

} // namespace gr::gpudsp
