// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/meter.h"

namespace gr::gpudsp::classify {

/// A signal in one segment. Rates and frequencies are in cycles a sample.
struct detection {
    presence kind = presence::burst;
    span time;
    band place;
    double power = 0, snr = 0;
    std::string label;
    double confidence = 0;
    double symbol_rate = 0; ///< 0 if it has none.
    bool flat = false;      ///< Its spectrum keeps its level up to its edges.
};

inline bool is_one_of(const std::string& label, std::initializer_list<const char*> names)
{
    return std::find(names.begin(), names.end(), label) != names.end();
}

/// Gives candidates their labels, which may be "noise".
class namer
{
public:
    namer(device& on, const model& trained)
        : d_model(trained), d_meter(make_for_backend<meter>(on, trained))
    {
    }

    std::vector<detection> name(const std::vector<candidate>& found);

private:
    const model& d_model;
    std::unique_ptr<meter> d_meter;
};

} // namespace gr::gpudsp::classify
