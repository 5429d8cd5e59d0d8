// SPDX-License-Identifier: GPL-3.0-or-later
// cuFFT between two copies. In every kernel here a block owns one symbol of one antenna, and its
// threads stride over the points. Memory bounds them, and the link bounds the whole.
#include "baseband/ofdm_kernels.h"
#include "core/cuda_fft.cuh"
#include "core/stored_sample.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr int threads = 256;

/// Some of a call's symbols, and their transforms.
struct symbol_batch {
    ofdm_layout layout;
    std::size_t first;
    float2* rows;

    __device__ std::size_t symbol() const { return first + blockIdx.x; }
    __device__ float2* row() const
    {
        return rows + (blockIdx.x * gridDim.y + blockIdx.y) * layout.size;
    }
};

template <class Stored>
__global__ void remove_prefixes(symbol_batch batch, ports<const char> samples)
{
    const Stored* body = reinterpret_cast<const Stored*>(samples.of[blockIdx.y]) +
                         (batch.layout.samples_in(batch.symbol() + 1) - batch.layout.size);
#pragma unroll 4
    for (int n = threadIdx.x; n < batch.layout.size; n += threads) {
        const Stored sample = body[n];
        batch.row()[n] = {sample.real(), sample.imag()};
    }
}

__global__ void pick_subcarriers(symbol_batch batch, ports<cfloat> grid)
{
    const ofdm_layout& layout = batch.layout;
    auto* out =
        reinterpret_cast<float2*>(grid.of[blockIdx.y]) + batch.symbol() * layout.subcarriers;
#pragma unroll 4
    for (int k = threadIdx.x; k < layout.subcarriers; k += threads) {
        const float2 bin = batch.row()[layout.bin_of(k)];
        out[k] = {bin.x * layout.scale, bin.y * layout.scale};
    }
}

/// The bins go in backwards, so that the forward transform is the inverse.
__global__ void place_subcarriers(symbol_batch batch, ports<const cfloat> grid)
{
    const ofdm_layout& layout = batch.layout;
    const auto* in =
        reinterpret_cast<const float2*>(grid.of[blockIdx.y]) + batch.symbol() * layout.subcarriers;
    for (int bin = threadIdx.x; bin < layout.size; bin += threads) {
        const int k = layout.subcarrier_of((layout.size - bin) % layout.size);
        batch.row()[bin] =
            k < 0 ? float2{0, 0} : float2{in[k].x * layout.scale, in[k].y * layout.scale};
    }
}

__global__ void add_prefixes(symbol_batch batch, ports<cfloat> samples)
{
    const int size = batch.layout.size;
    const std::size_t begin = batch.layout.samples_in(batch.symbol());
    const auto length = static_cast<int>(batch.layout.samples_in(batch.symbol() + 1) - begin);
    auto* out = reinterpret_cast<float2*>(samples.of[blockIdx.y]) + begin;
    for (int n = threadIdx.x; n < length; n += threads)
        out[n] = batch.row()[(n + 2 * size - length) % size];
}

class cuda_ofdm final : public ofdm_kernels
{
public:
    cuda_ofdm(cuda_device& gpu, const ofdm_config& valid, std::size_t batch)
        : d_gpu(gpu), d_layout(valid), d_format(valid.format), d_batch(batch),
          d_fft(gpu, fft_kind::forward, d_layout.size, batch * d_layout.antennas),
          d_rows(gpu.allocate<float2>(batch * d_layout.antennas * d_layout.size))
    {
    }

    void demodulate(const ports<const char>& samples, const ports<cfloat>& grid,
                    std::size_t symbols) override
    {
        with_stored_type(d_format, [&](auto type) {
            run(symbols, remove_prefixes<decltype(type)>, samples, pick_subcarriers, grid);
        });
    }

    void modulate(const ports<const cfloat>& grid, const ports<cfloat>& samples,
                  std::size_t symbols) override
    {
        run(symbols, place_subcarriers, grid, add_prefixes, samples);
    }

private:
    template <class In, class Out>
    void run(std::size_t symbols, void (*load)(symbol_batch, In), In in,
             void (*store)(symbol_batch, Out), Out out)
    {
        for (std::size_t first = 0; first < symbols; first += d_batch) {
            const auto count = static_cast<unsigned>(std::min(d_batch, symbols - first));
            const launch_shape shape{{count, static_cast<unsigned>(d_layout.antennas)}, threads};
            const symbol_batch batch{d_layout, first, d_rows.data()};
            d_gpu.launch(load, shape, batch, in);
            d_fft.run(d_rows.data(), d_rows.data(), std::size_t{count} * d_layout.antennas);
            d_gpu.launch(store, shape, batch, out);
        }
    }

    cuda_device& d_gpu;
    ofdm_layout d_layout;
    sample_format d_format;
    std::size_t d_batch;
    cuda_fft d_fft;
    buffer<float2> d_rows;
};

} // namespace

std::unique_ptr<ofdm_kernels> ofdm_kernels::make(cuda_device& gpu, const ofdm_config& valid,
                                                 std::size_t batch)
{
    return std::make_unique<cuda_ofdm>(gpu, valid, batch);
}

} // namespace gr::gpudsp
