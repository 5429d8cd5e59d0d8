// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/io_signature.h>

namespace gr::gpudsp {

/// The signature of a side without streams, or of one that an adapter fills in from its engine.
inline gr::io_signature::sptr no_ports() { return gr::io_signature::make(0, 0, 0); }

inline gr::io_signature::sptr one_port(std::size_t item_size)
{
    return gr::io_signature::make(1, 1, static_cast<int>(item_size));
}

inline int unread_items(gr::buffer_reader& reader)
{
    const gr::thread::scoped_lock lock(*reader.mutex());
    return reader.items_available();
}

/// In a source's buffer. work() is offered half of it at most, but all of these may be written.
inline int free_items(const gr::block& source)
{
    const gr::buffer_sptr ring = source.detail()->output(0);
    const gr::thread::scoped_lock lock(*ring->mutex());
    return std::max(ring->space_available(), 0);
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
