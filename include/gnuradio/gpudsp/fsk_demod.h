// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/fsk.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// Samples in, the float streams d and u out, aligned with the input. See make_fsk_demodulator().
class fsk_demod : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<fsk_demod>;

    static sptr make(const fsk_signal& signal, const block_options& options = {});
};

} // namespace gr::gpudsp
