// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/io_signature.h>

namespace gr::gpudsp {

/// The signature of a side without streams, or of one that an adapter fills in from its engine.
inline gr::io_signature::sptr no_ports() { return gr::io_signature::make(0, 0, 0); }

inline gr::io_signature::sptr one_port(std::size_t item_size)
{
    return gr::io_signature::make(1, 1, static_cast<int>(item_size));
}

/// Whether a reader of one of the block's outputs has ended. GNU Radio itself would notice only
/// once that buffer is full.
inline bool downstream_ended(const gr::block& block)
{
    for (int port = 0; port < block.detail()->noutputs(); ++port) {
        const gr::buffer_sptr ring = block.detail()->output(port);
        const gr::thread::scoped_lock lock(*ring->mutex());
        if (ring->done())
            return true;
    }
    return false;
}

} // namespace gr::gpudsp
