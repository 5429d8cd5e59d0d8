// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/input_aligner.h"

#include "core/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr std::uint64_t nowhere = std::numeric_limits<std::uint64_t>::max();

/// Half a sample either way counts as none, or two inputs could overtake each other for ever.
std::int64_t whole_samples(double samples)
{
    return std::abs(samples) < 0.501 ? 0 : std::llround(std::clamp(samples, -1e18, 1e18));
}

} // namespace

void input_aligner::restart(std::size_t inputs, double sample_rate)
{
    d_inputs.assign(inputs, {radio_follower(sample_rate)});
    d_tags.clear();
    d_end = d_times_apart = 0;
    d_rate = sample_rate;
    d_first_states_rate = d_open = d_apart = d_new_time = d_new_rate = false;
    d_seam = {};
}

void input_aligner::set_sample_rate(double sample_rate)
{
    if (std::exchange(d_rate, sample_rate) != sample_rate && d_inputs.size() > 1)
        d_open = true;
}

void input_aligner::announce(std::size_t port, const gr::tag_t& tag)
{
    if (port == 0) {
        d_tags.push_back(tag);
        d_first_states_rate = d_first_states_rate || tag.key == keys().rx_rate;
    }
    if (d_inputs.size() > 1 && radio_state::is_radio_tag(tag))
        d_inputs[port].radio.announce(tag);
}

void input_aligner::arrive(std::size_t port, std::uint64_t arrived)
{
    d_inputs[port].arrived = arrived;
    extend();
}

/// Moves the end up to the next radio tag on any input.
void input_aligner::extend()
{
    if (d_open)
        return;
    std::uint64_t step = nowhere;
    for (const input& one : d_inputs) {
        const auto limit = std::min(one.arrived, one.radio.next_position().value_or(nowhere));
        step = std::min(step, limit - std::min(limit, next_of(one)));
    }
    d_end += step;
}

std::optional<gr::tag_t> input_aligner::next_tag()
{
    // The tags of discarded items wait for restate_tags().
    if (d_tags.empty() || d_open || d_tags.front().offset >= next_of(d_inputs[0]))
        return std::nullopt;
    gr::tag_t tag = d_tags.front();
    d_tags.pop_front();
    tag.offset -= d_inputs[0].discarded;
    return tag;
}

std::optional<input_aligner::seam> input_aligner::align(bool released)
{
    const auto has_arrived = [this](const input& one) { return one.arrived > next_of(one); };
    while (std::all_of(d_inputs.begin(), d_inputs.end(), has_arrived)) {
        d_open = true;
        follow_all();
        const std::vector<std::uint64_t> behind = lags();
        const auto [least, most] = std::minmax_element(behind.begin(), behind.end());
        if (*most == 0)
            return close_seam();
        if (!std::exchange(d_apart, true) && is_power_of_two(++d_times_apart))
            d_log.warn("by rx_time, input {} is {:.6g} s behind input {} at sample {}, and is "
                       "discarded until they meet",
                       most - behind.begin(), static_cast<double>(*most) / d_rate,
                       least - behind.begin(), d_end);
        if (!released)
            break;
        discard(behind);
    }
    return std::nullopt;
}

/// Follows an input's radio tags up to its next item.
void input_aligner::follow(input& one)
{
    const bool first = &one == d_inputs.data();
    while (one.radio.next_position().value_or(nowhere) <= next_of(one)) {
        const radio_follower::effect change = one.radio.next_effect();
        const std::optional<double> frequency = one.radio.frequency();
        one.radio.follow_next();
        one.leapt += change.jump;
        if (change.new_rate && *change.new_rate != d_rate && (first || !d_first_states_rate)) {
            d_rate = *change.new_rate;
            d_new_rate = !first;
        }
        if (!first) {
            d_seam.gap = d_seam.gap || (change.gap && change.jump == 0);
            d_seam.retune = d_seam.retune || (d_end > 0 && one.radio.frequency() != frequency);
        }
    }
    one.radio.forget_before(next_of(one));
}

/// Also gives all inputs one rate, and the first a time if only another has one.
void input_aligner::follow_all()
{
    for (input& one : d_inputs)
        follow(one);
    input& first = d_inputs[0];
    for (input& one : d_inputs) {
        one.radio.request(next_of(one), {std::nullopt, d_rate, std::nullopt});
        follow(one);
        if (one.radio.clock().stamped() && !first.radio.clock().stamped()) {
            const timestamp time = time_of(one) + (one.delay - first.delay) / d_rate;
            first.radio.announce(make_tag(next_of(first), keys().rx_time, to_pmt(time)));
            follow(first);
            d_new_time = true;
        }
    }
}

/// Samples by which each input is behind the latest.
std::vector<std::uint64_t> input_aligner::lags()
{
    const input& first = d_inputs[0];
    std::vector<std::int64_t> leads;
    leads.reserve(d_inputs.size());
    for (const input& one : d_inputs) {
        const double lead = (time_of(one) - time_of(first)) * d_rate + one.delay - first.delay;
        leads.push_back(one.radio.clock().stamped() ? whole_samples(lead) : 0);
    }
    const std::int64_t latest = *std::max_element(leads.begin(), leads.end());
    std::vector<std::uint64_t> behind(leads.size());
    std::transform(leads.begin(), leads.end(), behind.begin(),
                   [latest](std::int64_t lead) { return latest - lead; });
    return behind;
}

/// Goes no further than an input's next radio tag, which may change its time.
void input_aligner::discard(const std::vector<std::uint64_t>& lags)
{
    const std::uint64_t most = *std::max_element(lags.begin(), lags.end());
    std::vector<std::uint64_t> counts(d_inputs.size());
    for (std::size_t port = 0; port < d_inputs.size(); ++port) {
        const input& one = d_inputs[port];
        const std::optional<std::uint64_t> change = one.radio.next_position();
        const std::uint64_t room = std::min(one.arrived, change.value_or(nowhere)) - next_of(one);
        // When clocks are set back, as in a loop of recordings, one input may get there first.
        if (lags[port] == 0 && change && room < most && one.radio.next_effect().jump < -0.5) {
            std::fill(counts.begin(), counts.end(), 0);
            counts[port] = room;
            break;
        }
        counts[port] = std::min(lags[port], room);
    }
    d_new_time = d_new_time || counts[0] > 0;
    for (std::size_t port = 0; port < d_inputs.size(); ++port)
        d_inputs[port].discarded += counts[d_inputs[port].radio.clock().stamped() ? port : 0];
}

/// Moves the radio tags of the first input's discarded items to its next, and drops the others.
void input_aligner::restate_tags()
{
    const input& first = d_inputs[0];
    const std::uint64_t next = next_of(first);
    std::vector<gr::tag_t> kept;
    for (; !d_tags.empty() && d_tags.front().offset < next; d_tags.pop_front()) {
        const gr::tag_t& tag = d_tags.front();
        if (tag.key == keys().rx_time)
            d_new_time = true;
        else if (radio_state::is_radio_tag(tag))
            kept.push_back(make_tag(next, tag.key, tag.value));
    }
    if (d_new_time)
        kept.push_back(make_tag(next, keys().rx_time, to_pmt(time_of(first))));
    if (d_new_rate)
        kept.push_back(make_tag(next, keys().rx_rate, pmt::from_double(d_rate)));
    d_tags.insert(d_tags.begin(), kept.begin(), kept.end());
}

input_aligner::seam input_aligner::close_seam()
{
    restate_tags();
    if (d_apart && d_end == 0) {
        const auto passed = [](const input& one) {
            return one.discarded + std::max<std::int64_t>(whole_samples(one.leapt), 0);
        };
        for (const input& one : d_inputs)
            d_seam.dropped = std::max(d_seam.dropped, passed(one));
        d_seam.before_first = d_seam.dropped - passed(d_inputs[0]);
    }
    d_open = d_apart = d_new_time = d_new_rate = false;
    extend();
    return std::exchange(d_seam, {});
}

std::uint64_t input_aligner::consume(std::size_t port, std::uint64_t released, std::uint64_t taken)
{
    input& one = d_inputs[port];
    const std::uint64_t passed = std::min(taken + one.discarded, one.arrived);
    if (passed == 0)
        return 0;
    const std::uint64_t free = std::min(released + one.discarded, passed - 1);
    return free > one.consumed ? free - std::exchange(one.consumed, free) : 0;
}

std::uint64_t input_aligner::lose(const std::vector<backlog>& under_way, std::uint64_t taken)
{
    std::uint64_t most = 0;
    bool exact = true;
    for (std::size_t port = 0; port < d_inputs.size(); ++port) {
        input& one = d_inputs[port];
        one.arrived += under_way.at(port).samples;
        exact = exact && under_way[port].exact;
        most = std::max(most, one.arrived - std::min(one.arrived, taken + one.discarded));
    }
    for (input& one : d_inputs) {
        one.discarded += most;
        one.consumed = one.arrived = exact ? one.arrived : taken + one.discarded;
    }
    d_end = taken;
    d_open = d_inputs.size() > 1;
    return most;
}

} // namespace gr::gpudsp
