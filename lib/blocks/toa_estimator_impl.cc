// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/toa_estimator.h>

#include "blocks/adapter/message_block.h"
#include "blocks/adapter/peak_messages.h"

namespace gr::gpudsp {

namespace {

class toa_estimator_impl final : public message_block<toa_estimator>
{
public:
    explicit toa_estimator_impl(const fsk_signal& signal)
        : gr::block("toa_estimator", no_ports(), no_ports()), message_block("peaks", "detections"),
          d_write(signal)
    {
    }

private:
    void handle(const pmt::pmt_t& message) override
    {
        try {
            d_outlet.publish(d_write(read_peak_message(message)));
        } catch (const std::exception& cause) {
            count_dropped(cause);
        }
        // Any message may be the stream's last.
        if (nmsgs(d_input) == 0)
            d_outlet.flush();
    }

    detection_writer d_write;
};

} // namespace

toa_estimator::sptr toa_estimator::make(const fsk_signal& signal)
{
    return gnuradio::make_block_sptr<toa_estimator_impl>(signal);
}

} // namespace gr::gpudsp
