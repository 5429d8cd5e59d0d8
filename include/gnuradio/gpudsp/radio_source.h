// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/sync_block.h>

#include <cstdint>
#include <optional>
#include <string>

namespace gr::gpudsp {

/// Stands in a flowgraph for a radio's own source block, which writes straight into this one's
/// buffer. A radio that fails to start or falls silent ends the flowgraph, where it would hang it.
///
/// With `check_time`, every loss becomes a jump of rx_time. The radio's stamps are checked against
/// the host's clock, and so is its count of samples. When the flowgraph is too slow, this block
/// goes on reading and counts what it leaves out, which a driver may not do.
class radio_source : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<radio_source>;

    /// `radio` has one output and is in no flowgraph. Its setters keep working; its message ports
    /// do not. `sample_rate` holds until an rx_rate tag says otherwise.
    static sptr make(const gr::block_sptr& radio, double sample_rate, bool check_time);

    /// Why the block ended its flowgraph, or an empty string. Any thread may ask these.
    virtual std::string error() const = 0;

    /// Samples that the radio has delivered in this run.
    virtual std::uint64_t samples_received() const = 0;

    /// Samples that the host's clock has shown to be missing in this run.
    virtual std::uint64_t samples_missing() const = 0;

    /// How many samples had gone out when the flowgraph first had no room for more, if ever.
    virtual std::optional<std::uint64_t> first_overflow() const = 0;
};

} // namespace gr::gpudsp
