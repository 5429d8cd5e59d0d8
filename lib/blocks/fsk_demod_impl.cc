// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/fsk_demod.h>

#include "blocks/adapter/row_adapter.h"
#include "codes/fsk_waveform.h"

namespace gr::gpudsp {

namespace {

class fsk_demod_impl final : public fsk_demod, public row_adapter
{
public:
    fsk_demod_impl(const fsk_signal& signal, const block_options& given)
        : gr::block("fsk_demod", no_ports(), no_ports()),
          row_adapter(given, signal.sample_rate, signal.format), d_signal(signal)
    {
        adopt(make_fsk_demodulator(d_signal, options()));
    }

private:
    void sample_rate_changed(double sample_rate) override
    {
        d_signal.sample_rate = sample_rate;
        adopt(make_fsk_demodulator(d_signal, options()));
    }

    fsk_signal d_signal;
};

} // namespace

fsk_demod::sptr fsk_demod::make(const fsk_signal& signal, const block_options& options)
{
    return gnuradio::make_block_sptr<fsk_demod_impl>(validated(signal, "fsk_demod"), options);
}

} // namespace gr::gpudsp
