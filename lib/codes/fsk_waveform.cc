// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/fsk_waveform.h"

#include "core/arguments.h"
#include "dsp/interpolation.h"
#include "dsp/mixer.h"
#include "dsp/stream_view.h"

namespace gr::gpudsp {

namespace {

constexpr std::size_t bandpass_taps = 200;
constexpr double fewest_samples_per_bit = 2;
constexpr double longest_matched_filter = 3000;

std::size_t bits_in_filter(const fsk_signal& signal)
{
    return signal.modulation == keying::fsk ? 1 : 2;
}

std::size_t matched_taps(const fsk_signal& signal)
{
    return bits_in_filter(signal) *
           static_cast<std::size_t>(std::nearbyint(signal.samples_per_bit()));
}

/// A Hamming-windowed sinc with a gain of 1. `cutoff` is in cycles a sample.
std::vector<double> lowpass(double cutoff)
{
    constexpr double last = bandpass_taps - 1;
    std::vector<double> taps(bandpass_taps);
    double sum = 0;
    for (std::size_t i = 0; i < taps.size(); ++i) {
        taps[i] = windowed_sinc(i - last / 2, cutoff, last / 2);
        sum += taps[i];
    }
    for (double& tap : taps)
        tap /= sum;
    return taps;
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

/// Turns FSK into GFSK. The Gaussian filter changes the phase only near a change of tone.
void round_corners(const fsk_signal& signal, const std::vector<std::uint8_t>& bits, double lead,
                   std::vector<cfloat>& packet)
{
    constexpr int reach = 5, steps = 256; // In standard deviations, and table entries to each.
    const double sigma = signal.samples_per_bit() * gaussian_blur(signal);
    const double turn = 2 * pi * signal.deviation / signal.sample_rate;
    std::vector<double> excess(reach * steps + 2);
    for (std::size_t i = 0; i < excess.size(); ++i)
        excess[i] = ramp_excess(static_cast<double>(i) / steps);
    std::vector<float> phases(packet.size());
    const auto level = [&](std::size_t k) { return k < bits.size() ? 2 * bits[k] - 1 : 0; };
    for (std::size_t k = 0; k <= bits.size(); ++k) {
        const double bend = (level(k) - level(k - 1)) * turn * sigma;
        const double corner = k * signal.samples_per_bit() - lead;
        auto n = static_cast<std::size_t>(std::max(std::ceil(corner - reach * sigma), 0.0));
        for (; bend != 0 && n < packet.size() && n < corner + reach * sigma; ++n) {
            const double place = std::abs(n - corner) / sigma * steps;
            const auto i = static_cast<std::size_t>(place);
            phases[n] +=
                static_cast<float>(bend * (excess[i] + (place - i) * (excess[i + 1] - excess[i])));
        }
    }
    for (std::size_t n = 0; n < packet.size(); ++n)
        packet[n] *= std::polar(1.0F, phases[n]);
}

/// Each sample is the mean level over its own interval, so that edges fall between samples too.
std::vector<cfloat> psk_packet(const fsk_signal& signal, const std::vector<std::uint8_t>& bits,
                               double lead)
{
    std::vector<cfloat> packet(packet_length(signal, bits.size()));
    float level = 1;
    for (std::size_t k = 0; k < bits.size(); ++k) {
        level = signal.modulation == keying::psk ? 2.0F * bits[k] - 1
                : bits[k] != 0                   ? -level
                                                 : level;
        const double begin = k * signal.samples_per_bit() - lead + 0.5;
        const double end = begin + signal.samples_per_bit();
        for (auto n = static_cast<std::size_t>(std::max(begin, 0.0)); n < end && n < packet.size();
             ++n)
            packet[n] += level * static_cast<float>(std::min<double>(end, n + 1) -
                                                    std::max<double>(begin, n));
    }
    return packet;
}

void validate_keying(const fsk_signal& signal, const argument_check& check)
{
    const double nyquist = signal.sample_rate / 2;
    if (signal.modulation == keying::fsk) {
        check.that(signal.deviation > 0 && signal.deviation < nyquist, "deviation",
                   signal.deviation,
                   text("above 0 and below ", nyquist, " (half the sample rate)"));
        check.that(signal.bt == 0 || (signal.bt >= 0.2 && signal.bt <= 10), "bt", signal.bt,
                   "from 0.2 to 10, or 0 for no Gaussian filter");
    } else {
        check.that(signal.deviation == 0, "deviation", signal.deviation, "0 or left out for PSK");
        check.that(signal.bt == 0, "bt", signal.bt, "0 or left out for PSK");
    }
}

} // namespace

keying parse_keying(const std::string& name, const std::string& owner)
{
    constexpr keying named[] = {keying::fsk, keying::psk, keying::psk, keying::dpsk};
    return named[argument_check(owner).choice("modulation", name, {"fsk", "psk", "bpsk", "dpsk"})];
}

const fsk_signal& validated(const fsk_signal& signal, const std::string& owner)
{
    const argument_check check(owner);
    check.positive("sample_rate", signal.sample_rate);
    const double most_samples_per_bit = longest_matched_filter / bits_in_filter(signal);
    const double slowest = signal.sample_rate / most_samples_per_bit;
    const double fastest = signal.sample_rate / fewest_samples_per_bit;
    check.that(signal.bit_rate >= slowest && signal.bit_rate <= fastest, "bit_rate",
               signal.bit_rate,
               text("from ", slowest, " to ", fastest, " (a bit lasts ", fewest_samples_per_bit,
                    " to ", most_samples_per_bit, " samples)"));
    validate_keying(signal, check);
    check.within("offset", signal.offset, -signal.sample_rate / 2, signal.sample_rate / 2);
    return signal;
}

const fsk_signal& validated_for_samples(const fsk_signal& signal, const std::string& owner)
{
    validated(signal, owner);
    const bool is_fsk = signal.modulation == keying::fsk;
    argument_check(owner).that(
        is_complex(signal.format) ||
            std::abs(signal.offset) >= (is_fsk ? signal.deviation : signal.bit_rate / 2),
        "offset", signal.offset,
        text("at least ", is_fsk ? "the deviation" : "half the bit rate",
             ", since real samples cannot tell a tone from its mirror image"));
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
        lowpass(std::min(deviation + 0.5 * bits_in_filter(signal) / signal.samples_per_bit(), 0.5));
    const std::size_t matched = matched_taps(signal);
    std::vector<std::complex<double>> taps(filter_length(signal));
    for (std::size_t m = 0; m < matched; ++m) {
        const bool reversed = signal.modulation != keying::fsk && bit == 0 && m >= matched / 2;
        const auto tap =
            std::polar(1.0 / matched, reversed ? pi : 2 * pi * (2 * bit - 1) * deviation * m);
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

std::vector<std::uint8_t> demodulated_bits(const fsk_signal& signal,
                                           const std::vector<std::uint8_t>& bits)
{
    if (signal.modulation == keying::fsk)
        return bits;
    std::vector<std::uint8_t> stays;
    for (std::size_t k = 1; k < bits.size(); ++k)
        stays.push_back(bits[k] == (signal.modulation == keying::psk ? bits[k - 1] : 0) ? 1 : 0);
    return stays;
}

double first_bit_centre(const fsk_signal& signal)
{
    // Filters of even length leave half a sample of their delay in d.
    return (signal.samples_per_bit() * bits_in_filter(signal) + (filter_length(signal) - 1) % 2) /
           2;
}

std::vector<cfloat> packet_waveform(const fsk_signal& signal, const std::vector<std::uint8_t>& bits,
                                    double lead)
{
    if (signal.modulation != keying::fsk)
        return psk_packet(signal, bits, lead);
    std::vector<cfloat> packet = fsk_packet(signal, bits, lead);
    if (signal.bt > 0)
        round_corners(signal, bits, lead, packet);
    return packet;
}

std::vector<cfloat> packet_waveform(const fsk_signal& signal, const named_code& code)
{
    return code.waveform.empty() ? packet_waveform(signal, code.bits) : code.waveform;
}

double gaussian_blur(const fsk_signal& signal)
{
    return std::sqrt(std::log(2.0)) / (2 * pi * signal.bt);
}

double ramp_excess(double distance)
{
    return std::exp(-distance * distance / 2) / std::sqrt(2 * pi) -
           distance * std::erfc(distance / std::sqrt(2)) / 2;
}

std::vector<cfloat> baseband_of(const fsk_signal& signal, const cfloat* samples,
                                const interval& held, const interval& wanted)
{
    std::vector<cfloat> x(wanted.size());
    stream_view{samples, sample_format::cf32, held}.read(wanted, x.data());
    for (cfloat& value : x)
        if (!is_finite(value))
            value = 0;
    if (signal.offset != 0)
        rotate(x.data(), x.size(), -signal.offset / signal.sample_rate);
    return x;
}

} // namespace gr::gpudsp
