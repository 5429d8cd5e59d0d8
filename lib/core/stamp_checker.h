// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_clock.h>

#include <optional>

namespace gr::gpudsp {

/// Seconds of a clock that nothing sets or slews.
double steady_seconds();

/// Checks a live radio's time stamps against its count of samples and the host's clock.
///
/// SoapyRTLSDR up to 0.3.3 counts bytes, so its clock runs at twice the speed. By the count alone,
/// that looks like the loss of half of the samples. The host's clock tells the two apart.
class stamp_checker
{
public:
    /// The true time of a sample that is stamped `stamp` and arrived at `now`, by steady_seconds().
    /// The samples since the last stamp last `counted` seconds. A sound clock's stamps, and any
    /// clock's first, are returned as they are.
    timestamp checked(const timestamp& stamp, double counted, double now);

private:
    std::optional<timestamp> d_first;
    double d_first_arrival = 0;
    double d_elapsed = 0; ///< At least this lies between the first stamp and the last.
    double d_counted = 0;
};

} // namespace gr::gpudsp
