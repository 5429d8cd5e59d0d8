// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/tag_clock.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr std::int64_t longest_period = 8;

// Lost packets make a period seem longer than it is. So every tick is looked at until some
// intervals agree, and half of the period now and then after that.
constexpr std::int64_t intervals_to_trust = 3;
constexpr std::int64_t intervals_between_tests = 8;

/// The drift follows a tag's temperature with a memory of this many seconds.
constexpr double drift_memory = 16;

} // namespace

tag_clock::tag_clock(double sample_rate, double period, double position)
    : d_sample_rate(sample_rate), d_tick((period > 0 ? period : 1) * sample_rate),
      d_learns(!(period > 0)), d_ticks_in_period(d_learns ? longest_period : 1), d_heard(position)
{
    pass();
}

void tag_clock::heard(double position)
{
    const double nominal = d_ticks * d_tick;
    d_drift += (position - prediction()) / (d_evidence + nominal);
    d_evidence = std::min(d_evidence + nominal, drift_memory * d_sample_rate);

    const std::int64_t ticks = std::gcd(d_ticks_in_period, d_ticks);
    d_agreeing = ticks == d_ticks_in_period ? d_agreeing + 1 : 1;
    d_ticks_in_period = ticks;
    ++d_intervals;
    d_heard = position;
    d_ticks = 0;
    pass();
}

void tag_clock::pass()
{
    do
        ++d_ticks;
    while (!worth_a_look());
}

bool tag_clock::worth_a_look() const
{
    return d_ticks % d_ticks_in_period == 0 || d_agreeing < intervals_to_trust ||
           (d_agreeing % intervals_between_tests == 0 && 2 * d_ticks == d_ticks_in_period);
}

bool tag_clock::timed_out(double timeout) const
{
    return d_ticks * d_tick > timeout || (d_intervals == 0 && d_ticks > 2 * d_ticks_in_period);
}

double tag_clock::period() const
{
    return d_learns && d_intervals == 0 ? 0 : d_ticks_in_period * d_tick / d_sample_rate;
}

} // namespace gr::gpudsp
