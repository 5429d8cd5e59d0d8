// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include <pmt/pmt.h>

namespace gr::gpudsp {

/// A message on a search block's port `command`.
struct code_command {
    bool adds;
    named_code code; ///< Only its name, if it is to be removed.
    std::optional<double> period;
};

/// Throws std::invalid_argument, naming the fault, unless `message` is a command.
code_command read_code_command(const pmt::pmt_t& message);

} // namespace gr::gpudsp
