// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/gpu_edges.h"

#include "blocks/adapter/stream_adapter.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>

namespace gr::gpudsp {

namespace {

const stream_adapter* ours_on(const std::string& backend, const gr::block_sptr& block)
{
    const auto* adapter = dynamic_cast<const stream_adapter*>(block.get());
    return adapter != nullptr && adapter->backend() == backend ? adapter : nullptr;
}

bool can_read_twins(const stream_adapter& block)
{
    for (int port = 0; port < block.detail()->ninputs(); ++port)
        if (block.detail()->input(port)->buffer()->get_mapping_type() !=
            gr::buffer_mapping_type::double_mapped)
            return false;
    return block.input_space() == memory_space::device;
}

std::size_t twin_readers(gr::buffer& ring, const std::string& backend)
{
    std::size_t count = 0;
    for (std::size_t i = 0; i < ring.nreaders(); ++i) {
        const stream_adapter* reader = ours_on(backend, ring.reader(i)->link());
        count += reader != nullptr && can_read_twins(*reader) ? 1 : 0;
    }
    return count;
}

} // namespace

gpu_edges::gpu_edges(const stream_adapter& block)
{
    const std::string backend = block.backend();
    gr::block_detail& detail = *block.detail();
    const auto written_here = [&](gr::buffer& ring) {
        return ours_on(backend, ring.link()) != nullptr;
    };

    // An engine takes all of its inputs from the same memory.
    bool twinned = false;
    for (int port = 0; port < detail.ninputs() && can_read_twins(block); ++port) {
        gr::buffer& ring = *detail.input(port)->buffer();
        twinned = twinned || written_here(ring) || twin_readers(ring, backend) > 1;
    }
    for (int port = 0; port < detail.ninputs(); ++port) {
        const gr::buffer_sptr ring = detail.input(port)->buffer();
        add(d_inputs, ring, backend, twinned, !twinned || !written_here(*ring));
    }
    for (int port = 0; port < detail.noutputs(); ++port) {
        const gr::buffer_sptr ring = detail.output(port);
        const std::size_t readers = twin_readers(*ring, backend);
        add(d_outputs, ring, backend, readers > 0, readers < ring->nreaders());
    }
}

void gpu_edges::add(std::vector<edge>& edges, const gr::buffer_sptr& ring,
                    const std::string& backend, bool twinned, bool on_host)
{
    edge& added = edges.emplace_back();
    added.on_host = on_host;
    if (on_host && backend != "cpu") {
        // The ring is mapped twice in a row, so that an access never wraps.
        const std::size_t bytes = 2 * ring->get_sizeof_item() * ring->bufsize();
        added.pin = pin_host_memory(backend, ring->base(), bytes);
        d_all_pinned = d_all_pinned && added.pin;
    }
    if (twinned)
        added.twin = device_twin::of(ring, backend);
}

bool gpu_edges::outputs_stay_on_gpu() const
{
    return std::none_of(d_outputs.begin(), d_outputs.end(),
                        [](const edge& output) { return output.on_host; });
}

samples gpu_edges::locate(const samples& in_rings)
{
    samples found = in_rings;
    for (std::size_t port = 0; port < d_inputs.size() && d_inputs[port].twin; ++port) {
        device_twin& twin = *d_inputs[port].twin;
        const void* place = in_rings.data[port];
        const device_twin::run ready = twin.find(
            place, d_inputs[port].on_host ? twin.upload(place, in_rings.count) : in_rings.count);
        if (ready.items == 0)
            d_awaited = &twin;
        found.data[port] = ready.data;
        found.count = std::min(found.count, ready.items);
        found.space = memory_space::device;
    }
    return found;
}

void gpu_edges::wait()
{
    if (device_twin* twin = std::exchange(d_awaited, nullptr))
        twin->wait();
}

void gpu_edges::write(std::size_t port, void* place, const void* from, std::size_t bytes,
                      device& by) const
{
    const edge& output = d_outputs[port];
    if (output.twin)
        output.twin->write(place, from, bytes, by);
    if (output.on_host)
        by.copy(place, from, bytes, stream_id::download);
}

} // namespace gr::gpudsp
