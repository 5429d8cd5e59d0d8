// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/search_block.h>

#include "blocks/adapter/code_command.h"
#include "blocks/adapter/message_adapter.h"
#include "blocks/adapter/peak_messages.h"

#include <functional>

namespace gr::gpudsp {

/// A block that runs a code search, and publishes one message for each of its peaks.
class search_adapter : virtual public search_block, public message_adapter<peak_engine>
{
public:
    void set_false_alarm_rate(double rate) final { set_criterion(rate, std::nullopt); }
    void set_threshold(double threshold) final { set_criterion(std::nullopt, threshold); }
    void add_code(named_code code) final;
    void remove_code(const std::string& name) final;
    std::vector<std::string> code_names() const final;
    std::uint64_t commands_ignored() const final { return d_commands_ignored; }

protected:
    using engine_maker = std::function<std::unique_ptr<peak_engine>(const code_search_config&,
                                                                    const engine_options&)>;

    search_adapter(engine_maker make_engine, const code_search_config& config, sample_format input,
                   const block_options& options, const std::string& port);

    /// Only the block's own thread may use the engine without this lock.
    std::unique_lock<std::mutex> lock_engine() const { return std::unique_lock(d_change_mutex); }

    void publish_results() override;

private:
    virtual pmt::pmt_t message_for(const dated_peak& dated) = 0;

    /// An engine like the present one, for a stream at another rate.
    virtual std::unique_ptr<peak_engine> engine_at(double sample_rate);

    virtual void add_with_period(const named_code& code, double period);

    void sample_rate_changed(double sample_rate) final;

    void set_criterion(std::optional<double> rate, std::optional<double> threshold);
    void handle_command(const pmt::pmt_t& message);

    mutable std::mutex d_change_mutex; ///< Held to change the engine or to replace it.
    engine_maker d_make_engine;
    std::atomic<std::uint64_t> d_commands_ignored{0};
};

} // namespace gr::gpudsp
