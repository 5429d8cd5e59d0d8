// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/search_plan.h"

#include "codes/carriers.h"
#include "codes/fsk_waveform.h"
#include "core/arguments.h"
#include "core/pipeline.h"
#include "correlate/simd.h"
#include "dsp/complex.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace gr::gpudsp {

namespace {

constexpr std::size_t most_codes = 65536;
constexpr std::size_t fewest_bits = 8;
constexpr std::size_t most_bits = 32768;
constexpr std::size_t longest_packet = std::size_t{1} << 22;

// Two properties of the filtered noise m, from a simulation of the design case. They depend
// little on the modulation index or on the samples in a bit.
constexpr double noise_bandwidth = 1.85;       ///< RMS, in radians a bit.
constexpr double neighbour_correlation = 0.16; ///< Correlation between adjacent bits.

/// A clean packet's z is about this times the root of its bits.
constexpr double clean_fit = 0.9;

/// The level that z crosses `rate` times a second, upwards or downwards, by Rice's formula.
double threshold_for(double rate, double bit_rate)
{
    return std::sqrt(2 * std::log(noise_bandwidth / pi * bit_rate / rate));
}

void validate_criterion(const code_search_config& config, const argument_check& check)
{
    if (config.threshold)
        check.that(*config.threshold > 0 && *config.threshold <= 1, "threshold", *config.threshold,
                   "above 0 and at most 1");
    const double highest = config.signal.bit_rate / 100;
    check.that(config.false_alarm_rate >= 1e-30 && config.false_alarm_rate <= highest,
               "false_alarm_rate", config.false_alarm_rate,
               text("from 1e-30 to ", highest, " (one in 100 bits)"));
}

void validate_waveform(const std::vector<cfloat>& waveform, std::size_t length,
                       const std::string& name, const argument_check& check)
{
    if (waveform.empty())
        return;
    check.that(waveform.size() == length, ("the length of template " + name).c_str(),
               waveform.size(),
               text(length, " samples: record it at this sample rate and bit rate"));
    check.positive(("the energy of template " + name).c_str(), energy_of(waveform.data(), length));
}

void validate_codes(const code_search_config& config, const argument_check& check)
{
    check.within("the number of codes", config.codes.size(), config.longest_code > 0 ? 0 : 1,
                 most_codes);
    const auto most = std::min(
        most_bits, static_cast<std::size_t>(longest_packet / config.signal.samples_per_bit()));
    if (config.longest_code > 0)
        check.within("longest_code", config.longest_code, fewest_bits, most);
    const double needed = std::ceil(
        std::pow(threshold_for(config.false_alarm_rate, config.signal.bit_rate) / clean_fit, 2));
    std::set<std::string> names;
    for (const auto& [name, bits, waveform] : config.codes) {
        const std::string quoted = '"' + name + '"';
        check.that(names.insert(name).second, "a code's name", quoted, "used only once");
        const std::string length = "the length of code " + quoted;
        check.that(bits.size() >= fewest_bits && bits.size() <= most, length.c_str(), bits.size(),
                   text("from ", fewest_bits, " to ", most, " bits"));
        check.that(config.threshold || bits.size() >= needed, length.c_str(), bits.size(),
                   text("at least ", needed, " bits to stand out at this false_alarm_rate; ",
                        "for a short sync word give a threshold, such as 0.85"));
        const auto [low, high] = std::minmax_element(bits.begin(), bits.end());
        check.that(*high <= 1, ("a bit of code " + quoted).c_str(), int{*high}, "0 or 1");
        check.that(*low != *high, ("code " + quoted).c_str(), text("all ", int{*low}),
                   "a mix of 0 and 1 to mark a time");
        const std::vector<std::uint8_t> shown = demodulated_bits(config.signal, bits);
        check.that(std::adjacent_find(shown.begin(), shown.end(), std::not_equal_to()) !=
                       shown.end(),
                   ("code " + quoted).c_str(), "the same change of phase throughout",
                   "a mix to mark a time");
        validate_waveform(waveform, packet_length(config.signal, bits.size()), quoted, check);
    }
}

/// The part of the threshold that a coarse lag must reach. It lies up to a quarter of a bit from
/// the peak, and where bits fall between coarse lags the template is blurred too.
double coarse_share(const search_geometry& geometry)
{
    if (geometry.by_score)
        return 0.65;
    return std::fmod(geometry.samples_per_bit, geometry.decimation) == 0 ? 0.8 : 0.74;
}

/// Eight packets to a window waste little on overlap. The largest size is slower for each point,
/// and long windows cost memory and delay, so those are taken only where a packet needs them.
std::size_t window_size(std::size_t coarse_length, std::size_t decimation)
{
    std::size_t size = std::min(next_power_of_two(8 * coarse_length), bank_shape::largest_size / 2);
    while (size * decimation > 2 * longest_packet)
        size /= 2;
    return std::clamp(next_power_of_two(std::max(size, 3 * coarse_length / 2)),
                      bank_shape::smallest_size, bank_shape::largest_size);
}

void design_bit_filter(search_plan& plan, bool is_gpu)
{
    const double reach = bit_filter_reach * plan.geometry.samples_per_bit;
    const double centre = plan.geometry.bit_centre;
    plan.first_tap = static_cast<int>(std::floor(centre - reach)) + 1;
    for (int t = plan.first_tap; t < centre + reach; ++t)
        plan.taps.push_back(static_cast<float>(reach - std::abs(t - centre)));
    const float sum = std::accumulate(plan.taps.begin(), plan.taps.end(), 0.0F);
    for (float& tap : plan.taps)
        tap /= sum;
    if (!is_gpu)
        plan.taps.resize(round_up(plan.taps.size(), correlate_simd::granule));
}

int coarse_length(std::size_t bits, const search_geometry& geometry)
{
    return static_cast<int>((bits - 1) * geometry.samples_per_bit / geometry.decimation) + 2;
}

std::size_t segments_in_window(std::size_t bits, const search_geometry& geometry)
{
    return ceil_div<std::size_t>(geometry.bank.cells, segment_cells(coarse_length(bits, geometry)));
}

search_geometry geometry_for(const code_search_config& config, std::size_t bits)
{
    search_geometry geometry{};
    geometry.samples_per_bit = config.signal.samples_per_bit();
    geometry.bit_centre = first_bit_centre(config.signal);
    geometry.decimation =
        std::max(1, static_cast<int>(geometry.samples_per_bit / coarse_lags_per_bit(bits)));
    geometry.margin = (config.signal.modulation == keying::fsk ? 2 : 3) *
                          static_cast<int>(geometry.samples_per_bit) +
                      2 * geometry.reach() + static_cast<int>(correlate_simd::granule);
    geometry.by_score = config.threshold.has_value();
    return geometry;
}

} // namespace

std::size_t longest_bits(const code_search_config& config)
{
    std::size_t bits = config.longest_code;
    for (const named_code& code : config.codes)
        bits = std::max(bits, code.bits.size());
    return bits;
}

double false_alarms_at(double threshold, double bit_rate)
{
    return noise_bandwidth / pi * bit_rate * std::exp(-threshold * threshold / 2);
}

float checked_threshold(const code_search_config& config, const std::string& owner)
{
    const argument_check check(owner);
    validate_criterion(config, check);
    validate_codes(config, check);
    return static_cast<float>(config.threshold.value_or(threshold_for(
        config.false_alarm_rate / carriers_of(config, owner).size(), config.signal.bit_rate)));
}

code_entry entry_for(const named_code& code, const fsk_signal& signal,
                     const search_geometry& geometry)
{
    const std::vector<std::uint8_t> bits = demodulated_bits(signal, code.bits);
    const auto count = static_cast<double>(bits.size());
    const double mean = 2 * std::accumulate(bits.begin(), bits.end(), 0) / count - 1;
    double neighbours = 0;
    for (std::size_t k = 1; k < bits.size(); ++k)
        neighbours += (2 * bits[k] - 1 - mean) * (2 * bits[k - 1] - 1 - mean);
    // Runs of equal bits add up correlated noise.
    const double norm = std::sqrt(count * (1 - mean * mean) +
                                  2 * neighbour_correlation * std::max(neighbours, 0.0));

    code_entry entry{};
    entry.length = static_cast<int>(packet_length(signal, code.bits.size()));
    entry.bits = static_cast<int>(bits.size());
    entry.coarse_length = coarse_length(code.bits.size(), geometry);
    entry.level_mean = static_cast<float>(mean);
    entry.level_norm = static_cast<float>(norm);
    entry.coarse_gate =
        static_cast<float>(coarse_share(geometry) * (geometry.by_score ? count : norm));
    return entry;
}

void fit_to_memory(search_plan& plan, const code_search_config& config, const device& on,
                   const std::string& owner, std::size_t extra_bytes, std::size_t reserved)
{
    const bank_shape& bank = plan.geometry.bank;
    const auto bytes_for = [&](std::size_t bits) {
        return (bank.size + packet_length(config.signal, bits) + bank.cells) * sizeof(float) +
               bits + extra_bytes +
               segments_in_window(bits, plan.geometry) * plan.carriers.size() *
                   segment::candidates * (pipeline::slots + 1) * sizeof(code_peak);
    };
    // Each of the pipeline's slots has a step's samples and four packets before them, cleaned and
    // as they came.
    const std::size_t cleaned =
        2 * pipeline::slots * sizeof(cfloat) * (plan.extent(1) + 4 * std::size_t(plan.longest));
    const std::size_t overhead =
        (on.is_gpu() ? 384 : 256) * mebibyte + 96 * plan.extent(1) + cleaned;
    const std::size_t available = on.free_memory() - reserved;
    std::size_t needed = overhead;
    std::size_t fitting = 0;
    for (const named_code& code : config.codes) {
        needed += bytes_for(code.bits.size());
        fitting += needed <= available ? 1 : 0;
    }
    argument_check(owner).that(needed <= available, "the number of codes", config.codes.size(),
                               text("at most ", fitting, " to fit the ", available / mebibyte,
                                    " MiB of memory available on ", on.name(), " (all would take ",
                                    needed / mebibyte, " MiB)"));
    // An array that grows lives beside its larger copy for a moment.
    const std::size_t growing = (available - overhead) / (5 * bytes_for(plan.longest_bits) / 2);
    plan.most_codes = std::clamp(growing, config.codes.size(), most_codes);
}

search_plan plan_search(const code_search_config& config, device& on, const std::string& owner)
{
    validated(config.signal, owner);
    const float threshold = checked_threshold(config, owner);

    search_plan plan{};
    plan.longest_bits = longest_bits(config);
    search_geometry& geometry = plan.geometry = geometry_for(config, plan.longest_bits);
    geometry.threshold = threshold;
    plan.carriers = carriers_of(config, owner);
    plan.longest = static_cast<int>(packet_length(config.signal, plan.longest_bits));
    plan.slack = static_cast<int>(geometry.samples_per_bit);
    design_bit_filter(plan, on.is_gpu());

    bank_shape& bank = geometry.bank;
    const int longest = coarse_length(plan.longest_bits, geometry);
    bank.size = window_size(longest, geometry.decimation);
    bank.cells = (bank.size - longest) / cell_peak::lags;
    bank.templates = std::max<std::size_t>(ceil_div<std::size_t>(config.codes.size(), 2), 1);
    geometry.hop = static_cast<int>(bank.cells * cell_peak::lags) * geometry.decimation;
    fit_to_memory(plan, config, on, owner);

    std::size_t segments = 0;
    for (const named_code& code : config.codes)
        segments += segments_in_window(code.bits.size(), geometry);
    // Several windows to a step spread the cost of launches, or give each CPU thread work.
    bank.windows = std::max((on.is_gpu() ? 1 << 22 : 1 << 18) / geometry.hop, 1);
    bank.windows = plan.windows_in_step(segments);
    return plan;
}

std::size_t search_plan::windows_in_step(std::size_t segments) const
{
    constexpr std::size_t most_peaks = 1 << 16;
    return std::clamp<std::size_t>(most_peaks /
                                       std::max<std::size_t>(segments * carriers.size(), 1),
                                   1, geometry.bank.windows);
}

search_plan plan_short_windows(search_plan plan, std::int64_t lags, const std::string& owner)
{
    search_geometry& geometry = plan.geometry;
    const std::size_t cells = ceil_div<std::size_t>(lags, cell_peak::lags * geometry.decimation);
    const std::size_t points = coarse_length(plan.longest_bits, geometry) + cells * cell_peak::lags;
    if (points > bank_shape::largest_size)
        throw std::invalid_argument(text(owner, ": a packet with its margins is longer than the ",
                                         bank_shape::largest_size * geometry.decimation,
                                         " samples of a window"));
    geometry.bank.size = std::max(next_power_of_two(points), bank_shape::smallest_size);
    geometry.bank.cells = cells;
    geometry.hop = static_cast<int>(cells * cell_peak::lags) * geometry.decimation;
    return plan;
}

} // namespace gr::gpudsp
