// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_summer.cuh"

namespace gr::gpudsp {

namespace {

constexpr int threads = 256;

/// A thread owns one bin of one finished row: it writes the result and clears the sum.
__global__ void __launch_bounds__(threads)
    write_rows(row_sums sums, int rows, int bins, double share, bin_scale scale, float* out)
{
    const unsigned index = blockIdx.x * threads + threadIdx.x;
    const int row = static_cast<int>(index / sums.bins);
    const int bin = static_cast<int>(index % sums.bins);
    if (row >= rows)
        return;
    double& sum = sums.of_row(row)[scale.fft_bin(bin)];
    if (bin < bins)
        out[static_cast<std::size_t>(row) * bins + bin] = scale(sum * share, bin);
    sum = 0;
}

class cuda_spectrum final : public spectrum_kernels
{
public:
    cuda_spectrum(cuda_device& gpu, const spectrum_layout& layout)
        : d_gpu(gpu), d_bins(static_cast<int>(layout.bins)),
          d_summer(make_fused_summer(gpu, layout)),
          d_storage(gpu.allocate<double>(layout.most_rows * layout.fft_bins())),
          d_sums{d_storage.data(), static_cast<int>(layout.fft_bins()),
                 static_cast<int>(layout.most_rows), 0}
    {
        if (!d_summer)
            d_summer = make_cufft_summer(gpu, layout);
        gpu.zero(d_storage.data(), d_storage.bytes(), lane::compute);
    }

    std::size_t most_frames() const override { return d_summer->most_frames(); }

    void average(const void* input, const frame_run& run, const bin_scale& scale,
                 float* rows) override
    {
        if (run.frames > 0)
            d_summer->add(input, run, d_sums);
        const int finished = run.finished_rows();
        d_row_open = run.touched_rows() > finished;
        if (finished == 0)
            return;
        d_gpu.launch(
            write_rows,
            {blocks_for(static_cast<std::size_t>(finished) * d_sums.bins, threads), threads},
            d_sums, finished, d_bins, 1 / static_cast<double>(run.averages), scale, rows);
        d_sums.first = (d_sums.first + finished) % d_sums.ring_rows;
    }

    void clear() override
    {
        if (std::exchange(d_row_open, false))
            d_gpu.zero(d_sums.data + static_cast<std::size_t>(d_sums.first) * d_sums.bins,
                       d_sums.bins * sizeof(double), lane::compute);
    }

private:
    cuda_device& d_gpu;
    int d_bins;
    std::unique_ptr<frame_summer> d_summer;
    buffer<double> d_storage;
    row_sums d_sums;
    bool d_row_open = false;
};

} // namespace

std::unique_ptr<spectrum_kernels> spectrum_kernels::make(cuda_device& gpu,
                                                         const spectrum_layout& layout)
{
    return std::make_unique<cuda_spectrum>(gpu, layout);
}

} // namespace gr::gpudsp
