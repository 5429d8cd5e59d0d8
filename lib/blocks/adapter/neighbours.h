// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <map>
#include <string>

// What the blocks before and after ours hold. These functions only look, and change nothing.

namespace gr::gpudsp {

struct backlog {
    std::uint64_t samples = 0;
    bool exact = true; ///< Not if streams join on the way, or a block's rate is in doubt.
};

/// Samples that `input` would still get from what waits in the buffers of the blocks before it.
/// The count ends at one of our stream blocks, which counts its own. No block may be at work.
backlog samples_under_way(gr::buffer_reader& input);

/// The items that wait for each block after `block`, by its alias, as far as our next stream block.
/// No block may be at work.
std::map<std::string, int> unread_downstream(gr::block_detail& block);

/// Samples by which the blocks before `input` delay its tags, as the stock Delay does.
double declared_delay(gr::buffer_reader& input);

} // namespace gr::gpudsp
