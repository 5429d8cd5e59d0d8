// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/stamp_checker.h"

#include <algorithm>
#include <ctime>

namespace gr::gpudsp {

double steady_seconds()
{
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

timestamp stamp_checker::checked(const timestamp& stamp, double counted, double now)
{
    d_counted += counted;
    const double claimed = stamp - d_first.value_or(stamp), seen = now - d_first_arrival;
    const bool was_set = claimed < 0.9 * d_counted || claimed > 4 * seen;
    if (!d_first || was_set) {
        d_first = stamp;
        d_first_arrival = now;
        d_elapsed = d_counted = 0;
        return stamp;
    }
    // The bounds lie between a sound clock and a doubled one. Each stamp is judged over the whole
    // run, so a misjudgement in its first moments does not last.
    if (claimed < 1.5 * d_counted || seen > 0.75 * claimed) {
        d_elapsed = d_counted;
        return stamp;
    }
    // Within one of its buffers the driver counts samples, and half of that is too early.
    d_elapsed = std::max(claimed / 2, d_elapsed + counted);
    return *d_first + d_elapsed;
}

} // namespace gr::gpudsp
