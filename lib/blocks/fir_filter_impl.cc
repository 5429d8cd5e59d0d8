// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/fir_filter.h>

#include "blocks/adapter/row_adapter.h"
#include "core/numbers.h"

namespace gr::gpudsp {

namespace {

class fir_filter_impl final : public fir_filter, public row_adapter
{
public:
    fir_filter_impl(const filter_config& config, const block_options& given)
        : gr::block("fir_filter", no_ports(), no_ports()),
          row_adapter(given, config.sample_rate, config.format), d_decimation(config.decimation),
          d_filter(filter_engine::make(config, options())), d_taps(config.taps)
    {
        adopt(d_filter);
    }

    void set_taps(const filter_taps& taps) override
    {
        const std::lock_guard lock(d_taps_mutex);
        d_filter->set_taps(taps);
        d_taps = taps;
    }

    filter_taps taps() const override
    {
        const std::lock_guard lock(d_taps_mutex);
        return d_taps;
    }

    void set_offset(double offset) override { d_filter->set_offset(offset); }
    filter_method method() const override { return d_filter->method(); }

private:
    bool rows_are_samples() const override { return true; }
    double frequency_shift() const override { return d_filter->collected_offset(); }

    /// As much may leave a GPU as enters it, and short copies would leave the link idle.
    std::size_t bytes_a_call() const override
    {
        return backend() == "cpu" ? mebibyte : std::max(8 * mebibyte / d_decimation, mebibyte);
    }

    void sample_rate_changed(double sample_rate) override
    {
        d_filter->set_sample_rate(sample_rate);
    }

    void segment_begins(bool from_start) override
    {
        row_adapter::segment_begins(from_start);
        if (!from_start)
            d_filter->resume_at(unbroken_origin());
    }

    std::size_t d_decimation;
    std::shared_ptr<filter_engine> d_filter;
    mutable std::mutex d_taps_mutex;
    filter_taps d_taps;
};

} // namespace

fir_filter::sptr fir_filter::make(const filter_config& config, const block_options& options)
{
    config.validate();
    return gnuradio::make_block_sptr<fir_filter_impl>(config, options);
}

} // namespace gr::gpudsp
