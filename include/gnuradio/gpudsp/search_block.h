// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// A block that searches for codes. Its sensitivity and its codes may be changed from any thread
/// while it runs, and the search goes on unbroken.
///
/// A block made with a threshold takes only thresholds, and any other only false-alarm rates. A
/// wrong value throws std::invalid_argument, and changes nothing.
///
/// The message port `command` takes the dictionaries {add: NAME, bits: BITS}, {add: NAME, hex: HEX}
/// and {remove: NAME}. Any other message is logged and ignored.
class search_block : virtual public stream_block
{
public:
    virtual void set_false_alarm_rate(double rate) = 0;
    virtual void set_threshold(double threshold) = 0;

    /// As in peak_engine.
    virtual void add_code(named_code code) = 0;
    virtual void remove_code(const std::string& name) = 0;

    virtual std::vector<std::string> code_names() const = 0;
    virtual std::uint64_t commands_ignored() const = 0;
};

} // namespace gr::gpudsp
