// SPDX-License-Identifier: GPL-3.0-or-later
#include "packets/byte_order_finder.h"

#include <algorithm>
#include <bitset>
#include <complex>

namespace gr::gpudsp {

namespace {

constexpr int most_packets = 64;

int value_at(const std::uint8_t* bytes, bool big)
{
    return static_cast<std::int16_t>(big ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0]);
}

/// The power that is left when each sample is predicted from the one before, and at least 1.
double unpredictable_power(const sample_packet& packet, bool big)
{
    const auto sample = [&](std::size_t i) {
        return std::complex<double>(value_at(packet.samples + 4 * i, big),
                                    value_at(packet.samples + 4 * i + 2, big));
    };
    double power = 0, power_before = 1e-9;
    std::complex<double> correlation;
    for (std::size_t i = 1; i < packet.count; ++i) {
        power += std::norm(sample(i));
        power_before += std::norm(sample(i - 1));
        correlation += sample(i) * std::conj(sample(i - 1));
    }
    return 1 + (power - std::norm(correlation) / power_before) / static_cast<double>(packet.count);
}

/// Whether the samples, read as big-endian, are clipped, or are 8 bits wide, or take only a few
/// values. Then their low bytes are no noise, and the wrong order may be the quieter one.
bool has_regular_low_bytes(const sample_packet& packet)
{
    std::bitset<256> high_bytes;
    std::size_t clipped = 0, with_low_bits = 0;
    for (const std::uint8_t* at = packet.samples; at < packet.samples + 4 * packet.count; at += 2) {
        high_bytes[at[0]] = true;
        with_low_bits += at[1] != 0 ? 1 : 0;
        clipped += std::abs(value_at(at, true)) >= 32767 ? 1 : 0;
    }
    return high_bytes.count() <= 8 || with_low_bits <= packet.count / 4 ||
           clipped > packet.count / 8;
}

} // namespace

byte_order_finder::byte_order_finder(const packet_config& config)
    : d_config(config),
      d_packets_left(config.order == byte_order::usual && config.format == sample_format::ci16
                         ? most_packets
                         : 0)
{
}

bool byte_order_finder::judge(const sample_packet& packet)
{
    // A sender may begin with zeros for any length of time.
    if (std::all_of(packet.samples, packet.samples + 4 * packet.count,
                    [](std::uint8_t byte) { return byte == 0; }))
        return false;
    const double ratio = unpredictable_power(packet, false) / unpredictable_power(packet, true);
    // Noise that is alike in both orders stays within this, by eight standard deviations.
    const double clear = std::min(0.5, std::exp(-8 / std::sqrt(packet.count)));
    const bool little = packet.count >= 8 && ratio < (has_regular_low_bytes(packet) ? 1e-6 : clear);
    d_packets_left = little || ratio > 1 / clear ? 0 : d_packets_left - 1;
    if (little)
        d_config.order = byte_order::little;
    return little;
}

} // namespace gr::gpudsp
