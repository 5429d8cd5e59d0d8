// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/template_correlator.h>

#include "blocks/adapter/field_writer.h"
#include "blocks/adapter/message_adapter.h"

namespace gr::gpudsp {

namespace {

class template_correlator_impl final : public template_correlator,
                                       public message_adapter<template_engine>
{
public:
    template_correlator_impl(const template_config& config, const block_options& given)
        : gr::block("template_correlator", no_ports(), no_ports()),
          message_adapter(given, config.scan.sample_rate, config.scan.format, "peaks"),
          d_config(config)
    {
        adopt(make_template_correlator(config, options()));
    }

    void set_false_alarm_rate(double rate) override { set_criterion(rate, std::nullopt); }
    void set_threshold(double threshold) override { set_criterion(0, threshold); }

private:
    void publish_results() override
    {
        while (const template_batch* batch = job().collect()) {
            for (const template_peak& peak : batch->peaks) {
                field_writer add;
                visit_template_peak(peak, d_config, clock(), origin(), add);
                publish(add.message);
            }
            delivered_up_to(origin() + std::max<std::int64_t>(batch->settled, 0));
        }
    }

    void sample_rate_changed(double sample_rate) override
    {
        const std::lock_guard lock(d_change_mutex);
        d_config.scan.sample_rate = sample_rate;
        adopt(make_template_correlator(d_config, options()));
    }

    void set_criterion(double rate, std::optional<double> threshold)
    {
        const std::lock_guard lock(d_change_mutex);
        job().set_criterion(rate, threshold);
        d_config.false_alarm_rate = rate;
        d_config.threshold = threshold;
    }

    std::mutex d_change_mutex; ///< Held to change d_config or to replace the engine.
    template_config d_config;
};

} // namespace

template_correlator::sptr template_correlator::make(const template_config& config,
                                                    const block_options& options)
{
    return gnuradio::make_block_sptr<template_correlator_impl>(config, options);
}

} // namespace gr::gpudsp
