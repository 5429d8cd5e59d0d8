// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/packets.h>

#include <gnuradio/sync_block.h>

#include <optional>

namespace gr::gpudsp {

struct dpdk_config {
    /// As DPDK names it, with any arguments: "0000:3b:00.0" or "net_pcap0,rx_pcap=FILE".
    std::string device;
    packet_config packets;
    int core = -1; ///< The core that polls, or -1 to leave that to the system.
    int mtu = 9000;
    std::optional<double> center_frequency{}; ///< Hz, for the rx_freq tag.

    /// DPDK starts once in a process, so all blocks must give the same.
    std::string eal_arguments = "--in-memory --no-telemetry";
};

/// Polls a network port through DPDK for samples in UDP packets, and gives them in their own
/// format. The first carries rx_time and rx_rate. After lost or overtaken packets, rx_time jumps.
///
/// It is in a library of its own, gnuradio::gnuradio-gpudsp-dpdk, which is built if DPDK is found.
class dpdk_source : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<dpdk_source>;

    /// Throws std::invalid_argument for a wrong value, and std::runtime_error if DPDK refuses.
    static sptr make(const dpdk_config& config);

    /// Since the block was made. Any thread may ask.
    virtual packet_counts counts() const = 0;

    /// Frames that the port dropped for want of room, as when the flowgraph is too slow.
    virtual std::uint64_t overflows() const = 0;

    /// Why the block ended its flowgraph, or an empty string.
    virtual std::string error() const = 0;
};

} // namespace gr::gpudsp
