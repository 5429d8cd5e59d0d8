// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/input_delays.h"

#include "core/arguments.h"

#include <algorithm>

namespace gr::gpudsp {

input_delays::input_delays(const spectrum_config& config)
{
    const auto earliest = std::min_element(config.delays.begin(), config.delays.end());
    for (std::size_t i = 0; i < config.delays.size(); ++i) {
        const double late = (config.delays[i] - *earliest) * config.sample_rate;
        whole[i] = std::llround(late);
        fractions[i] = static_cast<float>(late - static_cast<double>(whole[i]));
        longest = std::max(longest, whole[i]);
    }
}

void input_delays::validate(const spectrum_config& config, std::size_t room)
{
    const std::vector<double>& delays = config.delays;
    if (delays.empty())
        return;
    const argument_check check(config.owner());
    check.that(delays.size() == static_cast<std::size_t>(config.inputs), "the number of delays",
               delays.size(), text(config.inputs, ", one for each input"));
    for (const double delay : delays)
        check.that(std::isfinite(delay), "a delay", delay, "finite");
    const auto [earliest, latest] = std::minmax_element(delays.begin(), delays.end());
    const double longest = static_cast<double>(room) / config.sample_rate;
    check.that(*latest - *earliest <= longest, "the spread of delays", *latest - *earliest,
               text("at most ", longest, " s, which is ", room, " samples"));
}

} // namespace gr::gpudsp
