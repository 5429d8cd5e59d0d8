// SPDX-License-Identifier: GPL-3.0-or-later
#include "packets/packet_parser.h"

#include "core/arguments.h"
#include "core/stored_sample.h"

#include <cstring>

namespace gr::gpudsp {

namespace {

const sample_packet malformed{packet_verdict::malformed};
const sample_packet ignored{packet_verdict::ignored};

/// No clock is this far on, and a time beyond it would overflow.
constexpr double latest_seconds = 1e12;

argument_check check() { return argument_check("dpdk_source"); }

bool is_big_endian(const packet_config& config)
{
    return config.order == byte_order::usual ? config.protocol == packet_protocol::vita49
                                             : config.order == byte_order::big;
}

std::uint64_t number_at(byte_view bytes, std::size_t first, std::size_t size, bool big = true)
{
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < size; ++i)
        value = value << 8 | bytes.data[first + (big ? i : size - 1 - i)];
    return value;
}

unsigned bits(std::uint64_t word, int lowest, int count = 1)
{
    return word >> lowest & ((1U << count) - 1);
}

sample_packet holding(byte_view payload, std::uint64_t number, const packet_config& config)
{
    const std::size_t item = item_size(config.format);
    if (payload.size % item != 0)
        return malformed;
    if (payload.size == 0)
        return ignored;
    return {packet_verdict::good, payload.data, payload.size / item, number};
}

sample_packet parse_counted(byte_view datagram, const packet_config& config)
{
    if (datagram.size < 8)
        return malformed;
    return holding(datagram.after(8), number_at(datagram, 0, 8, is_big_endian(config)), config);
}

/// What VITA-49's fractional time stamp counts.
enum class fraction_kind { none, samples, picoseconds, free_running };

/// Empty if the stamp makes no sense.
std::optional<timestamp> vita_time(std::optional<std::uint64_t> seconds, fraction_kind kind,
                                   std::uint64_t fraction, double sample_rate)
{
    if (kind == fraction_kind::free_running)
        seconds.reset();
    const long double rate = kind == fraction_kind::picoseconds ? 1e12 : sample_rate;
    const auto ticks = static_cast<long double>(fraction);
    if (ticks >= rate * (seconds ? 1 : latest_seconds))
        return std::nullopt;
    const long double rest = std::fmod(ticks, rate);
    const std::int64_t whole = std::llround((ticks - rest) / rate);
    return timestamp{static_cast<std::int64_t>(seconds.value_or(0)) + whole} +
           static_cast<double>(rest / rate);
}

/// Whether a trailer says that the data is not valid, or that samples are missing within it.
bool disowns_samples(std::uint64_t trailer)
{
    return (bits(trailer, 30) != 0 && bits(trailer, 18) == 0) ||
           (bits(trailer, 24) != 0 && bits(trailer, 12) != 0);
}

/// The header's bits: 31-28 type, 27 class present, 26 trailer present, 24 spectral data, 23-22
/// kind of seconds, 21-20 kind of fraction, 19-16 packet count, 15-0 size in 32-bit words. Then
/// come, each if present: stream (4 bytes), class (8), seconds (4), fraction (8), samples, trailer.
sample_packet parse_vita49(byte_view datagram, const packet_config& config)
{
    if (datagram.size < 4)
        return malformed;
    const std::uint64_t header = number_at(datagram, 0, 4);
    const unsigned type = bits(header, 28, 4);
    if (type > 7 || 4 * bits(header, 0, 16) != datagram.size)
        return malformed;
    if (type > 1 || bits(header, 24) != 0)
        return ignored;

    const auto kind = static_cast<fraction_kind>(bits(header, 20, 2));
    const std::size_t class_at = type == 1 ? 8 : 4;
    const std::size_t seconds_at = class_at + 8 * bits(header, 27);
    const std::size_t fraction_at = seconds_at + (bits(header, 22, 2) != 0 ? 4 : 0);
    const std::size_t samples_at = fraction_at + (kind != fraction_kind::none ? 8 : 0);
    const std::size_t trailer = 4 * bits(header, 26);
    if (samples_at + trailer > datagram.size)
        return malformed;
    const std::size_t room = datagram.size - samples_at - trailer;
    const unsigned pad_bits = seconds_at > class_at ? bits(datagram.data[class_at], 3, 5) : 0;
    if (pad_bits % 8 != 0 || pad_bits / 8 > room)
        return malformed;
    if (trailer > 0 && disowns_samples(number_at(datagram, datagram.size - 4, 4)))
        return ignored;

    sample_packet packet =
        holding(datagram.part(samples_at, room - pad_bits / 8), bits(header, 16, 4), config);
    if (type == 1)
        packet.stream_id = number_at(datagram, 4, 4);
    packet.difi = type == 1 && seconds_at > class_at && fraction_at > seconds_at &&
                  kind == fraction_kind::picoseconds && trailer == 0;
    if (kind == fraction_kind::none)
        return packet;
    std::optional<std::uint64_t> seconds;
    if (fraction_at > seconds_at)
        seconds = number_at(datagram, seconds_at, 4);
    packet.time = vita_time(seconds, kind, number_at(datagram, fraction_at, 8), config.sample_rate);
    return packet.time ? packet : malformed;
}

bool checksum_holds(byte_view header)
{
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < header.size; i += 2)
        sum += number_at(header, i, 2);
    return sum % 0xffff == 0;
}

sample_packet parse_ipv4(byte_view packet, const packet_config& config)
{
    constexpr std::size_t shortest_header = 20, udp_header = 8;
    constexpr unsigned udp = 17;
    if (packet.size < shortest_header || bits(packet.data[0], 4, 4) != 4)
        return malformed;
    const std::size_t header = 4 * bits(packet.data[0], 0, 4);
    const std::size_t total = number_at(packet, 2, 2); // Ethernet may have padded it.
    if (header < shortest_header || total < header || total > packet.size ||
        !checksum_holds(packet.part(0, header)))
        return malformed;
    const std::uint64_t fragment = number_at(packet, 6, 2);
    if (packet.data[9] != udp || bits(fragment, 0, 13) != 0) // Later fragments name no port.
        return ignored;

    const byte_view segment = packet.part(header, total - header);
    if (segment.size < udp_header)
        return malformed;
    if (number_at(segment, 2, 2) != static_cast<std::uint64_t>(config.udp_port))
        return ignored;
    if (bits(fragment, 13) != 0 || number_at(segment, 4, 2) != segment.size)
        return malformed;
    return config.protocol == packet_protocol::vita49
               ? parse_vita49(segment.after(udp_header), config)
               : parse_counted(segment.after(udp_header), config);
}

template <class Word, class Swap>
void copy_swapped(const std::uint8_t* from, std::size_t bytes, void* to, Swap swap)
{
    for (std::size_t i = 0; i < bytes; i += sizeof(Word)) {
        Word word;
        std::memcpy(&word, from + i, sizeof(word));
        word = swap(word);
        std::memcpy(static_cast<char*>(to) + i, &word, sizeof(word));
    }
}

} // namespace

packet_protocol parse_packet_protocol(const std::string& name)
{
    return static_cast<packet_protocol>(check().choice("protocol", name, {"vita49", "counter"}));
}

byte_order parse_byte_order(const std::string& name)
{
    return static_cast<byte_order>(check().choice("byte_order", name, {"auto", "big", "little"}));
}

void packet_config::validate() const
{
    check().within("sample_rate", sample_rate, 1, 1e12);
    check().within("udp_port", udp_port, 1, 65535);
    check().within("stream_id", stream_id, -1, 0xffffffff);
    check().that(stream_id < 0 || protocol == packet_protocol::vita49, "stream_id", stream_id,
                 "-1, since counted packets have none");
}

sample_packet parse_frame(byte_view frame, const packet_config& config)
{
    constexpr std::uint64_t ipv4 = 0x0800, vlan = 0x8100, outer_vlan = 0x88a8;
    for (std::size_t at = 12; at + 2 <= frame.size; at += 4) {
        const std::uint64_t type = number_at(frame, at, 2);
        if (type == ipv4)
            return parse_ipv4(frame.after(at + 2), config);
        if (type != vlan && type != outer_vlan)
            return ignored;
    }
    return malformed;
}

void copy_samples(const sample_packet& packet, const packet_config& config, std::size_t first,
                  std::size_t count, void* to)
{
    const std::size_t item = item_size(config.format);
    const std::size_t word =
        with_stored_type(config.format, [](auto type) { return sizeof(type.i); });
    const std::uint8_t* from = packet.samples + first * item;
    if (word == 1 || is_big_endian(config) == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        std::memcpy(to, from, count * item);
    else if (word == 2)
        copy_swapped<std::uint16_t>(from, count * item, to,
                                    [](auto value) { return __builtin_bswap16(value); });
    else
        copy_swapped<std::uint32_t>(from, count * item, to,
                                    [](auto value) { return __builtin_bswap32(value); });
}

} // namespace gr::gpudsp
