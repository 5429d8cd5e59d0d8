// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/search_adapter.h"

namespace gr::gpudsp {

search_adapter::search_adapter(engine_maker make_engine, const code_search_config& config,
                               sample_format input, const block_options& given,
                               const std::string& port)
    : message_adapter(given, config.signal.sample_rate, input, port),
      d_make_engine(std::move(make_engine))
{
    adopt(d_make_engine(config, options()));
    const pmt::pmt_t command = pmt::intern("command");
    message_port_register_in(command);
    set_msg_handler(command, [this](const pmt::pmt_t& message) { handle_command(message); });
}

void search_adapter::publish_results()
{
    while (const peak_batch* batch = job().collect()) {
        for (const code_peak& peak : batch->peaks)
            publish(message_for(date_peak(peak, job().indexed_config(), clock(), origin())));
        delivered_up_to(origin() + std::max<std::int64_t>(batch->settled, 0));
    }
}

void search_adapter::set_criterion(std::optional<double> rate, std::optional<double> threshold)
{
    const auto lock = lock_engine();
    code_search_config changed = job().config();
    changed.false_alarm_rate = rate.value_or(changed.false_alarm_rate);
    changed.threshold = threshold;
    job().set_criterion(changed);
}

void search_adapter::add_code(named_code code)
{
    const auto lock = lock_engine();
    job().add_code(std::move(code));
}

void search_adapter::remove_code(const std::string& name)
{
    const auto lock = lock_engine();
    job().remove_code(name);
}

std::vector<std::string> search_adapter::code_names() const
{
    const auto lock = lock_engine();
    std::vector<std::string> names;
    for (const named_code& code : job().config().codes)
        names.push_back(code.name);
    return names;
}

void search_adapter::add_with_period(const named_code&, double)
{
    throw std::invalid_argument("only a tag_tracker takes a period");
}

void search_adapter::handle_command(const pmt::pmt_t& message)
{
    try {
        code_command command = read_code_command(message);
        if (!command.adds)
            remove_code(command.code.name);
        else if (command.period)
            add_with_period(command.code, *command.period);
        else
            add_code(std::move(command.code));
    } catch (const std::exception& cause) {
        ++d_commands_ignored;
        d_logger->warn("ignoring a command: {}", cause.what());
    }
}

std::unique_ptr<peak_engine> search_adapter::engine_at(double sample_rate)
{
    code_search_config config = job().config();
    config.signal.sample_rate = sample_rate;
    return d_make_engine(config, options());
}

void search_adapter::sample_rate_changed(double sample_rate)
{
    const auto lock = lock_engine();
    adopt(engine_at(sample_rate));
}

} // namespace gr::gpudsp
