// SPDX-License-Identifier: GPL-3.0-or-later
// The channels of a short window, made by one block in its shared memory. The FFT across a frame
// takes two passes in place: 16 points in each thread's registers, and then `channels` / 16.
#pragma once

#include "core/complex_math.cuh"
#include "core/stored_sample.h"
#include "cyclo/cuda_stages.cuh"
#include "dsp/register_fft.h"

namespace gr::gpudsp {

struct channeliser_arguments {
    window_run windows;
    sample_format format;
    bool coherence;
    const float* taps;
    const float2* twiddles; ///< [k][column]: exp(-2 pi i k column / channels), for k below 16.
};

/// `place(channel, frame)` is the float2 that holds that value.
template <int Frames, class Place>
class window_channeliser
{
public:
    __device__ __forceinline__ window_channeliser(const channeliser_arguments& arguments,
                                                  const cyclo_grid& grid, Place place)
        : d_arguments(arguments), d_grid(grid), d_place(place),
          d_offset(arguments.windows.offset(blockIdx.y))
    {
    }

    /// The block must pass a barrier before it reads the channels.
    __device__ __forceinline__ window_level run() const
    {
        const window_level level = measure();
        first_pass(level.gain());
        __syncthreads();
        second_pass<1>();
        if (d_arguments.coherence) {
            __syncthreads();
            bring_to_unit_energy();
        }
        return level;
    }

private:
    static constexpr int radix = 16;

    /// Neighbouring rows take the two frames that lie side by side in memory.
    __device__ __forceinline__ static int frame_of(int row)
    {
        return row / 2 + row % 2 * (Frames / 2);
    }

    /// Between the passes each column is rotated, which spreads a warp over the banks.
    __device__ __forceinline__ float2& between(int column, int k, int frame) const
    {
        return d_place(column * radix + ((k + column) & (radix - 1)), frame);
    }

    template <class Stored>
    __device__ __forceinline__ const Stored* samples(Stored) const
    {
        return static_cast<const Stored*>(d_arguments.windows.samples) + d_offset;
    }

    __device__ __forceinline__ window_level measure() const
    {
        window_level level{};
        with_stored_type(d_arguments.format,
                         [&](auto type) { level = warp_level(samples(type), 0, d_grid.span()); });
        auto* of_warp = dynamic_shared<std::uint32_t>();
        if (threadIdx.x % warp_size == 0)
            of_warp[threadIdx.x / warp_size] = level.bits;
        __syncthreads();
        for (unsigned warp = 0; warp < blockDim.x / warp_size; ++warp)
            level.bits = max(level.bits, of_warp[warp]);
        __syncthreads();
        return level;
    }

    __device__ __forceinline__ void first_pass(float gain) const
    {
        const int columns = d_grid.channels / radix;
        const int column = threadIdx.x % columns;
        const int rows = blockDim.x / columns;
        for (int row = threadIdx.x / columns; row < Frames; row += rows) {
            const int frame = frame_of(row);
            const int first = frame * d_grid.hop();
            const auto in_frame = [&](int i) {
                return (column + i * columns - first) & (d_grid.channels - 1);
            };
            float2 points[radix];
            with_stored_type(d_arguments.format, [&](auto type) {
#pragma unroll
                for (int i = 0; i < radix; ++i) {
                    const auto sample = samples(type)[first + in_frame(i)];
                    points[i] = {sample.real(), sample.imag()};
                }
            });
#pragma unroll
            for (int i = 0; i < radix; ++i) {
                const float tap = __ldg(d_arguments.taps + in_frame(i));
                points[i] = {points[i].x * gain * tap, points[i].y * gain * tap};
            }
            float2 bins[radix];
            register_fft::forward<radix>(points, bins);
#pragma unroll
            for (int k = 0; k < radix; ++k)
                between(column, k, frame) =
                    times(bins[k], __ldg(d_arguments.twiddles + k * columns + column));
        }
    }

    template <int Columns>
    __device__ __forceinline__ void second_pass() const
    {
        // A window has at most 16384 values.
        if constexpr (Columns * Frames < 1024) {
            if (d_grid.channels > Columns * radix) {
                second_pass<2 * Columns>();
                return;
            }
        }
        const int k = threadIdx.x % radix;
        for (int row = threadIdx.x / radix; row < Frames; row += blockDim.x / radix) {
            float2 points[Columns];
            float2 bins[Columns];
#pragma unroll
            for (int column = 0; column < Columns; ++column)
                points[column] = between(column, k, frame_of(row));
            __syncwarp();
            register_fft::forward<Columns>(points, bins);
#pragma unroll
            for (int i = 0; i < Columns; ++i)
                d_place(k + radix * i, frame_of(row)) = bins[i];
        }
    }

    __device__ __forceinline__ void bring_to_unit_energy() const
    {
        for (int channel = threadIdx.x; channel < d_grid.channels; channel += blockDim.x) {
            float energy = 0;
            for (int frame = 0; frame < Frames; ++frame)
                energy += power(d_place(channel, frame));
            const float gain = unit_energy_gain(energy);
            for (int frame = 0; frame < Frames; ++frame) {
                float2& value = d_place(channel, frame);
                value = {value.x * gain, value.y * gain};
            }
        }
    }

    const channeliser_arguments& d_arguments;
    const cyclo_grid& d_grid;
    Place d_place;
    std::size_t d_offset;
};

} // namespace gr::gpudsp
