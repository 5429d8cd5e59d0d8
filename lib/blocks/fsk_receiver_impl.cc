// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/fsk_receiver.h>

#include "blocks/adapter/search_adapter.h"
#include "codes/fsk_waveform.h"

namespace gr::gpudsp {

namespace {

constexpr const char* fsk_receiver_name = "fsk_receiver";

class fsk_receiver_impl final : public fsk_receiver, public search_adapter
{
public:
    fsk_receiver_impl(const code_search_config& config, const block_options& given)
        : gr::block(fsk_receiver_name, no_ports(), no_ports()),
          search_adapter(make_fsk_search, config, config.signal.format, given, "detections"),
          d_write(config.signal)
    {
    }

private:
    pmt::pmt_t message_for(const dated_peak& dated) override { return d_write(dated); }

    detection_writer d_write;
};

} // namespace

fsk_receiver::sptr fsk_receiver::make(const code_search_config& config,
                                      const block_options& options)
{
    validated(config.signal, fsk_receiver_name);
    return gnuradio::make_block_sptr<fsk_receiver_impl>(config, options);
}

} // namespace gr::gpudsp
