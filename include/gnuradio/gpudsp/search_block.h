// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// A block that searches for codes. Its sensitivity may be changed from any thread while it runs,
/// and the search goes on unbroken.
///
/// A block made with a threshold takes only thresholds, and any other only false-alarm rates. A
/// wrong value throws std::invalid_argument, and changes nothing.
class search_block : virtual public stream_block
{
public:
    virtual void set_false_alarm_rate(double rate) = 0;
    virtual void set_threshold(double threshold) = 0;
};

} // namespace gr::gpudsp
