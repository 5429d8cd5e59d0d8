// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/cyclo.h>

#include "core/arguments.h"
#include "core/make_for_backend.h"
#include "core/pipelined_engine.h"
#include "cyclo/cyclo_kernels.h"
#include "cyclo/row_averager.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr const char* owner = "spectral_correlation";
constexpr std::size_t largest_surface = std::size_t{1} << 24;
constexpr std::size_t most_ssca_cells = std::size_t{1} << 25;
constexpr std::int64_t most_averages = 1 << 24;

// One step's windows stay within these, unless a single window is larger.
constexpr std::size_t most_channel_bytes = 128 * mebibyte;
constexpr std::size_t most_result_bytes = 32 * mebibyte;
constexpr std::size_t most_gpu_windows = 32768;
constexpr std::size_t cpu_channel_bytes_per_thread = mebibyte / 2;

constexpr std::size_t most_host_batch = std::size_t{1} << 21;

/// The points of a grid from 0 to `size` that cover `range`, whose ends lie at `-edge` and `edge`.
index_range covering(cyclo_region::range range, double edge, int size)
{
    constexpr double slack = 1e-6; // An edge that is meant to lie on a point takes in no other.
    const auto position = [&](double at) {
        return std::clamp((at / edge + 1) / 2, 0.0, 1.0) * size;
    };
    return {static_cast<int>(std::floor(position(range.low) + slack)),
            static_cast<int>(std::ceil(position(range.high) - slack))};
}

cyclo_grid with_region(cyclo_grid grid, const cyclo_region& region)
{
    grid.alphas =
        covering(region.alpha, 1, grid.profile_size()).within({0, grid.profile_size() - 1});
    grid.frequencies = covering(region.frequency, 0.5, 2 * grid.channels);
    grid.frequencies.last = std::max(grid.frequencies.last, grid.frequencies.first + 1);
    if (region.alpha.high < -1 || region.frequency.high < -0.5 || region.frequency.low > 0.5)
        grid.alphas = {0, -1};
    return grid;
}

cyclo_grid checked_grid(const cyclo_config& config)
{
    config.validate();
    return with_region({static_cast<int>(config.channels),
                        static_cast<int>(config.frames),
                        config.conjugate,
                        static_cast<int>(config.frequency_bins),
                        static_cast<int>(config.alpha_bins),
                        std::ilogb(static_cast<double>(config.frames) / 4),
                        std::ilogb(static_cast<double>(2 * config.stride())),
                        static_cast<int>(config.span() - config.stride()),
                        {},
                        {}},
                       {});
}

std::vector<float> channel_taps(const cyclo_config& config)
{
    const std::vector<double> window = config.window.taps(config.channels, owner);
    double norm = 0;
    for (const double tap : window)
        norm = std::hypot(norm, tap);
    const double centre = window[window.size() / 2];
    argument_check(owner).that(config.method == cyclo_method::fam || std::abs(centre) > 1e-6 * norm,
                               "the window's middle tap", centre, "well away from 0 for ssca");
    norm *= std::sqrt(static_cast<double>(config.frames));
    std::vector<float> taps(window.size());
    for (std::size_t n = 0; n < taps.size(); ++n)
        taps[n] = static_cast<float>((n % 2 == 0 ? window[n] : -window[n]) / norm);
    return taps;
}

/// One output's rows before they are averaged, and the sums that wait for more.
struct averaged_plane {
    std::size_t size;
    buffer<float> rows;
    buffer<double> carried, spare;
};

class cyclo_engine_impl final : public pipelined_rows<cyclo_engine>
{
public:
    cyclo_engine_impl(const cyclo_config& config, const engine_options& options)
        : pipelined_rows(options, owner), d_grid(checked_grid(config)), d_averages(config.averages),
          d_signal_length(config.signal_length), d_most_windows(windows_per_step(config, options)),
          d_partial(config.partial), d_region(config.region)
    {
        const cyclo_plan plan{d_grid, config.format, config.coherence, d_most_windows,
                              channel_taps(config)};
        if (config.method == cyclo_method::fam)
            d_kernels = make_for_backend<fam_kernels>(backend(), plan);
        else
            d_kernels = make_for_backend<ssca_kernels>(backend(), plan);
        if (d_averages > 1 || d_partial) {
            for (const std::size_t size : row_sizes())
                d_planes.push_back({size, backend().allocate<float>(d_most_windows * size),
                                    backend().allocate<double>(size + 1),
                                    backend().allocate<double>(size + 1)});
            d_marks = backend().upload(std::vector<int>(d_most_windows));
        }
        open_pipeline({item_size(config.format), 1, config.span(),
                       std::min(d_most_windows * config.stride(), most_host_batch),
                       ceil_div(d_most_windows, d_averages) *
                           (row_bytes() + (d_partial ? sizeof(std::uint64_t) : 0))});
    }

    std::vector<std::size_t> row_sizes() const override
    {
        std::vector<std::size_t> sizes{static_cast<std::size_t>(d_grid.profile_size())};
        if (d_grid.surface_size() > 0)
            sizes.push_back(d_grid.surface_size());
        return sizes;
    }

    void set_region(const cyclo_region& region) override
    {
        region.validate();
        const std::lock_guard lock(d_mutex);
        d_region = region;
    }

private:
    std::size_t windows_per_step(const cyclo_config& config, const engine_options& options) const
    {
        // A GPU bounds the memory of its strips itself.
        const bool strips = config.method == cyclo_method::ssca && !backend().is_gpu();
        const std::size_t channel_bytes =
            config.channels * sizeof(cfloat) * (strips ? config.stride() : config.frames);
        const std::size_t wanted =
            backend().is_gpu()
                ? most_gpu_windows
                : options.threads * ceil_div(cpu_channel_bytes_per_thread, channel_bytes);
        return std::max<std::size_t>(1, std::min({wanted, most_channel_bytes / channel_bytes,
                                                  most_result_bytes / row_bytes()}));
    }

    std::size_t windows_in(std::size_t samples) const
    {
        const std::size_t span = d_grid.span();
        return samples < span ? 0 : (samples - span) / d_grid.stride() + 1;
    }

    /// The windows of a signal that make whole averages.
    std::size_t windows_in_signal() const
    {
        return windows_in(d_signal_length) / d_averages * d_averages;
    }

    /// Up to `most` windows from the front of `input`, where one must begin.
    window_run find_windows(const step_input& input, std::size_t most) const
    {
        const auto capped = [&](std::size_t count) {
            return static_cast<unsigned>(std::min(count, most));
        };
        const unsigned stride = d_grid.stride();
        if (d_signal_length == 0)
            return {input.data[0], capped(windows_in(input.count)),
                    stride,        capped(most),
                    capped(most),  0};
        const std::size_t each = windows_in_signal();
        const std::size_t begin = input.first % d_signal_length;
        const std::size_t end = begin + input.count;
        const std::size_t done = begin / stride;
        const std::size_t whole =
            end / d_signal_length * each + std::min(each, windows_in(end % d_signal_length));
        return {input.data[0], capped(std::max(whole, done) - done), stride, capped(each - done),
                capped(each),  d_signal_length - each * stride};
    }

    /// Takes up the latest region, and returns how many windows may use it. No mean mixes two.
    std::size_t follow_region()
    {
        const std::lock_guard lock(d_mutex);
        if (!d_region)
            return d_most_windows;
        if (d_carried > 0)
            return std::min(d_most_windows, d_averages - d_carried);
        d_grid = with_region(d_grid, *std::exchange(d_region, std::nullopt));
        return d_most_windows;
    }

    step_outcome step(const step_input& input) override
    {
        const std::size_t stride = d_grid.stride();
        if (d_signal_length > 0) {
            const std::size_t position = input.first % d_signal_length;
            if (position >= windows_in_signal() * stride)
                return {std::min(input.count, d_signal_length - position), 0};
        }
        const window_run windows = find_windows(input, follow_region());
        const bool ends = windows.count == 0 && input.last && d_partial && d_carried > 0;
        if (windows.count == 0 && !ends)
            return {};
        const std::size_t averages = ends ? d_carried : d_averages;
        auto* left_out = d_partial ? static_cast<std::uint64_t*>(input.result) : nullptr;
        const row_batch batch{(d_carried + windows.count) / averages,
                              {},
                              input.first - d_carried * stride,
                              averages * stride,
                              d_partial ? averages : 0,
                              (averages - 1) * stride + d_grid.span(),
                              left_out};
        auto* results = d_partial ? reinterpret_cast<float*>(left_out + batch.rows)
                                  : static_cast<float*>(input.result);
        if (d_planes.empty()) {
            d_kernels->run(d_grid, windows, results, results + batch.rows * d_grid.profile_size());
        } else {
            if (!ends)
                fill_planes(windows);
            average(windows.count, averages, results, left_out);
        }
        return {ends ? 0 : windows.offset(windows.count - 1) + stride, announce(input, batch)};
    }

    void fill_planes(const window_run& windows)
    {
        float* profiles = d_planes.front().rows.data();
        d_kernels->run(d_grid, windows, profiles, d_planes.back().rows.data());
        if (!d_partial)
            return;
        // A surface is finite if its profile is.
        const int size = d_grid.profile_size();
        backend().zero(d_marks.data(), windows.count * sizeof(int), stream_id::compute);
        run_pass(backend(), mark_spoilt_rows{profiles, size, d_marks.data()},
                 static_cast<int>(windows.count), size);
    }

    void average(std::size_t windows, std::size_t averages, float* means, std::uint64_t* left_out)
    {
        for (averaged_plane& plane : d_planes) {
            const averaging_step pass{plane.rows.data(),
                                      d_marks.data(),
                                      means,
                                      left_out,
                                      plane.carried.data(),
                                      plane.spare.data(),
                                      static_cast<int>(plane.size),
                                      static_cast<int>(windows),
                                      static_cast<int>(d_carried),
                                      static_cast<int>(averages)};
            run_pass(backend(), pass, pass.groups(), pass.size);
            std::swap(plane.carried, plane.spare);
            means += (d_carried + windows) / averages * plane.size;
        }
        d_carried = (d_carried + windows) % averages;
    }

    void restart() override { d_carried = 0; }

    cyclo_grid d_grid;
    std::size_t d_averages, d_signal_length, d_most_windows;
    bool d_partial;
    std::unique_ptr<cyclo_kernels> d_kernels;
    std::vector<averaged_plane> d_planes;
    buffer<int> d_marks;       ///< For each window of a step: whether it is left out.
    std::size_t d_carried = 0; ///< Windows in the unfinished mean.

    std::mutex d_mutex;
    std::optional<cyclo_region> d_region; ///< Asked for, and not yet in d_grid.
};

} // namespace

cyclo_method parse_cyclo_method(const std::string& name)
{
    return static_cast<cyclo_method>(argument_check(owner).choice("method", name, {"fam", "ssca"}));
}

void cyclo_region::validate() const
{
    for (const auto& [name, given] :
         {std::pair{"frequency_range", frequency}, {"alpha_range", alpha}})
        argument_check(owner).that(given.low <= given.high, name,
                                   text('(', given.low, ", ", given.high, ')'),
                                   "two numbers, the lower first");
}

cyclo_region cyclo_region::per_sample(double sample_rate) const
{
    argument_check(owner).positive("sample_rate", sample_rate);
    validate();
    return {{frequency.low / sample_rate, frequency.high / sample_rate},
            {alpha.low / sample_rate, alpha.high / sample_rate}};
}

void cyclo_config::validate() const
{
    const argument_check check(owner);
    const auto power_of_two = [&](const char* name, std::int64_t value, std::int64_t high) {
        check.that(value >= 16 && value <= high && is_power_of_two(value), name, value,
                   text("a power of two from 16 to ", high));
    };
    power_of_two("channels", channels, 1024);
    power_of_two("frames", frames, 4096);
    if (method == cyclo_method::ssca) {
        const auto most = static_cast<std::int64_t>(4 * most_ssca_cells) / (channels * channels);
        check.that(frames <= most, "frames", frames,
                   text("at most ", most, " for ssca with ", channels, " channels"));
    }
    check.within("averages", averages, 1, most_averages);
    check.that(signal_length >= 0, "signal_length", signal_length, "at least 0");
    check.that(signal_length == 0 || !partial, "signal_length", signal_length, "0 with partial");
    region.validate();
    if (frequency_bins != 0 || alpha_bins != 0) {
        check.within("frequency_bins", frequency_bins, 1, 2 * channels);
        check.within("alpha_bins", alpha_bins, 1, 2 * stride());
        check.within("frequency_bins * alpha_bins", frequency_bins * alpha_bins, 1,
                     largest_surface);
    }
}

std::unique_ptr<cyclo_engine> cyclo_engine::make(const cyclo_config& config,
                                                 const engine_options& options)
{
    return std::make_unique<cyclo_engine_impl>(config, options);
}

} // namespace gr::gpudsp
