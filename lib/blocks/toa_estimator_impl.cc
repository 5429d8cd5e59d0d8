// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/message_outlet.h>
#include <gnuradio/gpudsp/toa_estimator.h>

#include "blocks/adapter/message_block.h"
#include "blocks/adapter/peak_messages.h"
#include "core/numbers.h"

#include <atomic>

namespace gr::gpudsp {

namespace {

class toa_estimator_impl final : public toa_estimator, public message_block
{
public:
    explicit toa_estimator_impl(const fsk_signal& signal)
        : gr::block("toa_estimator", no_ports(), no_ports()), d_write(signal),
          d_outlet(*this, "detections")
    {
        message_port_register_in(d_peaks);
        set_msg_handler(d_peaks, [this](const pmt::pmt_t& message) { handle(message); });
    }

    std::uint64_t dropped() const override { return d_dropped; }

private:
    void handle(const pmt::pmt_t& message)
    {
        try {
            d_outlet.publish(d_write(read_peak_message(message)));
        } catch (const std::exception& cause) {
            if (is_power_of_two(++d_dropped))
                d_logger->warn("dropped message {}: {}", d_dropped.load(), cause.what());
        }
        // Any message may be the stream's last.
        if (nmsgs(d_peaks) == 0)
            d_outlet.flush();
    }

    const pmt::pmt_t d_peaks = pmt::intern("peaks");
    detection_writer d_write;
    message_outlet d_outlet;
    std::atomic<std::uint64_t> d_dropped{0};
};

} // namespace

toa_estimator::sptr toa_estimator::make(const fsk_signal& signal)
{
    return gnuradio::make_block_sptr<toa_estimator_impl>(signal);
}

} // namespace gr::gpudsp
