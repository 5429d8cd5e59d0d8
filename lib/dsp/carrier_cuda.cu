// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/carrier_logic.h"

#include "dsp/block_fft.cuh"
#include "dsp/passes.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const persistence_pass&, int, int);
template void launch_pass(cuda_device&, const envelope_pass&, int, int);

namespace {

using frame_fft = block_fft<carrier_plan::size>;
constexpr int points = frame_fft::points;
constexpr int threads = frame_fft::threads;

/// The levels and floors take the place of the transform's shared memory.
__device__ line_spectrum shared_spectrum()
{
    return {dynamic_shared<float>(), dynamic_shared<float>() + carrier_plan::size};
}

/// Transforms a frame into `bins` and shared_spectrum(), and returns the bands that hold a line.
template <class Stored>
__device__ __forceinline__ band_set measure(const carrier_task& task, std::int64_t origin,
                                            int spared_bin, float2 (&bins)[points])
{
    __shared__ bool has_line[carrier_plan::bands];
    const auto thread = static_cast<int>(threadIdx.x);
#pragma unroll
    for (int i = 0; i < points; ++i) {
        const kernel_complex point = task.point<Stored>(origin, i * threads + thread);
        bins[i] = {point.x, point.y};
    }
    const frame_fft fft;
    fft(bins);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < points; ++i)
        dynamic_shared<float>()[i * threads + thread] = level_of({bins[i].x, bins[i].y});
    __syncthreads();
    if (thread < carrier_plan::bands)
        has_line[thread] = shared_spectrum().measure(task.plan, thread, spared_bin);
    __syncthreads();
    band_set bands = 0;
    for (int band = 0; band < carrier_plan::bands; ++band)
        bands |= band_set{has_line[band]} << band;
    return bands;
}

/// A block owns a survey. There are few, so latency bounds it.
template <class Stored>
__global__ void __launch_bounds__(threads)
    survey_frames(carrier_task task, band_set* seen, std::int64_t mask)
{
    const std::int64_t own = task.frames.begin + blockIdx.x;
    float2 bins[points];
    const band_set bands =
        measure<Stored>(task, task.survey_origin(own), task.plan.spared_bin, bins);
    if (threadIdx.x == 0)
        seen[own & mask] = bands;
}

/// A block owns a frame, and leaves at once if there is no carrier. Otherwise its two transforms
/// bound it.
template <class Stored>
__global__ void __launch_bounds__(threads) isolate_lines(carrier_task task)
{
    const std::int64_t own = task.frames.begin + blockIdx.x;
    const auto thread = static_cast<int>(threadIdx.x);
    float2 bins[points];
    band_set bands = task.carriers_in(own);
    if (bands != 0)
        bands = widened(bands & measure<Stored>(task, task.frame_origin(own), -1, bins));
    if (thread == 0)
        task.found[blockIdx.x] = bands != 0;
    if (bands == 0)
        return;
#pragma unroll
    for (int i = 0; i < points; ++i) {
        const float gain = shared_spectrum().gain(task.plan, bands, i * threads + thread);
        bins[i] = {bins[i].x * gain, -bins[i].y * gain};
    }
    const frame_fft fft;
    fft(bins);
    kernel_complex* lines = task.lines + std::size_t{blockIdx.x} * carrier_plan::size;
#pragma unroll
    for (int i = 0; i < points; ++i)
        lines[i * threads + thread] = {bins[i].x, -bins[i].y};
}

constexpr int samples_in_block = 8 * threads;

/// A thread owns eight samples. Memory bounds it.
template <class Stored>
__global__ void __launch_bounds__(threads)
    subtract_lines(carrier_task task, interval wanted, kernel_complex* out)
{
    const std::int64_t first =
        wanted.begin + std::int64_t{blockIdx.x} * samples_in_block + threadIdx.x;
#pragma unroll
    for (int i = 0; i < samples_in_block; i += threads) {
        const std::int64_t position = first + i;
        if (position >= wanted.end)
            return;
        kernel_complex value{0, 0};
        if (task.input.held.holds(position)) {
            const Stored sample =
                static_cast<const Stored*>(task.input.data)[position - task.input.held.begin];
            const kernel_complex offset = task.dc.at(position), line = task.subtracted_at(position);
            value = {sample.real() - offset.x - line.x, sample.imag() - offset.y - line.y};
        }
        out[position - wanted.begin] = value.is_finite() ? value : kernel_complex{0, 0};
    }
}

class cuda_carriers final : public carrier_kernels
{
public:
    explicit cuda_carriers(cuda_device& gpu) : d_gpu(gpu) {}

    void survey(const carrier_task& task, band_set* seen, std::int64_t mask) override
    {
        with_stored_type(task.input.format, [&](auto type) {
            d_gpu.launch(survey_frames<decltype(type)>, shape_for(task), task, seen, mask);
        });
    }

    void isolate(const carrier_task& task) override
    {
        with_stored_type(task.input.format, [&](auto type) {
            d_gpu.launch(isolate_lines<decltype(type)>, shape_for(task), task);
        });
    }

    void subtract(const carrier_task& task, const interval& wanted, cfloat* out) override
    {
        with_stored_type(task.input.format, [&](auto type) {
            d_gpu.launch(subtract_lines<decltype(type)>,
                         {blocks_for(wanted.size(), samples_in_block), threads}, task, wanted,
                         reinterpret_cast<kernel_complex*>(out));
        });
    }

private:
    static launch_shape shape_for(const carrier_task& task)
    {
        return {static_cast<unsigned>(task.frames.size()), threads, frame_fft::shared_bytes};
    }

    cuda_device& d_gpu;
};

} // namespace

std::unique_ptr<carrier_kernels> carrier_kernels::make(cuda_device& gpu)
{
    return std::make_unique<cuda_carriers>(gpu);
}

} // namespace gr::gpudsp
