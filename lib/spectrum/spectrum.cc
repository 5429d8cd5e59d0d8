// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/spectrum.h>

#include "core/arguments.h"
#include "core/pipelined_engine.h"
#include "spectrum/spectrum_kernels.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr const char* owner = "spectrum_averager";

class spectrum_engine_impl final : public pipelined_rows<spectrum_engine>
{
public:
    spectrum_engine_impl(const spectrum_config& config, const engine_options& options)
        : pipelined_rows(options, owner), d_config(config)
    {
        const std::size_t size = config.fft_size;
        const std::size_t item = item_size(config.format);
        const std::size_t threads = options.threads;
        const bool gpu = backend().is_gpu();
        const std::size_t batch_bytes = gpu ? 16 * mebibyte : threads * mebibyte / 2;
        const std::size_t batch = std::max(batch_bytes / item, gpu ? 0 : threads * config.hop());
        const std::size_t most_rows =
            std::max(batch_bytes / (config.bins() * sizeof(float)), gpu ? std::size_t{1} : threads);

        d_layout = {config.format, size, config.hop(), config.bins(), make_window(), most_rows};
        d_kernels = make_for_backend<spectrum_kernels>(backend(), d_layout);
        open_pipeline({item, 1, size, batch, most_rows * row_bytes()});
    }

    std::vector<std::size_t> row_sizes() const override { return {d_config.bins()}; }

    frequency_axis axis() const override
    {
        const double step = d_config.sample_rate / static_cast<double>(d_config.fft_size);
        const std::int64_t below_centre = is_complex(d_config.format) ? d_config.fft_size / 2 : 0;
        return {static_cast<double>(-below_centre) * step, step};
    }

    void set_sample_rate(double sample_rate) override
    {
        argument_check(owner).positive("sample_rate", sample_rate);
        d_config.sample_rate = sample_rate;
    }

private:
    /// The taps, scaled by a power of two so that a bin is about as large as the tone in it,
    /// and its power fits a float whenever the tone's does.
    std::vector<float> make_window()
    {
        const std::vector<double> exact = d_config.window.taps(d_config.fft_size, owner);
        double magnitude = 0;
        for (const double tap : exact)
            magnitude += std::abs(tap);
        const double gain = std::exp2(-std::ilogb(magnitude));
        std::vector<float> taps(exact.size());
        for (std::size_t i = 0; i < taps.size(); ++i) {
            taps[i] = static_cast<float>(exact[i] * gain);
            d_window_sum += taps[i];
            d_window_energy += static_cast<double>(taps[i]) * taps[i];
        }
        argument_check(owner).that(d_config.scaling == spectrum_scaling::density ||
                                       std::abs(d_window_sum) > 1e-6,
                                   "the sum of window", 0, "non-zero, unless scaling is density");
        return taps;
    }

    bin_scale scale() const
    {
        const spectrum_scaling kind = d_config.scaling;
        const bool complex = is_complex(d_config.format);
        const float real_fold = kind == spectrum_scaling::amplitude ? 4 : 2;
        return {kind == spectrum_scaling::density ? 1 / (d_config.sample_rate * d_window_energy)
                                                  : 1 / (d_window_sum * d_window_sum),
                complex ? 1 : real_fold,
                static_cast<int>(d_config.fft_size),
                complex,
                kind == spectrum_scaling::rms || kind == spectrum_scaling::amplitude,
                d_config.decibels};
    }

    step_outcome step(const step_input& input) override
    {
        const std::size_t hop = d_layout.hop;
        frame_run run{0, d_open_frames, d_config.averages};
        if (input.count >= d_layout.fft_size) {
            const std::size_t to_last_row = d_layout.most_rows * run.averages - run.earlier;
            run.frames = static_cast<int>(std::min({(input.count - d_layout.fft_size) / hop + 1,
                                                    d_kernels->most_frames(), to_last_row}));
        } else if (input.last && d_config.partial && d_open_frames > 0) {
            run.averages = d_open_frames;
        } else {
            return {};
        }
        d_kernels->average(input.data[0], run, scale(), static_cast<float*>(input.result));
        d_open_frames = (run.earlier + run.frames) % run.averages;

        row_batch batch;
        batch.rows = run.finished_rows();
        batch.first_sample = input.first - run.earlier * hop;
        batch.stride = run.averages * hop;
        batch.frames = run.averages;
        batch.extent = batch.stride - hop + d_layout.fft_size;
        return {run.frames * hop, announce(input, batch)};
    }

    void restart() override
    {
        d_kernels->clear();
        d_open_frames = 0;
    }

    spectrum_config d_config;
    double d_window_sum = 0, d_window_energy = 0;
    spectrum_layout d_layout{};
    std::unique_ptr<spectrum_kernels> d_kernels;
    std::int64_t d_open_frames = 0;
};

} // namespace

spectrum_scaling parse_spectrum_scaling(const std::string& name)
{
    return static_cast<spectrum_scaling>(
        argument_check(owner).choice("scaling", name, {"power", "density", "rms", "amplitude"}));
}

std::size_t spectrum_config::bins() const
{
    return is_complex(format) ? fft_size : fft_size / 2 + (nyquist_bin ? 1 : 0);
}

std::size_t spectrum_config::hop() const
{
    return fft_size - static_cast<std::int64_t>(overlap * static_cast<double>(fft_size));
}

void spectrum_config::validate() const
{
    const argument_check check(owner);
    check.within("fft_size", fft_size, 16, 1 << 24);
    check.within("averages", averages, 1, most_averages);
    check.that(overlap >= 0 && overlap < 1 && hop() > 0, "overlap", overlap,
               "at least 0 and below 1");
    check.positive("sample_rate", sample_rate);
}

std::unique_ptr<spectrum_engine> spectrum_engine::make(const spectrum_config& config,
                                                       const engine_options& options)
{
    config.validate();
    return std::make_unique<spectrum_engine_impl>(config, options);
}

} // namespace gr::gpudsp
