// SPDX-License-Identifier: GPL-3.0-or-later
#include "packets/packet_sequencer.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

namespace {

/// A count of packets that leaps further ahead than this has been reset or damaged.
constexpr double longest_loss_seconds = 86400;

} // namespace

packet_sequencer::packet_sequencer(const packet_config& config)
    : d_config(config), d_clock(config.sample_rate)
{
    if (config.stream_id >= 0)
        d_stream_id = config.stream_id;
}

packet_sequencer::placement packet_sequencer::place(const sample_packet& packet,
                                                    const timestamp& now)
{
    if (packet.verdict != packet_verdict::good || !is_ours(packet)) {
        ++(packet.verdict == packet_verdict::malformed ? d_counts.malformed : d_counts.ignored);
        return {};
    }
    const std::optional<timestamp> start = start_of(packet, now);
    if (!start) {
        ++d_counts.late;
        return {};
    }

    const bool first = !d_clock.stamped();
    if (first) {
        d_position = 0;
        d_number = packet.number - 1;
        d_missed.reset();
    }
    const double lead = first ? 0 : d_clock.lead(d_position, *start);
    if (std::abs(lead) > 0.5) {
        ++d_counts.gaps;
        d_counts.samples_lost += std::llround(std::clamp(lead, 0.0, 1e18));
    }
    // A sender's clock that drifts from its nominal rate is followed before that looks like a gap.
    const bool stamped = first || std::abs(lead) > 0.25;
    if (stamped) {
        d_clock.stamp(d_position, *start);
        d_clock.forget_before(d_position);
    }
    remember(packet, *start);
    return {true, stamped ? start : std::nullopt};
}

bool packet_sequencer::is_ours(const sample_packet& packet)
{
    if (!d_stream_id && d_counts.accepted == 0)
        d_stream_id = packet.stream_id;
    return packet.stream_id == d_stream_id;
}

std::int64_t packet_sequencer::packets_skipped(const sample_packet& packet) const
{
    const auto skipped = static_cast<std::int64_t>(packet.number - d_number - 1);
    if (d_config.protocol == packet_protocol::counter)
        return skipped;
    // Four bits cannot tell ahead from behind, but a packet that was just missed is behind.
    const std::int64_t ahead = skipped & 15;
    return ahead >= 8 && d_missed[packet.number % 16] ? ahead - 16 : ahead;
}

std::optional<timestamp> packet_sequencer::start_of(const sample_packet& packet,
                                                    const timestamp& now) const
{
    if (!d_clock.stamped())
        return packet.time.value_or(now);
    const double duration = static_cast<double>(d_count) / d_config.sample_rate;
    if (packet.time) {
        const double behind = d_start - *packet.time;
        return behind >= 0 && behind <= longest_delay * duration ? std::nullopt : packet.time;
    }
    const std::int64_t skipped = packets_skipped(packet);
    if (skipped < -1 - longest_delay ||
        static_cast<double>(skipped) * duration > longest_loss_seconds)
        return now;
    if (skipped < 0)
        return std::nullopt;
    return d_clock.time_of(d_position + skipped * d_count);
}

void packet_sequencer::remember(const sample_packet& packet, const timestamp& start)
{
    for (std::uint64_t number = d_number + 1; (number - packet.number) % 16 != 0; ++number)
        d_missed[number % 16] = true;
    d_missed[packet.number % 16] = false;
    d_number = packet.number;
    d_count = packet.count;
    d_start = start;
    d_position += packet.count;
    ++d_counts.accepted;
}

} // namespace gr::gpudsp
