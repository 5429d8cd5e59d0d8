// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/vector_sink_copy.h"

#include <gnuradio/block.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>

#include <cstring>

namespace gr::gpudsp {

void vector_sink_copy::attach(gr::block_detail& block)
{
    d_outputs.clear();
    for (int port = 0; port < block.noutputs(); ++port) {
        const gr::buffer_sptr ring = block.output(port);
        bool drawn = false;
        for (std::size_t i = 0; i < ring->nreaders(); ++i)
            drawn = drawn || ring->reader(i)->link()->name() == "vector_sink_f";
        // Such a buffer has a free place even when it is full, and is mapped beyond its end.
        if (drawn && ring->get_mapping_type() == gr::buffer_mapping_type::double_mapped)
            d_outputs.push_back({port, ring->get_sizeof_item()});
    }
}

void vector_sink_copy::leave(const gr_vector_void_star& outputs, std::size_t items) const
{
    if (items == 0)
        return;
    for (const auto& [port, item_size] : d_outputs) {
        char* next = static_cast<char*>(outputs[port]) + items * item_size;
        std::memcpy(next, next - item_size, item_size);
    }
}

} // namespace gr::gpudsp
