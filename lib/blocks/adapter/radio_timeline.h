// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "blocks/adapter/stream_tags.h"
#include "core/drop_detector.h"
#include "core/stamp_checker.h"

#include <vector>

namespace gr::gpudsp {

/// The srcid of an rx_time tag whose time was worked out on the host, and is not the radio's word.
const pmt::pmt_t& inferred_stamp();

/// Dates the samples of a radio that cannot be trusted to, and keeps their tags until they leave.
/// Positions here count the samples that the radio has delivered.
class radio_timeline
{
public:
    explicit radio_timeline(double sample_rate) : d_clock(sample_rate), d_drops(sample_rate, 0) {}

    /// Takes in `count` samples that arrived at `now`, and the tags on the first of them.
    /// Returns how many samples this shows to be missing.
    std::uint64_t receive(std::uint64_t count, const std::vector<gr::tag_t>& tags, double now);

    /// Samples that have not left yet, and those of them that no drop will be found among.
    std::uint64_t held() const { return d_received - d_released; }
    std::uint64_t settled() const { return std::max(d_drops.settled(), d_released) - d_released; }

    /// Lets `count` samples leave. Returns their tags, with offsets from the first of them.
    std::vector<gr::tag_t> release(std::uint64_t count);

    /// Leaves out the held samples. The next one gets their tags, and a stamp.
    void discard();

private:
    /// Makes a gap of it, and returns its length in samples.
    std::uint64_t mark(const drop_detector::drop& drop);
    void follow(const radio_state& said, double now);
    void stamp(std::uint64_t position, const pmt::pmt_t& source);

    /// A later tag replaces one with the same offset and key.
    void add(const gr::tag_t& tag);

    sample_clock d_clock;
    drop_detector d_drops;
    stamp_checker d_stamps;
    std::uint64_t d_received = 0, d_released = 0, d_stamped = 0;
    double d_since_stamp = 0; ///< Seconds of samples since the radio's last stamp.
    std::vector<gr::tag_t> d_tags;
};

} // namespace gr::gpudsp
