// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/ofdm_modulator.h>

#include "blocks/adapter/row_adapter.h"

namespace gr::gpudsp {

namespace {

class ofdm_modulator_impl final : public ofdm_modulator, public row_adapter
{
public:
    ofdm_modulator_impl(const ofdm_config& config, const block_options& given)
        : gr::block("ofdm_modulator", no_ports(), no_ports()),
          row_adapter(given, config.sample_rate() / config.subframe_samples(), sample_format::cf32)
    {
        adopt(make_ofdm_modulator(config, options()), config.antennas);
    }

private:
    bool describes_every_row() const override { return false; }
};

} // namespace

ofdm_modulator::sptr ofdm_modulator::make(const ofdm_config& config, const block_options& options)
{
    return gnuradio::make_block_sptr<ofdm_modulator_impl>(validated(config, "ofdm_modulator"),
                                                          options);
}

} // namespace gr::gpudsp
