// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include "common.h"
#include "core/arguments.h"

namespace gr::gpudsp::bindings {

template <class T>
using dense_array = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// A code from a sequence of 0 and 1, or from a Template.
inline named_code to_code(const std::string& name, const py::object& value,
                          const std::string& owner)
{
    const bool recorded = py::hasattr(value, "waveform");
    const auto bits = dense_array<double>::ensure(recorded ? value.attr("bits") : value);
    const auto is_bit = [](double bit) { return bit == 0 || bit == 1; };
    if (!bits || bits.ndim() != 1 || !std::all_of(bits.data(), bits.data() + bits.size(), is_bit))
        throw py::value_error(text(owner, ": code \"", name, "\" must be a sequence of 0 and 1"));
    named_code code{name, {bits.data(), bits.data() + bits.size()}};
    if (recorded) {
        const dense_array<std::complex<float>> waveform(value.attr("waveform"));
        code.waveform.assign(waveform.data(), waveform.data() + waveform.size());
    }
    return code;
}

/// Codes from a mapping of names to what to_code() takes.
inline std::vector<named_code> to_codes(const py::object& mapping, const std::string& owner)
{
    if (!py::hasattr(mapping, "items"))
        throw py::value_error(owner + ": codes must map names to sequences of 0 and 1");
    std::vector<named_code> codes;
    for (const py::handle item : mapping.attr("items")()) {
        const auto [key, value] = item.cast<std::pair<py::object, py::object>>();
        codes.push_back(to_code(py::str(key), value, owner));
    }
    return codes;
}

/// The arguments that describe a signal, as Python gives them.
struct signal_arguments {
    double sample_rate, bit_rate;
    std::optional<double> deviation;
    double offset;
    std::string format, modulation;
    std::optional<double> bt;

    fsk_signal checked(const std::string& owner) const
    {
        return {sample_rate,
                bit_rate,
                deviation.value_or(0),
                offset,
                parse_sample_format(format),
                parse_keying(modulation, owner),
                bt.value_or(0)};
    }
};

/// The arguments of a receiver, as Python gives them.
struct receiver_arguments {
    py::object codes;
    double sample_rate, bit_rate;
    std::optional<double> deviation;
    py::object offsets; ///< One number or several.
    double false_alarm_rate;
    std::optional<double> threshold;
    std::string format, modulation;
    std::optional<double> bt;
    std::string refine;
    std::optional<double> max_offset;
    std::size_t longest_code = 0;

    code_search_config checked(const std::string& owner) const
    {
        const auto listed = dense_array<double>::ensure(offsets);
        if (!listed || listed.ndim() > 1 || listed.size() == 0)
            throw py::value_error(owner + ": offset must be a number, or a sequence of some");
        return {to_codes(codes, owner),
                signal_arguments{sample_rate, bit_rate, deviation, *listed.data(), format,
                                 modulation, bt}
                    .checked(owner),
                false_alarm_rate,
                threshold,
                parse_refinement(refine, owner),
                max_offset,
                {listed.data() + 1, listed.data() + listed.size()},
                longest_code};
    }
};

} // namespace gr::gpudsp::bindings
