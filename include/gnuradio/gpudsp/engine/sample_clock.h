// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <deque>

namespace gr::gpudsp {

/// A time in two parts, since one double resolves only 238 ns at today's epoch.
struct timestamp {
    std::int64_t seconds = 0;
    double fraction = 0.0; ///< In [0, 1).

    timestamp operator+(double offset) const;
    double operator-(const timestamp& other) const;
};

/// Calls visit(name, value) for the two fields in which users see a time.
template <class Visitor>
void visit_time(const timestamp& time, Visitor&& visit)
{
    visit("time_seconds", static_cast<long>(time.seconds));
    visit("time_fraction", time.fraction);
}

/// Maps positions in a stream to time, from the stamps that the stream carries.
/// Before any stamp, sample 0 is at time 0.
class sample_clock
{
public:
    explicit sample_clock(double sample_rate);

    double sample_rate() const { return d_rate; }

    /// Whether a stamp has been given.
    bool stamped() const { return d_stamped; }

    /// The time of `sample + fraction`, from the last stamp at or before `sample`.
    timestamp time_of(std::uint64_t sample, double fraction = 0.0) const;

    /// Samples by which `time` is later than the clock predicts for `sample`.
    double lead(std::uint64_t sample, const timestamp& time) const;

    /// Stamps come in order of `sample`.
    void stamp(std::uint64_t sample, const timestamp& time);

    /// The rate from `sample` on. Earlier samples can no longer be asked for.
    void set_sample_rate(std::uint64_t sample, double sample_rate);

    /// Drops stamps that no sample from `sample` on needs.
    void forget_before(std::uint64_t sample);

private:
    struct anchor {
        std::uint64_t sample;
        timestamp time;
    };

    double d_rate;
    bool d_stamped = false;
    std::deque<anchor> d_anchors;
};

} // namespace gr::gpudsp
