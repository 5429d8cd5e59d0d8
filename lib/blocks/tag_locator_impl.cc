// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/message_outlet.h>
#include <gnuradio/gpudsp/tag_locator.h>

#include "blocks/adapter/field_reader.h"
#include "blocks/adapter/field_writer.h"
#include "blocks/adapter/message_block.h"
#include "core/numbers.h"

#include <atomic>

namespace gr::gpudsp {

namespace {

station_detection read_detection(const pmt::pmt_t& message)
{
    if (!pmt::is_dict(message))
        throw std::invalid_argument("it is not a dictionary");
    station_detection detection;
    const field_reader read{message};
    read("station", detection.station);
    read("code", detection.code);
    read("time_seconds", detection.time.seconds);
    read("time_fraction", detection.time.fraction);
    read("time_sigma", detection.time_sigma);
    return detection;
}

class tag_locator_impl final : public tag_locator, public message_block, public sends_at_end
{
public:
    explicit tag_locator_impl(const locator_config& config)
        : gr::block("tag_locator", no_ports(), no_ports()), d_locator(locator::make(config)),
          d_outlet(*this, "positions")
    {
        message_port_register_in(d_detections);
        set_msg_handler(d_detections, [this](const pmt::pmt_t& message) { handle(message); });
        outlast_senders(*this);
    }

    std::uint64_t dropped() const override { return d_dropped; }

private:
    void senders_ended() override
    {
        while (const pmt::pmt_t waiting = delete_head_nowait(d_detections))
            handle(waiting);
        handle(d_drain);
    }

    void handle(const pmt::pmt_t& message)
    {
        const bool last = pmt::eq(message, d_drain);
        try {
            if (last)
                d_locator->drain();
            else
                d_locator->add(read_detection(message));
        } catch (const std::exception& cause) {
            if (is_power_of_two(++d_dropped))
                d_logger->warn("dropped message {}: {}", d_dropped.load(), cause.what());
        }
        for (const position_fix& fix : d_locator->collect()) {
            field_writer writer;
            visit_fix(fix, writer);
            d_outlet.publish(writer.message);
        }
        if (last)
            d_outlet.flush();
    }

    const pmt::pmt_t d_detections = pmt::intern("detections");
    const pmt::pmt_t d_drain = pmt::intern("drain");
    std::unique_ptr<locator> d_locator;
    message_outlet d_outlet;
    std::atomic<std::uint64_t> d_dropped{0};
};

} // namespace

tag_locator::sptr tag_locator::make(const locator_config& config)
{
    return gnuradio::make_block_sptr<tag_locator_impl>(config);
}

} // namespace gr::gpudsp
