// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/channelizer.h>

#include "blocks/adapter/row_adapter.h"
#include "core/numbers.h"

namespace gr::gpudsp {

namespace {

class channelizer_impl final : public channelizer, public row_adapter
{
public:
    channelizer_impl(const channelizer_config& config, const block_options& given)
        : gr::block("channelizer", no_ports(), no_ports()),
          row_adapter(given, config.sample_rate, config.format), d_config(config),
          d_bank(channelizer_engine::make(config, options()))
    {
        adopt(d_bank, static_cast<int>(ports()));
    }

private:
    std::size_t ports() const { return std::max<std::size_t>(d_config.keep.size(), 1); }

    /// Also the vector, which holds one sample of each channel.
    bool rows_are_samples() const override { return true; }

    double port_shift(int port) const override
    {
        return d_config.keep.empty()
                   ? 0
                   : d_config.center_of(d_config.keep[port]) * clock().sample_rate();
    }

    /// As much may leave a GPU as enters it, shared between the ports.
    std::size_t bytes_a_call() const override
    {
        return std::max<std::size_t>((backend() == "cpu" ? 1 : 8) * mebibyte / ports(), 16384);
    }

    void segment_begins(bool from_start) override
    {
        row_adapter::segment_begins(from_start);
        if (!from_start)
            d_bank->resume_at(unbroken_origin());
    }

    channelizer_config d_config;
    std::shared_ptr<channelizer_engine> d_bank;
};

} // namespace

channelizer::sptr channelizer::make(const channelizer_config& config, const block_options& options)
{
    config.validate();
    return gnuradio::make_block_sptr<channelizer_impl>(config, options);
}

} // namespace gr::gpudsp
