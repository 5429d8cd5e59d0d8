// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/radio_timeline.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gr::gpudsp {

const pmt::pmt_t& inferred_stamp()
{
    static const pmt::pmt_t source = pmt::intern("gpudsp_inferred");
    return source;
}

std::uint64_t radio_timeline::receive(std::uint64_t count, const std::vector<gr::tag_t>& tags,
                                      double now)
{
    radio_state said;
    for (gr::tag_t tag : tags) {
        if (radio_state::is_radio_tag(tag))
            said.read(tag);
        tag.offset = d_received;
        add(tag);
    }
    follow(said, now);
    d_received += count;
    d_since_stamp += static_cast<double>(count) / d_clock.sample_rate();

    std::uint64_t missing = 0;
    for (const drop_detector::drop& drop : d_drops.arrived(d_received, now))
        missing += mark(drop);
    return missing;
}

std::uint64_t radio_timeline::mark(const drop_detector::drop& drop)
{
    // A driver without a clock tags where its overflow was, but cannot say how long.
    std::uint64_t position = std::max({drop.position, d_released, d_stamped});
    const auto tagged = std::find_if(d_tags.begin(), d_tags.end(), [&](const gr::tag_t& tag) {
        return tag.offset >= position && tag.key == keys().rx_rate;
    });
    if (tagged != d_tags.end())
        position = tagged->offset;
    const std::uint64_t missing = std::llround(drop.seconds * d_clock.sample_rate());
    d_clock.stamp(position, d_clock.time_of(position + missing));
    stamp(position, inferred_stamp());
    return missing;
}

void radio_timeline::follow(const radio_state& said, double now)
{
    const bool new_rate = said.sample_rate && *said.sample_rate != d_clock.sample_rate();
    if (new_rate)
        d_clock.set_sample_rate(d_received, *said.sample_rate);
    if (said.time) {
        const double counted = std::exchange(d_since_stamp, 0);
        d_clock.stamp(d_received, d_stamps.checked(*said.time, counted, now));
        stamp(d_received, pmt::PMT_F);
    }
    // A stamp accounts for all that was lost before it.
    if (said.time || new_rate)
        d_drops = drop_detector(d_clock.sample_rate(), d_received);
}

void radio_timeline::stamp(std::uint64_t position, const pmt::pmt_t& source)
{
    gr::tag_t tag = make_tag(position, keys().rx_time, to_pmt(d_clock.time_of(position)));
    tag.srcid = source;
    add(tag);
    d_clock.forget_before(position);
    d_stamped = position;
}

void radio_timeline::add(const gr::tag_t& tag)
{
    for (gr::tag_t& known : d_tags)
        if (known.offset == tag.offset && known.key == tag.key) {
            known = tag;
            return;
        }
    d_tags.push_back(tag);
}

std::vector<gr::tag_t> radio_timeline::release(std::uint64_t count)
{
    std::vector<gr::tag_t> leaving;
    for (gr::tag_t& tag : std::exchange(d_tags, {})) {
        const bool leaves = tag.offset < d_released + count;
        tag.offset -= leaves ? d_released : 0;
        (leaves ? leaving : d_tags).push_back(tag);
    }
    d_released += count;
    return leaving;
}

void radio_timeline::discard()
{
    d_released = d_received;
    for (gr::tag_t& tag : std::exchange(d_tags, {})) {
        tag.offset = d_received;
        add(tag);
    }
    stamp(d_received, inferred_stamp());
}

} // namespace gr::gpudsp
