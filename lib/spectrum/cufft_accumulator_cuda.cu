// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_spectra.cuh"

namespace gr::gpudsp {

namespace {

constexpr int threads = 256;

template <bin_sums Kind>
struct running_sums {
    std::array<double, planes_of(Kind)> planes{};

    __device__ void add(float2 x, float weight, const frame_run& run)
    {
        const auto added = terms<Kind>(x, weight, run.mode);
#pragma unroll
        for (int plane = 0; plane < planes_of(Kind); ++plane)
            planes[plane] = Kind == bin_sums::detailed
                                ? joined(planes[plane], added[plane], plane, run)
                                : planes[plane] + added[plane];
    }

    __device__ void store(double* sum, int bins, const frame_run& run) const
    {
        join_first_plane(sum, planes[0], run);
#pragma unroll
        for (int plane = 1; plane < planes_of(Kind); ++plane)
            atomicAdd(sum + plane * bins, planes[plane]);
    }
};

/// A thread owns one bin, or one mirrored pair, over one slice of one row's frames.
/// Bound by memory bandwidth.
template <bin_sums Kind, bool Packed>
__global__ void __launch_bounds__(threads)
    sum_spectra(const float2* __restrict__ spectra, const float2* __restrict__ turns, int points,
                int columns, frame_run run, int touched_rows, int slices, row_sums sums)
{
    const unsigned index = blockIdx.x * threads + threadIdx.x;
    const int k = static_cast<int>(index % columns);
    const int piece = static_cast<int>(index / columns);
    const int row = piece / slices;
    if (row >= touched_rows)
        return;
    const int mirror = points - k;
    const float2 turn = Packed ? turns[k] : float2{};
    const auto bins_of = [&](const float2* z) {
        return Packed ? untangle(z[k], z[k == 0 ? 0 : mirror], turn) : mirrored_bins{z[k], {}};
    };
    const int end = run.first_frame(row + 1);
    running_sums<Kind> low;
    running_sums<Kind> high;
#pragma unroll 4
    for (int frame = run.first_frame(row) + piece % slices; frame < end; frame += slices) {
        const mirrored_bins x = bins_of(spectra + frame * points);
        const float weight = Kind == bin_sums::power ? 1.0F : run.weight(row, frame);
        low.add(x.low, weight, run);
        if (Packed)
            high.add(x.high, weight, run);
    }
    low.store(sums.of_row(row) + k, sums.bins, run);
    if (Packed && mirror != k)
        high.store(sums.of_row(row) + mirror, sums.bins, run);
}

template <bool Packed>
auto summing_kernel(bin_sums kind)
{
    return kind == bin_sums::power ? sum_spectra<bin_sums::power, Packed>
                                   : sum_spectra<bin_sums::detailed, Packed>;
}

class cufft_accumulator final : public frame_accumulator
{
public:
    cufft_accumulator(cuda_device& gpu, const spectrum_layout& layout)
        : d_gpu(gpu), d_kind(layout.kind), d_spectra(gpu, layout, 128 * mebibyte)
    {
    }

    std::size_t most_frames() const override { return d_spectra.most_frames(); }

    void add(const step_input& input, const frame_run& run, const row_sums& sums) override
    {
        const float2* spectra = d_spectra.transform(input, run, sums);
        const frame_shape& shape = d_spectra.shape();
        const int columns = shape.packed ? shape.points / 2 + 1 : sums.bins;
        const int rows = run.touched_rows();
        const int slices = slices_a_row(run, 2048 * d_gpu.multiprocessors() / columns);
        const std::size_t pieces = static_cast<std::size_t>(rows) * slices;
        d_gpu.launch(shape.packed ? summing_kernel<true>(d_kind) : summing_kernel<false>(d_kind),
                     {blocks_for(pieces * columns, threads), threads}, spectra, d_spectra.turns(),
                     shape.points, columns, run, rows, slices, sums);
    }

private:
    cuda_device& d_gpu;
    bin_sums d_kind;
    frame_spectra d_spectra;
};

} // namespace

std::unique_ptr<frame_accumulator> make_cufft_accumulator(cuda_device& gpu,
                                                          const spectrum_layout& layout)
{
    return std::make_unique<cufft_accumulator>(gpu, layout);
}

} // namespace gr::gpudsp
