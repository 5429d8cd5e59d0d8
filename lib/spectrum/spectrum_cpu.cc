// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/spectrum_kernels.h"

#include "core/cpu_fft.h"
#include "core/stored_sample.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

class cpu_spectrum final : public spectrum_kernels
{
public:
    cpu_spectrum(cpu_device& cpu, const spectrum_layout& layout)
        : d_layout(layout), d_pool(cpu.pool()),
          d_fft(is_complex(layout.format) ? fft_kind::forward : fft_kind::real_forward,
                layout.fft_size),
          d_sums(layout.fft_bins()), d_frame(cpu.allocate<cfloat>(layout.fft_size)),
          d_bins(cpu.allocate<cfloat>(layout.fft_bins()))
    {
    }

    std::size_t most_frames() const override { return 4096; }

    void average(const void* input, const frame_run& run, const bin_scale& scale,
                 float* rows) override
    {
        const std::size_t stride = d_layout.hop * item_size(d_layout.format);
        for (int row = 0; row < run.touched_rows(); ++row) {
            for (int frame = run.first_frame(row); frame < run.first_frame(row + 1); ++frame)
                add(static_cast<const char*>(input) + frame * stride);
            if (row == run.finished_rows())
                break;
            for (int bin = 0; bin < static_cast<int>(d_layout.bins); ++bin)
                *rows++ =
                    scale(d_sums[scale.fft_bin(bin)] / static_cast<double>(run.averages), bin);
            clear();
        }
    }

    void clear() override { std::fill(d_sums.begin(), d_sums.end(), 0.0); }

private:
    void add(const char* stored)
    {
        decode(d_layout.format, stored, d_layout.fft_size, d_frame.data());
        auto* real = reinterpret_cast<float*>(d_frame.data());
        if (is_complex(d_layout.format)) {
            for (std::size_t i = 0; i < d_layout.fft_size; ++i)
                d_frame.data()[i] *= d_layout.window[i];
            d_fft.run(d_frame.data(), d_bins.data());
        } else {
            for (std::size_t i = 0; i < d_layout.fft_size; ++i)
                real[i] = real[2 * i] * d_layout.window[i];
            d_fft.run(real, d_bins.data());
        }
        for (std::size_t i = 0; i < d_sums.size(); ++i)
            d_sums[i] += std::norm(d_bins.data()[i]);
    }

    const spectrum_layout& d_layout;
    thread_pool& d_pool;
    cpu_fft d_fft;
    std::vector<double> d_sums;
    buffer<cfloat> d_frame, d_bins;
};

} // namespace

std::unique_ptr<spectrum_kernels> spectrum_kernels::make(cpu_device& cpu,
                                                         const spectrum_layout& layout)
{
    return std::make_unique<cpu_spectrum>(cpu, layout);
}

std::unique_ptr<spectrum_kernels> spectrum_kernels::make(cuda_device&, const spectrum_layout&)
{
    throw std::runtime_error("spectrum_averager: the CUDA kernels are not written yet");
}

} // namespace gr::gpudsp
