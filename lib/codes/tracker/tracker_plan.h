// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/tracker.h>

#include "codes/search_plan.h"
#include "dsp/carrier_logic.h"
#include "dsp/dc_logic.h"

namespace gr::gpudsp {

constexpr const char* tracker_name = "tag_tracker";

/// These throw std::invalid_argument. `name` says whose period it is.
const tracker_config& validated(const tracker_config& config);
void validate_period(const std::string& name, double period, const tracker_config& config);

/// The two kinds of window that a tracker searches.
struct tracker_plan {
    search_plan search;  ///< A task's windows overlap by a packet, and cover about 100 ms.
    search_plan looks;   ///< A task's windows lie end to end, each with samples from anywhere.
    std::int64_t margin; ///< Lags on either side of a prediction.
    std::int64_t look_lead, widest_look; ///< As `lead` and `widest` in schedule_config.
    std::int64_t guard;      ///< Samples around a look that reach its peak through the filters.
    std::int64_t lead, tail; ///< Samples that a task reads before its first lag and after its last.
    dc_plan dc;
    carrier_plan excision;
    std::size_t ring_capacity;
    bool ring_on_host; ///< It is too large for the GPU.

    std::int64_t search_lags() const
    {
        return static_cast<std::int64_t>(search.geometry.bank.windows) * search.geometry.hop;
    }
};

tracker_plan plan_tracker(const tracker_config& config, device& on, int threads);

} // namespace gr::gpudsp
