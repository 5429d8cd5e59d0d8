// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/tracker.h>

#include <functional>

namespace gr::gpudsp {

/// Seconds since any fixed time.
using wall_clock = std::function<double()>;

/// A tracker that times its tasks and its source by `now`, so that a test can set the load.
std::unique_ptr<tracker_engine> make_tag_tracker(const tracker_config& config,
                                                 const engine_options& options, wall_clock now);

} // namespace gr::gpudsp
