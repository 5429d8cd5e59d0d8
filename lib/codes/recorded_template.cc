// SPDX-License-Identifier: GPL-3.0-or-later
// Takes a code from a recording of its tag.
#include "codes/demodulator.h"
#include "core/arguments.h"
#include "dsp/dc_estimator.h"
#include "dsp/host_fft.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr const char* owner = "cut_template";
constexpr std::size_t most_samples = std::size_t{1} << 24;
constexpr std::size_t fewest_bits = 8;

/// The samples, delayed by `delay`, without what lies outside the signal's band.
std::vector<cfloat> in_band(const std::vector<cfloat>& x, const fsk_signal& signal, double delay)
{
    const double edge = (signal.deviation + 2 * signal.bit_rate) / signal.sample_rate;
    const std::size_t size =
        next_power_of_two(x.size() + static_cast<std::size_t>(16 * signal.samples_per_bit()));
    host_fft fft(fft_kind::forward, size);
    cfloat* bins = fft.run(x);
    for (std::size_t bin = 0; bin < size; ++bin) {
        const double frequency = std::remainder(static_cast<double>(bin) / size, 1.0);
        const double gain = std::clamp(3 - 2 * std::abs(frequency) / edge, 0.0, 1.0);
        bins[bin] *= cfloat(std::polar(gain / size, -2 * pi * frequency * delay));
    }
    cpu_fft(fft_kind::inverse, size, 1, fft_planning::at_once).run(bins, fft.in());
    return {fft.in(), fft.in() + x.size()};
}

/// The interval that most exceeds a third of the highest power that lasts for some bits.
interval loudest_interval(const std::vector<cfloat>& x, std::size_t lasting)
{
    std::vector<double> before{0};
    for (const cfloat value : x)
        before.push_back(before.back() + std::norm(std::complex<double>(value)));
    double highest = 0;
    for (std::size_t n = lasting; n < before.size(); ++n)
        highest = std::max(highest, (before[n] - before[n - lasting]) / lasting);

    return best_interval(static_cast<std::int64_t>(x.size()),
                         [&](std::int64_t n) { return before[n + 1] - before[n] - highest / 3; });
}

/// d is largest at the bits' centres, so its square has a line at the bit rate. This is that line
/// against the mean, with the phase 0 if a centre lies on sample 0.
std::complex<double> bit_clock(const float* d, std::size_t count, double samples_per_bit)
{
    std::complex<double> line = 0, of_constant = 0;
    double sum = 0;
    for (std::size_t n = 0; n < count; ++n) {
        const auto turn = std::polar(1.0, 2 * pi * n / samples_per_bit);
        line += turn * double{d[n] * d[n]};
        of_constant += turn;
        sum += d[n] * d[n];
    }
    return line / sum - of_constant / static_cast<double>(count);
}

std::vector<float> d_of(const std::vector<cfloat>& x, const fsk_signal& baseband)
{
    cpu_device host(1);
    const std::vector<float> padded = demodulator(host, baseband).padded_d(x);
    return {padded.begin() + 1, padded.end() - 1};
}

std::vector<std::uint8_t> decide_bits(const std::vector<float>& d, std::size_t count,
                                      const fsk_signal& signal)
{
    const bool is_fsk = signal.modulation == keying::fsk;
    std::vector<std::uint8_t> bits(is_fsk ? 0 : 1);
    for (double centre = first_bit_centre(signal); bits.size() < count;
         centre += signal.samples_per_bit()) {
        const bool high = d[std::min<std::size_t>(std::lround(centre), d.size() - 1)] > 0;
        const int before = signal.modulation == keying::psk ? bits.back() : 0;
        bits.push_back(is_fsk ? int{high} : before ^ int{!high});
    }
    return bits;
}

double correlation(const std::vector<float>& a, const std::vector<float>& b)
{
    const auto dot = [](const std::vector<float>& x, const std::vector<float>& y) {
        return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
    };
    return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

} // namespace

named_code cut_template(const std::string& name, const fsk_signal& signal, const void* samples,
                        std::size_t count)
{
    const fsk_signal baseband = at_baseband(validated_for_samples(signal, owner));
    const double samples_per_bit = signal.samples_per_bit();
    const std::size_t shortest = packet_length(signal, fewest_bits);
    const argument_check check(owner);
    check.within("the number of samples", count, shortest, most_samples);

    // A margin of silence lets the packet begin or end with the recording.
    const auto margin = static_cast<std::int64_t>(2 * samples_per_bit);
    const interval held{0, static_cast<std::int64_t>(count)};
    std::vector<cfloat> x = without_dc(signal, samples, count);
    x = baseband_of(signal, x.data(), held, {-margin, held.end + margin});
    const interval loud = loudest_interval(in_band(x, signal, 0), shortest);
    const auto bits = static_cast<std::size_t>(std::lround(loud.size() / samples_per_bit));
    check.that(bits >= fewest_bits, "the strongest burst", text(bits, " bits long"),
               text("at least ", fewest_bits));

    const std::vector<float> d = d_of(x, baseband);
    const double centre = std::arg(bit_clock(&d[loud.begin], loud.size(), samples_per_bit)) /
                          (2 * pi) * samples_per_bit;
    const double start =
        loud.begin + std::remainder(centre - first_bit_centre(signal), samples_per_bit);
    const auto whole = static_cast<std::size_t>(std::max(start, 0.0));
    std::vector<cfloat> aligned = in_band(x, signal, whole - start);
    aligned.erase(aligned.begin(), aligned.begin() + whole);
    aligned.resize(packet_length(signal, bits));

    const std::vector<float> seen = d_of(aligned, baseband);
    named_code code{name, decide_bits(seen, bits, signal), std::move(aligned)};
    const std::vector<float> clean = d_of(packet_waveform(baseband, code.bits), baseband);
    // At a wrong bit rate the bits still come out plausible, but their clock has no steady phase.
    const double clock = std::abs(bit_clock(seen.data(), seen.size(), samples_per_bit) /
                                  bit_clock(clean.data(), clean.size(), samples_per_bit));
    const double fit = correlation(seen, clean) * std::min(2 * clock, 1.0);
    check.that(fit >= 0.85, "the strongest burst's likeness to a clean packet", fit,
               "at least 0.85: record the tag closer, or check bit_rate, deviation and offset");
    return code;
}

} // namespace gr::gpudsp
