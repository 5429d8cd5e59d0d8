// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/gpudsp/engine/fsk.h>

namespace gr::gpudsp {

/// Turns each message of a code_correlator on the port `peaks` into one on `detections`.
/// A malformed message is dropped and counted.
class toa_estimator : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<toa_estimator>;

    /// `signal` is the demodulator's. Its offset plays no part.
    static sptr make(const fsk_signal& signal);

    virtual std::uint64_t dropped() const = 0;
};

} // namespace gr::gpudsp
