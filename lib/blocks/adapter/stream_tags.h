// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_clock.h>

#include <gnuradio/tags.h>

#include <optional>

namespace gr::gpudsp {

struct tag_keys {
    pmt::pmt_t rx_time = pmt::intern("rx_time");
    pmt::pmt_t rx_rate = pmt::intern("rx_rate");
    pmt::pmt_t rx_freq = pmt::intern("rx_freq");
    pmt::pmt_t sample = pmt::intern("sample");
    pmt::pmt_t frames = pmt::intern("frames");
    pmt::pmt_t clipped = pmt::intern("clipped");
    pmt::pmt_t switch_state = pmt::intern("switch");
    pmt::pmt_t decibels = pmt::intern("decibels");
    pmt::pmt_t frequency_axis = pmt::intern("frequency_axis");
    pmt::pmt_t alpha_axis = pmt::intern("alpha_axis");
};

const tag_keys& keys();

inline gr::tag_t make_tag(std::uint64_t offset, const pmt::pmt_t& key, const pmt::pmt_t& value)
{
    gr::tag_t tag;
    tag.offset = offset;
    tag.key = key;
    tag.value = value;
    return tag;
}

/// The tuple that rx_time holds.
pmt::pmt_t to_pmt(const timestamp& time);

/// The tuple that frequency_axis and alpha_axis hold.
inline pmt::pmt_t axis_tuple(double first, double step)
{
    return pmt::make_tuple(pmt::from_double(first), pmt::from_double(step));
}

/// The (first, step) in such a tuple, if it is one.
std::optional<std::pair<double, double>> axis_in(const pmt::pmt_t& value);

std::optional<double> finite_number(const pmt::pmt_t& value);

/// What a radio says about the stream from one sample on.
struct radio_state {
    std::optional<timestamp> time;
    std::optional<double> sample_rate, frequency;
    std::uint64_t dropped = 0; ///< Samples known to be missing just before.

    static bool is_radio_tag(const gr::tag_t& tag);

    /// Takes in an rx_time, rx_rate or rx_freq tag. False if its value makes no sense.
    bool read(const gr::tag_t& tag);
};

} // namespace gr::gpudsp
