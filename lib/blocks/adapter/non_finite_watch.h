// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/stream_engine.h>

#include "core/non_finite.h"

namespace gr::gpudsp {

/// Counts a block's input samples that have a NaN or an infinity. An engine that watches its input
/// does the looking. The others copy their input on the host, and it is looked at there.
class non_finite_watch
{
public:
    explicit non_finite_watch(sample_format format) : d_format(format) {}

    /// Call before `job` gets input, and again whenever it is replaced.
    void attach(stream_engine& job)
    {
        if (d_format != sample_format::cf32 && d_format != sample_format::rf32)
            return;
        if (auto* watching = dynamic_cast<watches_input*>(&job)) {
            d_counter = &watching->watch_input(d_format);
        } else {
            d_own = non_finite_counter::make(d_host, d_format);
            d_counter = d_own.get();
        }
    }

    /// Call before the engine is replaced.
    void detach() { d_counter = nullptr; }

    void submitted(const samples& input, std::size_t items, const engine_info& info)
    {
        for (std::size_t i = 0; d_own && i < info.inputs; ++i)
            d_own->look_at(input.data[i], items * info.item_size_of(i) / item_size(d_format));
    }

    /// Those found since the previous call.
    std::uint64_t take() { return d_counter != nullptr ? d_counter->take() : 0; }

private:
    sample_format d_format;
    cpu_device d_host{1};
    std::unique_ptr<non_finite_counter> d_own;
    non_finite_counter* d_counter = nullptr;
};

} // namespace gr::gpudsp
