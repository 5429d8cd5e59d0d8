// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "packets/packet_parser.h"

namespace gr::gpudsp {

/// Settles the byte order of ci16 samples in DIFI packets, unless the user has named it.
///
/// The standard's order is big, but gr-difi sends its host's under the very same header. Read in
/// the wrong order, a signal's lowest bits become its highest, and it turns into loud white noise.
/// Samples that do not show their order stay big-endian.
class byte_order_finder
{
public:
    explicit byte_order_finder(const packet_config& config);

    /// Looks at one of the stream's first packets. True for the one that changes config().
    bool finds_little_endian(const sample_packet& packet)
    {
        return d_packets_left > 0 && packet.difi && judge(packet);
    }

    /// For copy_samples().
    const packet_config& config() const { return d_config; }

private:
    bool judge(const sample_packet& packet);

    packet_config d_config;
    int d_packets_left;
};

} // namespace gr::gpudsp
