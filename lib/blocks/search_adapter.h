// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/search_block.h>

#include "blocks/message_adapter.h"
#include "blocks/peak_messages.h"

namespace gr::gpudsp {

/// A block that runs a code search, and publishes one message for each of its peaks.
class search_adapter : virtual public search_block, public message_adapter
{
public:
    void set_false_alarm_rate(double rate) final { set_criterion(rate, std::nullopt); }
    void set_threshold(double threshold) final { set_criterion(std::nullopt, threshold); }

protected:
    using engine_maker = std::unique_ptr<peak_engine> (*)(const code_search_config&,
                                                          const engine_options&);

    search_adapter(engine_maker make_engine, const code_search_config& config,
                   const block_options& options, const std::string& port);

private:
    virtual pmt::pmt_t message_for(const dated_peak& dated) = 0;

    stream_engine& job() final { return *d_engine; }
    void publish_results() final;
    void sample_rate_changed(double sample_rate) final;

    void set_criterion(std::optional<double> rate, std::optional<double> threshold);

    std::mutex d_change_mutex; ///< Held to change d_config or to replace d_engine.
    engine_maker d_make_engine;
    code_search_config d_config;
    std::unique_ptr<peak_engine> d_engine;
};

} // namespace gr::gpudsp
