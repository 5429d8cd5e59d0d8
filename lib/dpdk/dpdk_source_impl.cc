// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/dpdk_source.h>

#include "blocks/adapter/ports.h"
#include "blocks/adapter/stream_tags.h"
#include "core/arguments.h"
#include "core/numbers.h"
#include "dpdk/dpdk_port.h"
#include "packets/byte_order_finder.h"
#include "packets/packet_sequencer.h"

#include <boost/thread/synchronized_value.hpp>
#include <sched.h>

#include <chrono>
#include <thread>

namespace gr::gpudsp {

namespace {

using namespace std::chrono_literals;

/// A silent port is polled this long in one call. A flowgraph can stop only between calls.
constexpr auto longest_poll = 10ms;

/// Frames to a call, so that a busy port's samples are passed on, and other traffic cannot hold it.
constexpr int most_frames = 256;

timestamp host_time()
{
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return {now / 1s, std::chrono::duration<double>(now % 1s).count()};
}

bool is_usable_core(int core)
{
    // An isolated core is outside the process's mask, so only an attempt can tell.
    bool usable = false;
    std::thread([&] {
        cpu_set_t cores;
        CPU_ZERO(&cores);
        CPU_SET(core, &cores);
        usable = sched_setaffinity(0, sizeof(cores), &cores) == 0;
    }).join();
    return usable;
}

/// GNU Radio gives each block a thread, so work() itself is the polling loop, and samples are
/// copied once: from the card's buffers into the output.
class dpdk_source_impl final : public dpdk_source
{
public:
    explicit dpdk_source_impl(const dpdk_config& config)
        : gr::sync_block("dpdk_source", no_ports(), one_port(item_size(config.packets.format))),
          d_config(config), d_item_size(item_size(config.packets.format)),
          d_port(config.device, config.mtu, config.eal_arguments), d_sequencer(config.packets),
          d_order(config.packets)
    {
        set_min_output_buffer(0, static_cast<long>(32 * mebibyte / d_item_size));
        if (config.core >= 0)
            set_processor_affinity({config.core});
    }

    packet_counts counts() const override { return d_counts.get(); }

    std::uint64_t overflows() const override { return d_port.overflows(); }

    std::string error() const override { return d_error.get(); }

    bool start() override
    {
        std::string failure;
        try {
            d_port.start();
        } catch (const std::exception& cause) {
            failure = cause.what();
            d_logger->error("{}", failure);
        }
        d_failed = !failure.empty();
        d_described = false;
        d_error = failure;
        return true;
    }

    bool stop() override
    {
        d_port.stop();
        d_packet = {};
        d_copied = 0;
        d_sequencer.interrupt();
        return true;
    }

    int work(int room, gr_vector_const_void_star&, gr_vector_void_star& outputs) override
    {
        if (d_failed || downstream_ended(*this))
            return WORK_DONE;
        const auto give_up = std::chrono::steady_clock::now() + longest_poll;
        std::size_t written = 0;
        while (written == 0 && std::chrono::steady_clock::now() < give_up)
            written = poll(static_cast<char*>(outputs[0]), room);
        publish_counts();
        return static_cast<int>(written);
    }

private:
    std::size_t poll(char* out, std::size_t room)
    {
        const timestamp now = host_time();
        std::size_t written = 0;
        for (int frames = 0; frames < most_frames && written < room; ++frames) {
            if (d_copied == d_packet.count) {
                const std::optional<byte_view> frame = d_port.receive();
                if (!frame)
                    break;
                admit(*frame, now, nitems_written(0) + written);
            }
            const std::size_t count = std::min(d_packet.count - d_copied, room - written);
            if (count > 0)
                copy_samples(d_packet, d_order.config(), d_copied, count,
                             out + written * d_item_size);
            d_copied += count;
            written += count;
        }
        return written;
    }

    /// Makes the frame's samples, if they belong in the stream, the next to go out at `position`.
    void admit(byte_view frame, const timestamp& now, std::uint64_t position)
    {
        const sample_packet packet = parse_frame(frame, d_config.packets);
        const packet_sequencer::placement placed = d_sequencer.place(packet, now);
        d_packet = placed.accepted ? packet : sample_packet{};
        d_copied = 0;
        if (placed.accepted && d_order.finds_little_endian(packet))
            d_logger->info("the samples are little-endian, as gr-difi sends them");
        if (!placed.stamp)
            return;
        add_item_tag(0, position, keys().rx_time, to_pmt(*placed.stamp));
        if (std::exchange(d_described, true))
            return;
        add_item_tag(0, position, keys().rx_rate, pmt::from_double(d_config.packets.sample_rate));
        if (d_config.center_frequency)
            add_item_tag(0, position, keys().rx_freq, pmt::from_double(*d_config.center_frequency));
    }

    void publish_counts()
    {
        const packet_counts& latest = d_sequencer.counts();
        if (latest.malformed > 0 && d_counts->malformed == 0)
            d_logger->warn("dropping malformed packets; check protocol, format and mtu");
        d_counts = latest;
    }

    dpdk_config d_config;
    std::size_t d_item_size;
    dpdk_port d_port;
    packet_sequencer d_sequencer;
    byte_order_finder d_order;
    sample_packet d_packet; ///< Its samples lie in the port's latest frame.
    std::size_t d_copied = 0;
    bool d_described = false, d_failed = false;

    boost::synchronized_value<packet_counts> d_counts;
    boost::synchronized_value<std::string> d_error;
};

} // namespace

dpdk_source::sptr dpdk_source::make(const dpdk_config& config)
{
    config.packets.validate();
    const argument_check check("dpdk_source");
    check.that(!config.device.empty(), "device", "empty", "a PCI address or a virtual device");
    check.within("mtu", config.mtu, 576, 16000);
    check.that(config.core == -1 || (config.core >= 0 && is_usable_core(config.core)), "core",
               config.core, "-1 or a core that this process may use");
    const double frequency = config.center_frequency.value_or(0);
    check.that(std::isfinite(frequency), "center_frequency", frequency, "finite");
    return gnuradio::make_block_sptr<dpdk_source_impl>(config);
}

} // namespace gr::gpudsp
