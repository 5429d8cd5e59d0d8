// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"
#include "classify/network.h"
#include "core/thread_pool.h"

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
};

inline bool is_one_of(const std::string& label, std::initializer_list<const char*> names)
{
    return std::find(names.begin(), names.end(), label) != names.end();
}

/// Gives candidates their labels, which may be "noise".
class namer
{
public:
    namer(const model& trained, int threads) : d_model(trained), d_pool(threads) {}

    /// So many candidates keep it busy.
    std::size_t batch() const { return 4 * d_pool.size(); }

    std::vector<detection> name(const std::vector<candidate>& found);

private:
    const model& d_model;
    thread_pool d_pool;
};

} // namespace gr::gpudsp::classify
