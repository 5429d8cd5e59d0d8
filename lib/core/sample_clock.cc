// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/sample_clock.h>

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

timestamp timestamp::operator+(double offset) const
{
    const double whole = std::floor(offset);
    double rest = fraction + (offset - whole);
    const double carry = std::floor(rest);
    rest -= carry;
    return {seconds + static_cast<std::int64_t>(whole + carry), rest};
}

double timestamp::operator-(const timestamp& other) const
{
    return static_cast<double>(seconds - other.seconds) + (fraction - other.fraction);
}

sample_clock::sample_clock(double sample_rate) : d_rate(sample_rate), d_anchors{{0, {}}} {}

timestamp sample_clock::time_of(std::uint64_t sample, double fraction) const
{
    auto base = std::upper_bound(
        d_anchors.begin() + 1, d_anchors.end(), sample,
        [](std::uint64_t position, const anchor& next) { return position < next.sample; });
    --base;
    // The remainder is exact, so the fraction keeps its precision after weeks without a stamp.
    const auto elapsed = static_cast<double>(static_cast<std::int64_t>(sample - base->sample));
    const double remainder = std::fmod(elapsed, d_rate);
    return base->time + std::round((elapsed - remainder) / d_rate) +
           (remainder + fraction) / d_rate;
}

double sample_clock::lead(std::uint64_t sample, const timestamp& time) const
{
    return (time - time_of(sample)) * d_rate;
}

void sample_clock::stamp(std::uint64_t sample, const timestamp& time)
{
    if (d_anchors.back().sample == sample)
        d_anchors.pop_back();
    d_anchors.push_back({sample, time + 0.0});
    d_stamped = true;
}

void sample_clock::set_sample_rate(std::uint64_t sample, double sample_rate)
{
    d_anchors = {{sample, time_of(sample)}};
    d_rate = sample_rate;
}

void sample_clock::forget_before(std::uint64_t sample)
{
    while (d_anchors.size() > 1 && d_anchors[1].sample <= sample)
        d_anchors.pop_front();
}

} // namespace gr::gpudsp
