// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "packets/packet_parser.h"

#include <bitset>

namespace gr::gpudsp {

/// Joins packets into one stream whose breaks are jumps in time. It never waits for a packet: one
/// that has been overtaken has already become a gap, and is dropped.
class packet_sequencer
{
public:
    /// A packet further behind than so many is not late: its sender has started again.
    static constexpr int longest_delay = 256;

    struct placement {
        bool accepted = false;
        std::optional<timestamp> stamp{}; ///< Set if the stream needs one at the packet's start.
    };

    explicit packet_sequencer(const packet_config& config);

    /// Counts any packet. `now` dates a stream whose packets carry no time.
    placement place(const sample_packet& packet, const timestamp& now);

    /// Says that nobody listened for a while. The next packet is dated and stamped as a first one.
    void interrupt() { d_clock = sample_clock(d_config.sample_rate); }

    const packet_counts& counts() const { return d_counts; }

private:
    bool is_ours(const sample_packet& packet);

    /// Packets missing before this one by its number; below 0 if it is behind.
    std::int64_t packets_skipped(const sample_packet& packet) const;

    /// When the packet's samples begin, or nothing if it is late.
    std::optional<timestamp> start_of(const sample_packet& packet, const timestamp& now) const;

    void remember(const sample_packet& packet, const timestamp& start);

    packet_config d_config;
    packet_counts d_counts;
    sample_clock d_clock; ///< As the blocks downstream have it.
    std::uint64_t d_position = 0;
    std::optional<std::uint32_t> d_stream_id;

    // Of the last packet accepted.
    std::uint64_t d_number = 0;
    std::size_t d_count = 0;
    timestamp d_start;
    std::bitset<16> d_missed; ///< The 4-bit numbers that were last skipped.
};

} // namespace gr::gpudsp
