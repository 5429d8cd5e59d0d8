// SPDX-License-Identifier: GPL-3.0-or-later
#include "dpdk/dpdk_port.h"

#include "core/arguments.h"

#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_ethdev.h>

#include <algorithm>
#include <iterator>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

namespace gr::gpudsp {

namespace {

/// At 9000 bytes a frame, these fit into the 64 MiB that DPDK takes without huge pages.
constexpr std::uint16_t queue_length = 4096;
constexpr unsigned pool_size = queue_length + 512;

/// Ethernet's header, two VLAN tags and the checksum.
constexpr int frame_overhead = 26;

/// DPDK's set-up calls are not thread-safe.
std::mutex control;
std::set<std::uint16_t> ports_in_use;

void check(int status, const std::string& doing)
{
    if (status < 0)
        throw std::runtime_error(
            text("dpdk_source: DPDK failed to ", doing, ": ", rte_strerror(-status)));
}

/// DPDK may keep pointers into `words`.
int run_eal_init(std::vector<std::string>& words)
{
    std::vector<char*> pointers;
    for (std::string& word : words)
        pointers.push_back(word.data());
    pointers.push_back(nullptr);
    int status = 0;
    // It binds its caller to one core, which every thread of the flowgraph would inherit.
    std::thread([&] {
        if (rte_eal_init(static_cast<int>(words.size()), pointers.data()) < 0)
            status = -std::max(rte_errno, 1);
    }).join();
    return status;
}

void start_dpdk(const std::string& arguments)
{
    static std::optional<std::string> first;
    static std::vector<std::string> words;
    static int status = 0;
    if (!first) {
        first = arguments;
        std::istringstream line("gpudsp " + arguments);
        words.assign(std::istream_iterator<std::string>(line), {});
        status = run_eal_init(words);
    }
    check(status, text("start with eal_arguments \"", *first, "\" (its own log says more)"));
    argument_check("dpdk_source")
        .that(arguments == *first, "eal_arguments", '"' + arguments + '"',
              text('"', *first, "\", with which DPDK has started in this process"));
}

} // namespace

dpdk_port::dpdk_port(const std::string& device, int mtu, const std::string& eal_arguments)
    : d_name(device.substr(0, device.find(',')))
{
    const std::lock_guard lock(control);
    start_dpdk(eal_arguments);
    try {
        open(device, mtu);
    } catch (...) {
        close();
        throw;
    }
}

dpdk_port::~dpdk_port()
{
    stop();
    const std::lock_guard lock(control);
    close();
}

void dpdk_port::open(const std::string& device, int mtu)
{
    std::uint16_t port = 0;
    if (rte_eth_dev_get_port_by_name(d_name.c_str(), &port) != 0) {
        check(rte_dev_probe(device.c_str()), text("open device \"", device, '"'));
        check(rte_eth_dev_get_port_by_name(d_name.c_str(), &port),
              text("find a port named \"", d_name, '"'));
    }
    if (!ports_in_use.insert(port).second)
        throw std::runtime_error(text("dpdk_source: another block has device \"", d_name, '"'));
    d_port = port;
    configure(port, mtu);
}

void dpdk_port::configure(std::uint16_t port, int mtu)
{
    rte_eth_dev_info info{};
    check(rte_eth_dev_info_get(port, &info), "describe " + d_name);
    const int socket = rte_eth_dev_socket_id(port);
    const int room = RTE_PKTMBUF_HEADROOM + RTE_ALIGN(mtu + frame_overhead, 1024);
    d_pool = rte_pktmbuf_pool_create(text("gpudsp", port).c_str(), pool_size, 0, 0, room, socket);
    check(d_pool == nullptr ? -rte_errno : 0,
          "allocate buffers (-m in eal_arguments, or a smaller mtu, may help)");

    rte_eth_conf settings{};
    settings.rxmode.mtu = std::min<int>(mtu, info.max_mtu);
    settings.rxmode.offloads = info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
    // Nothing is sent, but some drivers do not start without a queue for it.
    std::uint16_t receiving = queue_length, sending = 64;
    check(rte_eth_dev_configure(port, 1, 1, &settings), "configure " + d_name);
    check(rte_eth_dev_adjust_nb_rx_tx_desc(port, &receiving, &sending), "size the queues");
    check(rte_eth_rx_queue_setup(port, 0, receiving, socket, nullptr, d_pool), "make a queue");
    check(rte_eth_tx_queue_setup(port, 0, sending, socket, nullptr), "make a queue");
    const int status = rte_eth_promiscuous_enable(port);
    check(status == -ENOTSUP ? 0 : status, "make " + d_name + " promiscuous");
}

void dpdk_port::close()
{
    if (d_port) {
        rte_eth_dev_info info{};
        const bool described = rte_eth_dev_info_get(*d_port, &info) == 0;
        // Removed, the device can be opened again with other arguments.
        if (rte_eth_dev_close(*d_port) == 0 && described)
            rte_dev_remove(info.device);
        ports_in_use.erase(*d_port);
    }
    rte_mempool_free(d_pool);
}

void dpdk_port::start()
{
    const std::lock_guard lock(control);
    if (d_port && !d_started)
        check(rte_eth_dev_start(*d_port), "start " + d_name);
    d_started = true;
}

void dpdk_port::stop()
{
    const std::lock_guard lock(control);
    free_burst();
    if (d_port && d_started)
        d_started = rte_eth_dev_stop(*d_port) != 0;
}

void dpdk_port::free_burst()
{
    rte_pktmbuf_free_bulk(d_burst.data(), d_received);
    d_received = d_next = 0;
}

std::optional<byte_view> dpdk_port::receive()
{
    if (d_next == d_received) {
        free_burst();
        if (d_port && d_started)
            d_received = rte_eth_rx_burst(*d_port, 0, d_burst.data(), d_burst.size());
        if (d_received == 0)
            return std::nullopt;
    }
    const rte_mbuf* frame = d_burst[d_next++];
    if (frame->nb_segs > 1 ||
        (frame->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_BAD)
        return byte_view{};
    return byte_view{rte_pktmbuf_mtod(frame, const std::uint8_t*), frame->data_len};
}

std::uint64_t dpdk_port::overflows() const
{
    const std::lock_guard lock(control);
    rte_eth_stats statistics{};
    if (d_port)
        check(rte_eth_stats_get(*d_port, &statistics), "read the counters of " + d_name);
    return statistics.imissed;
}

} // namespace gr::gpudsp
