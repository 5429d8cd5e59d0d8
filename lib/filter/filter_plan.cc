// SPDX-License-Identifier: GPL-3.0-or-later
#include "filter/filter_plan.h"

#include "core/arguments.h"
#include "dsp/overlap_save.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr std::int64_t longest = 1 << 20;

/// Up to so many products of a sample and a real number for each input sample, direct
/// convolution is the faster.
constexpr double most_direct_products = 32;

argument_check check() { return argument_check("fir_filter"); }

bool has_real_weights(const filter_config& config)
{
    return config.offset == 0 && std::all_of(config.taps.begin(), config.taps.end(),
                                             [](const auto& tap) { return tap.imag() == 0; });
}

} // namespace

filter_method parse_filter_method(const std::string& name)
{
    return static_cast<filter_method>(check().choice("method", name, {"auto", "direct", "fft"}));
}

void validate_taps(const filter_taps& taps, std::int64_t most)
{
    const auto count = static_cast<std::int64_t>(taps.size());
    check().that(count >= 1 && count <= most, "the number of taps", count,
                 text("from 1 to ", most, most < longest ? ", which most_taps can raise" : ""));
    for (const cfloat tap : std::vector<cfloat>(taps.begin(), taps.end()))
        if (!is_finite(tap))
            check().that(false, "a tap", tap, "finite");
}

void filter_config::validate() const
{
    check().within("most_taps", most_taps, 0, longest);
    validate_taps(taps, room_for_taps(*this));
    check().within("decimation", decimation, 1, longest);
    check().positive("sample_rate", sample_rate);
    check().that(std::abs(offset) <= sample_rate / 2, "offset", offset,
                 text("within half of sample_rate, which is ", sample_rate));
}

std::int64_t room_for_taps(const filter_config& config)
{
    const auto twice = static_cast<std::int64_t>(2 * config.taps.size());
    return config.most_taps > 0 ? config.most_taps : std::clamp<std::int64_t>(twice, 2048, longest);
}

int filter_fft_size(std::int64_t taps, bool on_gpu)
{
    // One kernel wins even when it keeps only a quarter of each frame.
    if (on_gpu && taps <= fused_filter_size * 3 / 4)
        return fused_filter_size;
    return static_cast<int>(next_power_of_two(std::max<std::int64_t>(4 * taps, 1024)));
}

filter_shape choose_shape(const filter_config& config, bool on_gpu)
{
    filter_shape shape{config.format, static_cast<int>(config.taps.size()),
                       static_cast<int>(config.decimation)};
    const double products =
        (!on_gpu && has_real_weights(config) ? 1.0 : 2.0) * shape.taps / shape.decimation;
    if (config.method == filter_method::fft ||
        (config.method == filter_method::automatic && products > most_direct_products))
        shape.fft_size = filter_fft_size(shape.taps, on_gpu);
    return shape;
}

std::vector<cfloat> filter_weights(const filter_taps& taps, const oscillator& mixer,
                                   const filter_shape& shape)
{
    std::vector<cdouble> moved(taps.size());
    for (std::size_t k = 0; k < taps.size(); ++k)
        moved[k] = taps[k] * oscillator::phasor(k * mixer.step);
    if (shape.fft_size == 0)
        return {moved.rbegin(), moved.rend()};
    return overlap_save_response(moved, shape.fft_size, taps.size() - 1);
}

} // namespace gr::gpudsp
