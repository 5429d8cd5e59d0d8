// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/gps_search.h>
#include <gnuradio/gpudsp/lte_search.h>
#include <gnuradio/gpudsp/umts_search.h>

#include "blocks/adapter/field_writer.h"
#include "blocks/adapter/message_adapter.h"

namespace gr::gpudsp {

namespace {

template <class Block>
class cell_search_impl final : public Block, public message_adapter<cell_engine>
{
public:
    cell_search_impl(radio_system system, const cell_search_config& config,
                     const block_options& given)
        : gr::block(to_string(system) + "_search", no_ports(), no_ports()),
          message_adapter(given, config.sample_rate, config.format, "found"), d_system(system),
          d_config(config)
    {
        adopt(make_cell_search(system, config, options()));
    }

private:
    void publish_results() override
    {
        while (const cell_report* report = job().collect()) {
            for (const found_cell& cell : report->cells) {
                field_writer add;
                visit_cell(d_system, cell, *report, clock(), origin(), add);
                if (const auto frequency = center_frequency())
                    add("center_frequency", *frequency);
                publish(add.message);
            }
        }
        // Between searches no report comes, but time stamps still do.
        const double dwell =
            d_config.dwell.value_or(default_dwell(d_system)) * d_config.sample_rate;
        const auto held = static_cast<std::uint64_t>(dwell) + 1;
        if (!job().busy() && job().released() > held)
            delivered_up_to(origin() + job().released() - held);
    }

    void sample_rate_changed(double sample_rate) override
    {
        d_config.sample_rate = sample_rate;
        adopt(make_cell_search(d_system, d_config, options()));
    }

    radio_system d_system;
    cell_search_config d_config;
};

} // namespace

gps_search::sptr gps_search::make(const cell_search_config& config, const block_options& options)
{
    return gnuradio::make_block_sptr<cell_search_impl<gps_search>>(radio_system::gps, config,
                                                                   options);
}

umts_search::sptr umts_search::make(const cell_search_config& config, const block_options& options)
{
    return gnuradio::make_block_sptr<cell_search_impl<umts_search>>(radio_system::umts, config,
                                                                    options);
}

lte_search::sptr lte_search::make(const cell_search_config& config, const block_options& options)
{
    return gnuradio::make_block_sptr<cell_search_impl<lte_search>>(radio_system::lte, config,
                                                                   options);
}

} // namespace gr::gpudsp
