// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/transmissions.h"

#include <algorithm>

namespace gr::gpudsp {

void transmission_grouper::add(const std::string& code, double shared_time, const reception& heard)
{
    d_by_code.insert({{code, shared_time, heard.station}, heard});
    d_by_time.emplace(shared_time, code, heard.station);
}

std::optional<transmission> transmission_grouper::take_before(double time)
{
    if (d_by_time.empty() || std::get<0>(*d_by_time.begin()) >= time)
        return std::nullopt;
    transmission group{std::get<1>(*d_by_time.begin()), std::get<0>(*d_by_time.begin()), {}};
    auto next = d_by_code.lower_bound({group.code, group.time, 0});
    for (; next != d_by_code.end(); next = d_by_code.erase(next)) {
        const auto& [code, shared_time, station] = next->first;
        if (code != group.code || shared_time > group.time + d_window)
            break;
        const reception& heard = next->second;
        const auto earlier =
            std::find_if(group.receptions.begin(), group.receptions.end(),
                         [&](const reception& other) { return other.station == heard.station; });
        if (earlier == group.receptions.end())
            group.receptions.push_back(heard);
        else if (heard.sigma < earlier->sigma)
            *earlier = heard;
        d_by_time.erase({shared_time, code, station});
    }
    while (!d_taken.empty() && d_taken.front().first < group.time - d_window)
        d_taken.pop_front();
    d_taken.emplace_back(group.time, group.code);
    return group;
}

std::optional<transmission> transmission_grouper::take_latest_after(double time)
{
    if (d_by_time.empty() || std::get<0>(*d_by_time.rbegin()) <= time)
        return std::nullopt;
    const auto [shared_time, code, station] = *d_by_time.rbegin();
    d_by_time.erase(std::prev(d_by_time.end()));
    const reception heard = d_by_code.extract({code, shared_time, station}).mapped();
    return transmission{code, shared_time, {heard}};
}

bool transmission_grouper::was_taken(const std::string& code, double shared_time) const
{
    for (auto taken = d_taken.rbegin();
         taken != d_taken.rend() && shared_time <= taken->first + d_window; ++taken)
        if (taken->second == code)
            return true;
    return false;
}

} // namespace gr::gpudsp
