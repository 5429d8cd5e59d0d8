// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/stream_tags.h"

#include <cmath>

namespace gr::gpudsp {

std::optional<double> finite_number(const pmt::pmt_t& value)
{
    if (pmt::is_uint64(value))
        return static_cast<double>(pmt::to_uint64(value));
    if ((pmt::is_real(value) || pmt::is_integer(value)) && std::isfinite(pmt::to_double(value)))
        return pmt::to_double(value);
    return std::nullopt;
}

std::optional<std::pair<double, double>> axis_in(const pmt::pmt_t& value)
{
    if (!pmt::is_tuple(value) || pmt::length(value) != 2)
        return std::nullopt;
    const auto first = finite_number(pmt::tuple_ref(value, 0));
    const auto step = finite_number(pmt::tuple_ref(value, 1));
    return first && step ? std::optional(std::pair(*first, *step)) : std::nullopt;
}

namespace {

/// UHD writes a tuple; flowgraphs also make pairs.
std::optional<timestamp> time_in(const pmt::pmt_t& value)
{
    constexpr double latest = 1e15;
    const bool tuple = pmt::is_tuple(value) && pmt::length(value) == 2;
    if (!tuple && !pmt::is_pair(value))
        return std::nullopt;
    const auto seconds = finite_number(tuple ? pmt::tuple_ref(value, 0) : pmt::car(value));
    const auto fraction = finite_number(tuple ? pmt::tuple_ref(value, 1) : pmt::cdr(value));
    if (!seconds || !fraction || std::abs(*seconds) > latest || std::abs(*fraction) > latest)
        return std::nullopt;
    return timestamp() + *seconds + *fraction;
}

} // namespace

const tag_keys& keys()
{
    static const tag_keys interned;
    return interned;
}

pmt::pmt_t to_pmt(const timestamp& time)
{
    return pmt::make_tuple(pmt::from_uint64(time.seconds), pmt::from_double(time.fraction));
}

bool radio_state::is_radio_tag(const gr::tag_t& tag)
{
    return tag.key == keys().rx_time || tag.key == keys().rx_rate || tag.key == keys().rx_freq;
}

bool radio_state::read(const gr::tag_t& tag)
{
    if (tag.key == keys().rx_time) {
        const auto stamp = time_in(tag.value);
        time = stamp ? stamp : time;
        return stamp.has_value();
    }
    const auto number = finite_number(tag.value);
    const bool rate = tag.key == keys().rx_rate;
    if (!number || (rate && *number <= 0))
        return false;
    (rate ? sample_rate : frequency) = number;
    return true;
}

} // namespace gr::gpudsp
