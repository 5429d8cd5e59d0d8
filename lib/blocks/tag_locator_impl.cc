// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/tag_locator.h>

#include "blocks/adapter/field_reader.h"
#include "blocks/adapter/field_writer.h"
#include "blocks/adapter/message_block.h"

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
    if (pmt::dict_has_key(message, pmt::intern("middle_shift"))) {
        // A packet's middle is timed best.
        double shift = 0;
        read("middle_shift", shift);
        read("middle_sigma", detection.time_sigma);
        if (std::abs(shift) > 10)
            throw std::invalid_argument("its middle_shift is not within 10 s of 0");
        if (detection.time.fraction >= 0 && detection.time.fraction <= 1)
            detection.time = detection.time + shift;
    }
    return detection;
}

class tag_locator_impl final : public message_block<tag_locator>, public sends_at_end
{
public:
    explicit tag_locator_impl(const locator_config& config)
        : gr::block("tag_locator", no_ports(), no_ports()),
          message_block("detections", "positions"), d_locator(locator::make(config))
    {
        outlast_senders(*this);
    }

private:
    void senders_ended() override
    {
        while (const pmt::pmt_t waiting = delete_head_nowait(d_input))
            handle(waiting);
        handle(d_drain);
    }

    void handle(const pmt::pmt_t& message) override
    {
        const bool last = pmt::eq(message, d_drain);
        try {
            if (last)
                d_locator->drain();
            else
                d_locator->add(read_detection(message));
        } catch (const std::exception& cause) {
            count_dropped(cause);
        }
        for (const position_fix& fix : d_locator->collect()) {
            field_writer writer;
            visit_fix(fix, writer);
            d_outlet.publish(writer.message);
        }
        if (last)
            d_outlet.flush();
    }

    const pmt::pmt_t d_drain = pmt::intern("drain");
    std::unique_ptr<locator> d_locator;
};

} // namespace

tag_locator::sptr tag_locator::make(const locator_config& config)
{
    return gnuradio::make_block_sptr<tag_locator_impl>(config);
}

} // namespace gr::gpudsp
