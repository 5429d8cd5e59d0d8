// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/fsk_waveform.h"

#include "core/arguments.h"

namespace gr::gpudsp {

namespace {

constexpr std::size_t bandpass_taps = 200;
constexpr double fewest_samples_per_bit = 2;
constexpr double most_samples_per_bit = 3000;

std::size_t matched_taps(const fsk_signal& signal)
{
    return static_cast<std::size_t>(std::nearbyint(signal.samples_per_bit()));
}

/// A Hamming-windowed sinc with a gain of 1. `cutoff` is in cycles a sample.
std::vector<double> lowpass(double cutoff)
{
    constexpr double last = bandpass_taps - 1;
    std::vector<double> taps(bandpass_taps);
    double sum = 0;
    for (std::size_t i = 0; i < taps.size(); ++i) {
        const double angle = 2 * pi * cutoff * (i - last / 2);
        taps[i] = std::sin(angle) / angle * (0.54 - 0.46 * std::cos(2 * pi * i / last));
        sum += taps[i];
    }
    for (double& tap : taps)
        tap /= sum;
    return taps;
}

} // namespace

const fsk_signal& validated(const fsk_signal& signal, const std::string& owner)
{
    const argument_check check(owner);
    check.positive("sample_rate", signal.sample_rate);
    const double slowest = signal.sample_rate / most_samples_per_bit;
    const double fastest = signal.sample_rate / fewest_samples_per_bit;
    check.that(signal.bit_rate >= slowest && signal.bit_rate <= fastest, "bit_rate",
               signal.bit_rate,
               text("from ", slowest, " to ", fastest, " (a bit lasts ", fewest_samples_per_bit,
                    " to ", most_samples_per_bit, " samples)"));
    const double nyquist = signal.sample_rate / 2;
    check.that(signal.deviation > 0 && signal.deviation < nyquist, "deviation", signal.deviation,
               text("above 0 and below ", nyquist, " (half the sample rate)"));
    check.within("offset", signal.offset, -nyquist, nyquist);
    return signal;
}

const fsk_signal& validated_for_samples(const fsk_signal& signal, const std::string& owner)
{
    validated(signal, owner);
    argument_check(owner).that(
        is_complex(signal.format) || std::abs(signal.offset) >= signal.deviation, "offset",
        signal.offset,
        "at least the deviation, since real samples cannot tell a tone from its mirror image");
    return signal;
}

fsk_signal at_baseband(fsk_signal signal)
{
    signal.offset = 0;
    signal.format = sample_format::cf32;
    return signal;
}

std::size_t filter_length(const fsk_signal& signal)
{
    return bandpass_taps + matched_taps(signal) - 1;
}

std::vector<std::complex<double>> tone_filter(const fsk_signal& signal, int bit)
{
    const double deviation = signal.deviation / signal.sample_rate;
    const std::vector<double> bandpass =
        lowpass(std::min(deviation + 0.5 / signal.samples_per_bit(), 0.5));
    const std::size_t matched = matched_taps(signal);
    std::vector<std::complex<double>> taps(filter_length(signal));
    for (std::size_t m = 0; m < matched; ++m) {
        const auto tap = std::polar(1.0 / matched, 2 * pi * (2 * bit - 1) * deviation * m);
        for (std::size_t i = 0; i < bandpass.size(); ++i)
            taps[m + i] += tap * bandpass[i];
    }
    for (std::size_t i = 0; i < taps.size(); ++i)
        taps[i] *= std::polar(1.0, 2 * pi * signal.offset / signal.sample_rate * i);
    return taps;
}

std::size_t packet_length(const fsk_signal& signal, std::size_t bits)
{
    return static_cast<std::size_t>(std::ceil(bits * signal.samples_per_bit()));
}

std::vector<cfloat> fsk_packet(const fsk_signal& signal, const std::vector<std::uint8_t>& bits,
                               double lead)
{
    const double samples_per_bit = signal.samples_per_bit();
    const double turn = 2 * pi * signal.deviation / signal.sample_rate;
    const std::complex<double> steps[2] = {std::polar(1.0, -turn), std::polar(1.0, turn)};
    std::vector<cfloat> packet(packet_length(signal, bits.size()));
    std::size_t n = 0;
    double balance = 0; // Ones less zeros so far.
    for (std::size_t k = 0; k < bits.size(); ++k) {
        const double level = 2.0 * bits[k] - 1;
        auto value = std::polar(
            1.0, turn * (level * (n + lead - k * samples_per_bit) + balance * samples_per_bit));
        for (; n + lead < (k + 1) * samples_per_bit; ++n) {
            packet[n] = cfloat(value);
            value *= steps[bits[k]];
        }
        balance += level;
    }
    return packet;
}

} // namespace gr::gpudsp
