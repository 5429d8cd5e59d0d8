// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/spectral_correlation.h>

#include "blocks/row_adapter.h"
#include "core/arguments.h"

#include <gnuradio/io_signature.h>

namespace gr::gpudsp {

namespace {

constexpr const char* owner = "spectral_correlation";

class spectral_correlation_impl final : public spectral_correlation, public row_adapter
{
public:
    spectral_correlation_impl(const cyclo_config& config, double sample_rate,
                              const block_options& given)
        : gr::block(owner, gr::io_signature::make(0, 0, 0), gr::io_signature::make(0, 0, 0)),
          row_adapter(given, sample_rate), d_stride(config.stride())
    {
        adopt(cyclo_engine::make(config, options()));
    }

    std::size_t profile_size() const override { return 2 * d_stride; }

private:
    void describe_row(const row_batch&, std::size_t) override
    {
        const double rate = clock().sample_rate();
        tag_row(d_alpha_axis,
                pmt::make_tuple(pmt::from_double(-rate),
                                pmt::from_double(rate / static_cast<double>(d_stride))));
    }

    const pmt::pmt_t d_alpha_axis = pmt::intern("alpha_axis");
    std::size_t d_stride;
};

} // namespace

spectral_correlation::sptr spectral_correlation::make(const cyclo_config& config,
                                                      double sample_rate,
                                                      const block_options& options)
{
    config.validate();
    argument_check(owner).positive("sample_rate", sample_rate);
    if (const std::int64_t bins = config.frequency_bins * config.alpha_bins; bins > 0)
        refuse_exploding_vector(owner, "frequency_bins * alpha_bins", bins, bins);
    return gnuradio::make_block_sptr<spectral_correlation_impl>(config, sample_rate, options);
}

} // namespace gr::gpudsp
