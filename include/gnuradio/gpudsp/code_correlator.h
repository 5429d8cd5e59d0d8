// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>
#include <gnuradio/gpudsp/search_block.h>

namespace gr::gpudsp {

/// The streams d and u of an fsk_demod in; a dictionary on the port `peaks` for each packet, which
/// a toa_estimator reads.
class code_correlator : virtual public search_block
{
public:
    using sptr = std::shared_ptr<code_correlator>;

    static sptr make(const code_search_config& config, const block_options& options = {});
};

} // namespace gr::gpudsp
