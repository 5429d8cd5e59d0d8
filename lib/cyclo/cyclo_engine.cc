// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/cyclo.h>

#include "core/arguments.h"
#include "core/make_for_backend.h"
#include "core/pipelined_engine.h"
#include "cyclo/fam_kernels.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr const char* owner = "spectral_correlation";
constexpr std::size_t largest_surface = std::size_t{1} << 24;

// One step's windows stay within these, unless a single window is larger.
constexpr std::size_t most_channel_bytes = 128 * mebibyte;
constexpr std::size_t most_result_bytes = 32 * mebibyte;
constexpr std::size_t most_gpu_windows = 32768;
constexpr std::size_t cpu_channel_bytes_per_thread = mebibyte / 2;

constexpr std::size_t most_host_batch = std::size_t{1} << 21;

fam_grid checked_grid(const cyclo_config& config)
{
    config.validate();
    return {static_cast<int>(config.channels),
            static_cast<int>(config.frames),
            config.conjugate,
            static_cast<int>(config.frequency_bins),
            static_cast<int>(config.alpha_bins),
            std::ilogb(static_cast<double>(config.frames / 4)),
            std::ilogb(static_cast<double>(2 * config.stride()))};
}

std::vector<float> channel_taps(const cyclo_config& config)
{
    const std::vector<double> window = config.window.taps(config.channels, owner);
    double norm = 0;
    for (const double tap : window)
        norm = std::hypot(norm, tap);
    norm *= std::sqrt(static_cast<double>(config.frames));
    std::vector<float> taps(window.size());
    for (std::size_t n = 0; n < taps.size(); ++n)
        taps[n] = static_cast<float>((n % 2 == 0 ? window[n] : -window[n]) / norm);
    return taps;
}

std::vector<cfloat> roots_of_unity(std::size_t count)
{
    std::vector<cfloat> roots(count);
    for (std::size_t n = 0; n < count; ++n)
        roots[n] = std::polar(1.0, -2 * pi * static_cast<double>(n) / static_cast<double>(count));
    return roots;
}

class fam_engine final : public pipelined_row_engine
{
public:
    fam_engine(const cyclo_config& config, const engine_options& options)
        : pipelined_row_engine(options, owner), d_grid(checked_grid(config)),
          d_most_windows(windows_per_step(config, options))
    {
        d_kernels = make_for_backend<fam_kernels>(
            backend(), fam_plan{d_grid, config.format, config.coherence, d_most_windows,
                                channel_taps(config), roots_of_unity(config.frames)});
        open_pipeline({item_size(config.format), 1, config.span(),
                       std::min(d_most_windows * config.stride(), most_host_batch),
                       d_most_windows * row_bytes()});
    }

    std::vector<std::size_t> row_sizes() const override
    {
        std::vector<std::size_t> sizes{static_cast<std::size_t>(d_grid.profile_size())};
        if (d_grid.surface_size() > 0)
            sizes.push_back(d_grid.surface_size());
        return sizes;
    }

private:
    std::size_t windows_per_step(const cyclo_config& config, const engine_options& options) const
    {
        const std::size_t channel_bytes = config.channels * config.frames * sizeof(cfloat);
        const std::size_t wanted =
            backend().is_gpu()
                ? most_gpu_windows
                : options.threads * ceil_div(cpu_channel_bytes_per_thread, channel_bytes);
        return std::max<std::size_t>(1, std::min({wanted, most_channel_bytes / channel_bytes,
                                                  most_result_bytes / row_bytes()}));
    }

    step_outcome step(const step_input& input) override
    {
        const std::size_t span = d_grid.span();
        const std::size_t stride = d_grid.stride();
        if (input.count < span)
            return {};
        const std::size_t windows = std::min(d_most_windows, (input.count - span) / stride + 1);
        auto* profiles = static_cast<float*>(input.result);
        d_kernels->run(input.data[0], windows, profiles,
                       profiles + windows * d_grid.profile_size());
        return {windows * stride, announce(input, {windows, {}, input.first, stride, 0, span})};
    }

    void restart() override {}

    fam_grid d_grid;
    std::size_t d_most_windows;
    std::unique_ptr<fam_kernels> d_kernels;
};

} // namespace

void cyclo_config::validate() const
{
    const argument_check check(owner);
    const auto power_of_two = [&](const char* name, std::int64_t value, std::int64_t high) {
        check.that(value >= 16 && value <= high && is_power_of_two(value), name, value,
                   text("a power of two from 16 to ", high));
    };
    power_of_two("channels", channels, 1024);
    power_of_two("frames", frames, 4096);
    if (frequency_bins != 0 || alpha_bins != 0) {
        check.within("frequency_bins", frequency_bins, 1, 2 * channels);
        check.within("alpha_bins", alpha_bins, 1, 2 * stride());
        check.within("frequency_bins * alpha_bins", frequency_bins * alpha_bins, 1,
                     largest_surface);
    }
}

std::unique_ptr<row_engine> cyclo_engine::make(const cyclo_config& config,
                                               const engine_options& options)
{
    return std::make_unique<fam_engine>(config, options);
}

} // namespace gr::gpudsp
