// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/tracker/period_fit.h"

#include <deque>
#include <limits>

namespace gr::gpudsp {

/// Learns when one tag sends from when it was heard, and steps through the places to look.
/// Positions and lengths are in samples, and packets may be told in any order.
class tag_clock
{
public:
    /// `period` is in seconds, or 0 to learn it. An error within `margin` is no sign of a restart.
    tag_clock(double sample_rate, double period, double margin);

    /// Whether a packet was heard less than `distance` from `position`.
    bool knows(double position, double distance) const;

    void heard(double position);

    /// What was heard there was no packet of this tag.
    void forget(double position);

    /// No later call asks about a position below this.
    void settled(double position);

    /// Positions count from `origin` from now on.
    void move_origin(double origin);

    /// The rest needs a packet to have been heard.
    bool was_heard() const { return !d_heard.empty(); }
    double last_heard() const { return d_heard.back(); }

    /// Where to look next. While the period is unknown, that is at whole seconds.
    double prediction() const { return last_heard() + steps_ahead() * step(); }

    /// Whether a packet is due there. Otherwise the look tests a guess.
    bool expects_packet() const;

    /// Periods from the last packet to the prediction, or 0 if that is a guess.
    double periods_ahead() const { return expects_packet() ? steps_ahead() : 0; }

    /// The next prediction is the one after `position`.
    void look_after(double position) { d_looked = position; }

    /// The look found nothing, or was `skipped`.
    void pass(bool skipped);

    /// Whether the silence up to `position` is longer than `timeout`. A lone detection may be a
    /// false alarm, and is given two periods at most.
    bool timed_out(double position, double timeout) const;

    /// Whether the period is given, or was regular some packets ago at most.
    bool confirmed() const { return d_confirmed; }

    /// Whether the period explains the latest interval.
    bool fits() const { return d_fit.intervals > 0; }

    /// Whether it is given, or explains the latest three.
    bool regular() const;

    /// Whether enough intervals fit the period for their jitter to say something.
    bool is_measured() const { return d_fit.intervals >= 4; }

    bool learns() const { return !(d_given > 0); }

    /// The most by which a recent interval has differed from the period.
    double jitter() const { return d_fit.jitter; }

    /// Seconds, as given or as the round number that is near the measured one. 0 while unknown.
    double period() const;

    /// The part by which the measured period is longer than that.
    double drift() const;

private:
    std::vector<double> intervals_to(double position) const;
    period_fit other_period(const std::vector<double>& intervals) const;
    void refit();
    double shortest() const;
    double step() const;
    double steps_ahead() const;

    double d_sample_rate, d_given, d_margin;
    std::deque<double> d_heard; ///< In order.
    period_fit d_fit;
    bool d_confirmed;
    std::uint64_t d_packets = 0;
    std::size_t d_irregular = 0; ///< Packets since it was last regular.
    double d_looked = 0;
    double d_skipped = -std::numeric_limits<double>::infinity(); ///< The last place not looked at.
};

} // namespace gr::gpudsp
