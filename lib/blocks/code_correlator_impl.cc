// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/code_correlator.h>

#include "blocks/adapter/search_adapter.h"
#include "codes/fsk_waveform.h"

namespace gr::gpudsp {

namespace {

constexpr const char* code_correlator_name = "code_correlator";

class code_correlator_impl final : public code_correlator, public search_adapter
{
public:
    code_correlator_impl(const code_search_config& config, const block_options& given)
        : gr::block(code_correlator_name, no_ports(), no_ports()),
          search_adapter(make_code_correlator, config, sample_format::rf32, given, "peaks")
    {
    }

private:
    pmt::pmt_t message_for(const dated_peak& dated) override { return peak_message(dated); }
};

} // namespace

code_correlator::sptr code_correlator::make(const code_search_config& config,
                                            const block_options& options)
{
    validated(config.signal, code_correlator_name);
    return gnuradio::make_block_sptr<code_correlator_impl>(config, options);
}

} // namespace gr::gpudsp
