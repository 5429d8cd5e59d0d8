// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_format.h>

#include <cstdint>
#include <string>

namespace gr::gpudsp {

enum class packet_protocol {
    vita49,  ///< Signal data packets of VITA 49.0 or 49.2.
    counter, ///< A 64-bit count of packets, then samples.
};

/// `usual` is big for VITA-49 and little for a counter. In DIFI packets, the samples decide.
enum class byte_order { usual, big, little };

/// These throw std::invalid_argument for an unknown name. The usual byte order is "auto".
packet_protocol parse_packet_protocol(const std::string& name);
byte_order parse_byte_order(const std::string& name);

/// One stream of samples in UDP packets.
struct packet_config {
    double sample_rate = 0; ///< Hz
    int udp_port = 4991;    ///< The packets' destination.
    packet_protocol protocol = packet_protocol::vita49;
    sample_format format = sample_format::ci16;
    byte_order order = byte_order::usual; ///< Of the samples, and of a counter.
    std::int64_t stream_id = -1;          ///< VITA-49's, or -1 for the first that is seen.

    /// Throws std::invalid_argument, naming the field.
    void validate() const;
};

/// What became of the frames that arrived. Each is counted in one of the first four.
struct packet_counts {
    std::uint64_t accepted = 0;
    std::uint64_t malformed = 0;
    std::uint64_t late = 0;    ///< Overtaken or repeated.
    std::uint64_t ignored = 0; ///< Other traffic, or packets without usable samples.
    std::uint64_t gaps = 0;
    std::uint64_t samples_lost = 0;
};

} // namespace gr::gpudsp
