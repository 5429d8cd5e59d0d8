// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/cells.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// Samples in; a dictionary on the message port `found` for each LTE cell, strongest first
/// within each search.
class lte_search : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<lte_search>;

    static sptr make(const cell_search_config& config, const block_options& options = {});
};

} // namespace gr::gpudsp
