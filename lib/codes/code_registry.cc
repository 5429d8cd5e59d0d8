// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/code_registry.h"

#include "core/arguments.h"

#include <utility>

namespace gr::gpudsp {

code_registry::code_registry(const code_search_config& config, const search_plan& plan,
                             std::string owner)
    : d_owner(std::move(owner)), d_most_codes(plan.most_codes),
      d_threshold(plan.geometry.threshold), d_settings(config),
      d_codes(std::exchange(d_settings.codes, {}))
{
    d_settings.longest_code = plan.longest_bits;
    for (std::uint32_t place = 0; place < d_codes.size(); ++place)
        d_places[d_codes[place].name] = place;
}

void code_registry::set_criterion(const code_search_config& config)
{
    const std::lock_guard lock(d_mutex);
    const bool by_score = d_settings.threshold.has_value();
    if (config.threshold.has_value() != by_score)
        throw std::invalid_argument(text(d_owner, ": it was made to detect by ",
                                         by_score ? "threshold" : "false_alarm_rate",
                                         ", so only that can change"));
    d_threshold = checked_threshold(config, d_owner);
    d_settings.false_alarm_rate = config.false_alarm_rate;
    d_settings.threshold = config.threshold;
}

void code_registry::add(named_code code)
{
    const std::lock_guard lock(d_mutex);
    const argument_check check(d_owner);
    const std::string quoted = '"' + code.name + '"';
    check.that(d_places.count(code.name) == 0, "a code's name", quoted, "used only once");
    code_search_config alone = d_settings;
    alone.codes = {code};
    checked_threshold(alone, d_owner);
    check.that(code.bits.size() <= d_settings.longest_code,
               ("the length of code " + quoted).c_str(), code.bits.size(),
               text("at most ", d_settings.longest_code,
                    " bits; give longest_code at the start to add longer ones"));
    check.that(d_places.size() < d_most_codes, "the number of codes", d_places.size() + 1,
               text("at most ", d_most_codes, " for this search to grow in its memory"));

    if (d_empty_places.empty()) {
        d_empty_places.push_back(static_cast<std::uint32_t>(d_codes.size()));
        d_codes.emplace_back();
    }
    const std::uint32_t place = d_empty_places.back();
    d_empty_places.pop_back();
    d_places[code.name] = place;
    d_codes[place] = code;
    d_changes[place] = std::move(code);
    d_changed = true;
}

void code_registry::remove(const std::string& name)
{
    const std::lock_guard lock(d_mutex);
    argument_check(d_owner).that(d_places.count(name) > 0, "the name to remove", '"' + name + '"',
                                 "that of a code");
    const std::uint32_t place = d_places.extract(name).mapped();
    d_empty_places.push_back(place);
    d_codes[place] = d_changes[place] = {};
    d_changed = true;
}

code_search_config code_registry::config() const
{
    const std::lock_guard lock(d_mutex);
    code_search_config current = d_settings;
    std::copy_if(d_codes.begin(), d_codes.end(), std::back_inserter(current.codes),
                 [](const named_code& code) { return !code.bits.empty(); });
    return current;
}

code_changes code_registry::take_changes()
{
    const std::lock_guard lock(d_mutex);
    d_changed = false;
    return std::exchange(d_changes, {});
}

} // namespace gr::gpudsp
