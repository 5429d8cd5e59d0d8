// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_accumulator.cuh"

namespace gr::gpudsp {

namespace {

constexpr int threads = 256;

/// A thread owns one bin of every `lanes`th finished row: it writes the result and clears the
/// sums. Rows that share a memory have one lane, which takes them in order.
__global__ void __launch_bounds__(threads)
    write_rows(row_sums sums, row_finisher finisher, int lanes)
{
    const unsigned index = blockIdx.x * threads + threadIdx.x;
    const int bin = static_cast<int>(index % sums.bins);
    const int lane = static_cast<int>(index / sums.bins);
    for (int row = lane; lane < lanes && row < finisher.rows; row += lanes) {
        double* own = sums.of_row(row);
        if (bin < finisher.bins)
            finisher.write(own, row, bin);
        for (int plane = 0; plane < sums.planes; ++plane)
            own[plane * sums.bins + finisher.scale.fft_bin(bin)] = 0;
        if (bin == 0)
            finisher.write_clipped(row, sums.take_clipped(row));
    }
}

/// The same for several inputs, of which a thread owns one part of a bin. The parts share sums, so
/// they cannot clear them.
__global__ void __launch_bounds__(threads)
    write_pairs(row_sums sums, pair_finisher finisher, int lanes)
{
    const unsigned index = blockIdx.x * threads + threadIdx.x;
    const int bin = static_cast<int>(index % finisher.bins);
    const int part = static_cast<int>(index / finisher.bins % finisher.parts());
    const int lane = static_cast<int>(index / finisher.bins / finisher.parts());
    for (int row = lane; lane < lanes && row < finisher.rows; row += lanes) {
        finisher.write_part(sums.of_row(row), row, part, bin);
        if (bin == 0 && part == 0)
            finisher.write_clipped(row, sums.take_clipped(row));
    }
}

std::unique_ptr<frame_accumulator> fastest_accumulator(cuda_device& gpu,
                                                       const spectrum_layout& layout)
{
    if (layout.inputs > 1)
        return make_cross_accumulator(gpu, layout);
    for (const auto make : {make_one_pass_accumulator, make_two_pass_accumulator})
        if (auto made = make(gpu, layout))
            return made;
    return make_cufft_accumulator(gpu, layout);
}

class cuda_spectrum final : public spectrum_kernels
{
public:
    cuda_spectrum(cuda_device& gpu, const spectrum_layout& layout)
        : d_gpu(gpu), d_accumulator(fastest_accumulator(gpu, layout)),
          d_sums{nullptr, static_cast<int>(layout.fft_bins()), layout.planes(),
                 static_cast<int>(layout.most_rows), 0},
          d_storage(gpu.allocate<double>(layout.most_rows * d_sums.row_size()))
    {
        d_sums.data = d_storage.data();
        gpu.zero(d_storage.data(), d_storage.bytes(), stream_id::compute);
    }

    std::size_t most_frames() const override { return d_accumulator->most_frames(); }

    void average(const step_input& input, const pair_finisher& finisher) override
    {
        if (finisher.run.frames > 0)
            d_accumulator->add(input, finisher.run, d_sums);
        d_row_open = finisher.run.touched_rows() > finisher.rows;
        if (finisher.rows == 0)
            return;
        const int lanes = finisher.memory != nullptr ? 1 : finisher.rows;
        const dim3 grid =
            blocks_for(static_cast<std::size_t>(lanes) * finisher.parts() * d_sums.bins, threads);
        if (finisher.inputs == 1) {
            d_gpu.launch(write_rows, {grid, threads}, d_sums, row_finisher(finisher), lanes);
        } else {
            d_gpu.launch(write_pairs, {grid, threads}, d_sums, finisher, lanes);
            const int to_end = std::min(finisher.rows, d_sums.ring_rows - d_sums.first);
            zero_rows(0, to_end);
            zero_rows(to_end, finisher.rows - to_end);
        }
        d_sums.first = (d_sums.first + finisher.rows) % d_sums.ring_rows;
    }

    void clear() override
    {
        if (std::exchange(d_row_open, false))
            zero_rows(0, 1);
    }

private:
    void zero_rows(int first, int count)
    {
        if (count > 0)
            d_gpu.zero(d_sums.of_row(first), count * d_sums.row_size() * sizeof(double),
                       stream_id::compute);
    }

    cuda_device& d_gpu;
    std::unique_ptr<frame_accumulator> d_accumulator;
    row_sums d_sums;
    buffer<double> d_storage;
    bool d_row_open = false;
};

} // namespace

std::unique_ptr<spectrum_kernels> spectrum_kernels::make(cuda_device& gpu,
                                                         const spectrum_layout& layout)
{
    return std::make_unique<cuda_spectrum>(gpu, layout);
}

} // namespace gr::gpudsp
