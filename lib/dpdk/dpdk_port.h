// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "packets/packet_parser.h"

#include <array>

struct rte_mbuf;
struct rte_mempool;

namespace gr::gpudsp {

/// Owns one receive queue of a DPDK device. This is the only code that sees DPDK's headers.
class dpdk_port
{
public:
    /// Starts DPDK if this is the process's first port. Throws std::runtime_error.
    dpdk_port(const std::string& device, int mtu, const std::string& eal_arguments);
    ~dpdk_port();
    dpdk_port(const dpdk_port&) = delete;
    dpdk_port& operator=(const dpdk_port&) = delete;

    /// Frames queue up only between these two. start() throws std::runtime_error.
    void start();
    void stop();

    /// The next frame, if one has arrived. It lives until the next call or stop(). A frame that is
    /// too long, or in which the card found a wrong checksum, comes as no bytes.
    std::optional<byte_view> receive();

    std::uint64_t overflows() const;

private:
    void open(const std::string& device, int mtu);
    void configure(std::uint16_t port, int mtu);
    void free_burst();
    void close();

    std::string d_name;
    std::optional<std::uint16_t> d_port;
    rte_mempool* d_pool = nullptr;
    bool d_started = false;
    std::array<rte_mbuf*, 32> d_burst{};
    unsigned d_received = 0, d_next = 0;
};

} // namespace gr::gpudsp
