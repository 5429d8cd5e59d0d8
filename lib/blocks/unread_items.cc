// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/unread_items.h"

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>

#include <cmath>

namespace gr::gpudsp {

namespace {

gr::block_sptr writer_of(gr::buffer_reader& reader)
{
    try {
        return reader.buffer()->link();
    } catch (const std::bad_weak_ptr&) {
        return nullptr; // It belonged to an earlier flowgraph.
    }
}

} // namespace

std::uint64_t unread_items(gr::buffer_reader& reader)
{
    const gr::thread::scoped_lock lock(*reader.mutex());
    return reader.items_available();
}

std::uint64_t items_under_way(gr::buffer_reader& reader)
{
    double items = 0;
    double rate = 1;
    gr::block_sptr writer = writer_of(reader);
    while (writer && writer->fixed_rate() && writer->detail() && writer->detail()->ninputs() > 0) {
        const gr::buffer_reader_sptr input = writer->detail()->input(0);
        rate *= writer->relative_rate();
        items += rate * static_cast<double>(unread_items(*input));
        writer = writer_of(*input);
    }
    return std::llround(items);
}

} // namespace gr::gpudsp
