// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/packets.h>
#include <gnuradio/gpudsp/engine/sample_clock.h>

#include <optional>

namespace gr::gpudsp {

/// Bytes that belong to someone else.
struct byte_view {
    const std::uint8_t* data = nullptr;
    std::size_t size = 0;

    byte_view part(std::size_t first, std::size_t count) const { return {data + first, count}; }
    byte_view after(std::size_t first) const { return part(first, size - first); }
};

enum class packet_verdict { good, ignored, malformed };

struct sample_packet {
    packet_verdict verdict = packet_verdict::malformed; ///< The rest is set only if it is good.
    const std::uint8_t* samples = nullptr;              ///< In the frame, as they were sent.
    std::size_t count = 0;                              ///< At least 1.
    std::uint64_t number = 0;                           ///< VITA-49's has 4 bits.
    std::optional<timestamp> time{};                    ///< Of the first sample.
    std::optional<std::uint32_t> stream_id{};
    bool difi = false; ///< Its header has the fields that DIFI prescribes.
};

/// Finds the samples in an Ethernet frame, with or without VLAN tags, that holds IPv4 and UDP.
/// Whatever the bytes are, it reads none outside `frame`.
sample_packet parse_frame(byte_view frame, const packet_config& config);

/// Copies `count` of a packet's samples, from `first` on, in this machine's byte order.
void copy_samples(const sample_packet& packet, const packet_config& config, std::size_t first,
                  std::size_t count, void* to);

} // namespace gr::gpudsp
