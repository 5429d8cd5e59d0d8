// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

namespace gr::gpudsp {

/// Predicts when one tag sends, from when it was heard. Positions are in samples.
///
/// Time is counted in ticks from the last packet. A tick is the tag's period if that is given, and
/// otherwise one second, of which the period is 1, 2, 4 or 8.
class tag_clock
{
public:
    /// `period` is in seconds, or 0 to learn it. The first packet was at `position`.
    tag_clock(double sample_rate, double period, double position);

    /// Where to look next.
    double prediction() const { return d_heard + d_ticks * d_tick * (1 + d_drift); }

    /// Whether a packet is due there. Otherwise the look tests for a shorter period.
    bool expects_packet() const { return period() > 0 && d_ticks % d_ticks_in_period == 0; }

    /// The look found a packet.
    void heard(double position);

    /// The look found nothing, or was not made.
    void pass();

    /// Whether the next look would come after more than `timeout` samples of silence. A lone
    /// detection may be a false alarm, and is given two periods at most.
    bool timed_out(double timeout) const;

    /// Positions count from `origin` from now on.
    void move_origin(double origin) { d_heard -= origin; }

    /// Seconds, or 0 while unknown.
    double period() const;

    /// The part by which the period is longer than it should be.
    double drift() const { return d_drift; }

private:
    bool worth_a_look() const;

    double d_sample_rate, d_tick;
    bool d_learns;
    std::int64_t d_ticks_in_period;
    double d_heard;
    std::int64_t d_ticks = 0;
    std::int64_t d_intervals = 0; ///< Measured so far.
    std::int64_t d_agreeing = 0;  ///< Of those, since the period last changed.
    double d_drift = 0;
    double d_evidence = 0; ///< Samples over which the drift was measured.
};

} // namespace gr::gpudsp
