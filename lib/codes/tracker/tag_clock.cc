// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/tag_clock.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

namespace {

// Seconds. Periods from 0.1 s to a minute are learnt, with room for their jitter.
constexpr double shortest_period = 0.09, longest_period = 66;

/// After a longer silence, in seconds, the number of periods in it is not known.
constexpr double longest_interval = 600;

/// Seconds for which a tag that was heard once is looked for at each whole second.
constexpr double guessing_time = 16;

/// The fit follows a tag's temperature, and forgets a restart, after so many intervals.
constexpr std::size_t intervals_in_fit = 15;
constexpr std::size_t intervals_to_trust = 3, intervals_to_lengthen = 5;

/// Lost packets make a period seem longer than it is, so half of it is tried this often.
constexpr std::uint64_t packets_between_tests = 10;

/// The most by which a tag's oscillator is taken to be off a round period.
constexpr double most_drift = 2e-3;

} // namespace

tag_clock::tag_clock(double sample_rate, double period, double margin)
    : d_sample_rate(sample_rate), d_given(period), d_margin(margin), d_fit{period * sample_rate},
      d_confirmed(!learns())
{
}

bool tag_clock::knows(double position, double distance) const
{
    const auto next = std::upper_bound(d_heard.begin(), d_heard.end(), position - distance);
    return next != d_heard.end() && *next < position + distance;
}

void tag_clock::heard(double position)
{
    d_heard.insert(std::upper_bound(d_heard.begin(), d_heard.end(), position), position);
    ++d_packets;
    // Packets between those of the looks show a shorter period, which the latest intervals hide.
    if (learns() && d_confirmed && position < last_heard()) {
        const period_fit other = other_period(intervals_to(position));
        if (other.intervals >= intervals_to_trust && other.period < 0.75 * d_fit.period) {
            d_fit = other;
            d_skipped = last_heard();
        }
    }
    const double jitter = d_fit.jitter;
    refit();
    if (!fits())
        d_fit.jitter = jitter;
    d_irregular = regular() ? 0 : d_irregular + 1;
    d_confirmed = d_confirmed && d_irregular < intervals_in_fit / 2;
}

void tag_clock::forget(double position)
{
    d_heard.erase(std::remove(d_heard.begin(), d_heard.end(), position), d_heard.end());
    d_fit = {d_given * d_sample_rate};
    d_confirmed = !learns();
    refit();
}

void tag_clock::settled(double position)
{
    while (d_heard.size() > intervals_in_fit + 1 && d_heard.front() < position)
        d_heard.pop_front();
}

void tag_clock::move_origin(double origin)
{
    for (double& position : d_heard)
        position -= origin;
    d_looked -= origin;
    d_skipped -= origin;
}

/// Those that end at `position`, newest first.
std::vector<double> tag_clock::intervals_to(double position) const
{
    const double longest = std::max(longest_interval, 8 * d_given) * d_sample_rate;
    std::vector<double> intervals;
    intervals.reserve(intervals_in_fit);
    auto later = std::lower_bound(d_heard.begin(), d_heard.end(), position);
    for (; later != d_heard.begin() && intervals.size() < intervals_in_fit &&
           *later - later[-1] <= longest;
         --later)
        intervals.push_back(*later - later[-1]);
    return intervals;
}

/// One odd interval is a restart, and no reason to give up a confirmed period.
period_fit tag_clock::other_period(const std::vector<double>& intervals) const
{
    const auto is_odd = [&](double one) { return !fits_period(one, d_fit.period, d_margin); };
    const auto latest = intervals.begin() + std::min(intervals.size(), intervals_to_trust);
    if (d_confirmed && std::count_if(intervals.begin(), latest, is_odd) < 2)
        return {};
    return find_period(intervals, shortest(), longest_period * d_sample_rate, d_margin);
}

void tag_clock::refit()
{
    const std::vector<double> intervals = intervals_to(was_heard() ? last_heard() : 0);
    if (!learns()) {
        // The drift helps across a silence, unless it was fitted to packets of another rhythm.
        const double given = d_given * d_sample_rate;
        const bool drifts = std::abs(d_fit.period - given) <= most_drift * given;
        d_fit = fit_period(intervals, drifts ? d_fit.period : given, d_margin);
        return;
    }
    if (d_fit.period > 0)
        d_fit = fit_period(intervals, d_fit.period, d_margin);

    // A tag that has slowed down leaves the same places empty, although they were all looked at.
    const bool slower = d_fit.intervals >= intervals_to_lengthen && d_fit.divisor > 1 &&
                        d_skipped < d_heard[d_heard.size() - d_fit.intervals - 1] &&
                        d_fit.period * d_fit.divisor <= longest_period * d_sample_rate;
    if (slower) {
        d_fit = fit_period(intervals, d_fit.period * d_fit.divisor, d_margin);
    } else if (!regular()) {
        if (const period_fit other = other_period(intervals);
            other.intervals > std::max<std::size_t>(d_fit.intervals, d_confirmed ? 1 : 0)) {
            d_fit = other;
            d_confirmed = false;
        }
    }
    d_confirmed = d_confirmed || regular();
}

/// A look must not hold two packets.
double tag_clock::shortest() const
{
    return std::max(shortest_period * d_sample_rate, 4 * d_margin);
}

bool tag_clock::regular() const { return !learns() || d_fit.intervals >= intervals_to_trust; }

/// Most tags send at whole seconds, so a period that may be one of those is tried each second.
double tag_clock::step() const
{
    if (!(d_fit.period > 0))
        return d_sample_rate;
    if (const double seconds = period(); !d_confirmed && seconds == std::round(seconds))
        return d_fit.period / seconds;
    const bool tests = learns() && d_packets % packets_between_tests == 0 &&
                       d_fit.period >= 2 * shortest() && d_looked == last_heard();
    return tests ? d_fit.period / 2 : d_fit.period;
}

/// A quarter, so that the look after a test at half of the period is the period's own.
double tag_clock::steps_ahead() const
{
    return std::floor((d_looked - last_heard()) / step() + 0.25) + 1;
}

bool tag_clock::expects_packet() const { return d_confirmed && step() == d_fit.period; }

void tag_clock::pass(bool skipped)
{
    d_looked = prediction();
    if (skipped)
        d_skipped = d_looked;
}

bool tag_clock::timed_out(double position, double timeout) const
{
    const double lone = d_fit.period > 0 ? 2.5 * d_fit.period : guessing_time * d_sample_rate;
    const double silence = position - last_heard();
    return silence > timeout || (d_heard.size() == 1 && silence > lone);
}

double tag_clock::period() const
{
    if (!learns() || !(d_fit.period > 0))
        return d_given;
    const double measured = d_fit.period / d_sample_rate;
    for (double scale = 1;; scale *= 10)
        if (const double round = std::round(measured * scale) / scale;
            std::abs(measured - round) <= most_drift * round)
            return round;
}

double tag_clock::drift() const
{
    return d_fit.period > 0 ? d_fit.period / (period() * d_sample_rate) - 1 : 0;
}

} // namespace gr::gpudsp
