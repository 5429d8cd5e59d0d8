// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/search_adapter.h"

#include <gnuradio/io_signature.h>

namespace gr::gpudsp {

search_adapter::search_adapter(engine_maker make_engine, const code_search_config& config,
                               const block_options& given, const std::string& port)
    : message_adapter(given, config.signal.sample_rate, port), d_make_engine(make_engine),
      d_config(config), d_engine(make_engine(config, options()))
{
    const auto inputs = static_cast<int>(d_engine->info().inputs);
    set_input_signature(
        gr::io_signature::make(inputs, inputs, static_cast<int>(d_engine->info().item_size)));
}

void search_adapter::publish_results()
{
    while (const peak_batch* batch = d_engine->collect()) {
        for (const code_peak& peak : batch->peaks)
            publish(message_for(date_peak(peak, d_config, clock(), origin())));
        delivered_up_to(origin() + std::max<std::int64_t>(batch->settled, 0));
    }
}

void search_adapter::set_criterion(std::optional<double> rate, std::optional<double> threshold)
{
    const std::lock_guard lock(d_change_mutex);
    code_search_config changed = d_config;
    changed.false_alarm_rate = rate.value_or(changed.false_alarm_rate);
    changed.threshold = threshold;
    d_engine->set_criterion(changed);
    // The block's thread may be reading the other fields.
    d_config.false_alarm_rate = changed.false_alarm_rate;
    d_config.threshold = changed.threshold;
}

void search_adapter::sample_rate_changed(double sample_rate)
{
    const std::lock_guard lock(d_change_mutex);
    d_config.signal.sample_rate = sample_rate;
    d_engine = d_make_engine(d_config, options());
}

} // namespace gr::gpudsp
