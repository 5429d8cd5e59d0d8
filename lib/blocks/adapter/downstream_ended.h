// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>

namespace gr::gpudsp {

/// Whether a reader of a source's output has ended. GNU Radio itself would notice only once the
/// buffer is full.
inline bool downstream_ended(const gr::block& source)
{
    const gr::buffer_sptr ring = source.detail()->output(0);
    const gr::thread::scoped_lock lock(*ring->mutex());
    return ring->done();
}

} // namespace gr::gpudsp
