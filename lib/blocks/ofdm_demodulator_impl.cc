// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/ofdm_demodulator.h>

#include "blocks/adapter/row_adapter.h"
#include "core/arguments.h"

namespace gr::gpudsp {

namespace {

constexpr const char* ofdm_demodulator_name = "ofdm_demodulator";

class ofdm_demodulator_impl final : public ofdm_demodulator, public row_adapter
{
public:
    ofdm_demodulator_impl(const ofdm_config& valid, std::int64_t start, const block_options& given)
        : gr::block(ofdm_demodulator_name, no_ports(), no_ports()),
          row_adapter(given, valid.sample_rate(), valid.format), d_config(valid), d_start(start),
          d_engine(make_ofdm_demodulator(valid, options()))
    {
        adopt(d_engine, valid.antennas);
    }

private:
    /// Subframes keep their places through samples that were lost or discarded.
    void segment_begins(bool from_start) override
    {
        row_adapter::segment_begins(from_start);
        const std::int64_t length = d_config.subframe_samples();
        const std::int64_t ahead = d_start - static_cast<std::int64_t>(unbroken_origin());
        d_engine->set_start(ahead >= 0 ? ahead : (ahead % length + length) % length);
    }

    void sample_rate_changed(double sample_rate) override
    {
        argument_check(ofdm_demodulator_name)
            .that(std::abs(sample_rate / d_config.sample_rate() - 1) < 1e-3, "the sample rate",
                  sample_rate, text(d_config.sample_rate(), " for this fft_size"));
    }

    ofdm_config d_config;
    std::int64_t d_start;
    std::shared_ptr<ofdm_demodulator_engine> d_engine;
};

} // namespace

ofdm_demodulator::sptr ofdm_demodulator::make(const ofdm_config& config, std::int64_t start,
                                              const block_options& options)
{
    argument_check(ofdm_demodulator_name).that(start >= 0, "start", start, "0 or more");
    return gnuradio::make_block_sptr<ofdm_demodulator_impl>(
        validated(config, ofdm_demodulator_name), start, options);
}

} // namespace gr::gpudsp
