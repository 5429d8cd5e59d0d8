// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>
#include <gnuradio/gpudsp/search_block.h>

namespace gr::gpudsp {

/// Samples in, a dictionary on the port `detections` for each packet. It gives what the chain of
/// fsk_demod, code_correlator and toa_estimator gives, with only the samples crossing to a GPU.
class fsk_receiver : virtual public search_block
{
public:
    using sptr = std::shared_ptr<fsk_receiver>;

    static sptr make(const code_search_config& config, const block_options& options = {});
};

} // namespace gr::gpudsp
