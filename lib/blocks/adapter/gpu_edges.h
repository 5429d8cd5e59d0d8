// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/stream_engine.h>

#include "blocks/adapter/device_twin.h"

namespace gr::gpudsp {

class stream_adapter;

/// Where the items of a block's ports lie, from its start() to its stop().
///
/// An edge gets a device twin if it leads from one of our blocks to another on the same GPU, or to
/// several on one GPU. The ring itself is then written only if a reader needs it, and is uploaded
/// only once. Each block decides alone, by the same rule, from connections that cannot change
/// while it runs. Every ring that the link touches is pinned.
class gpu_edges
{
public:
    gpu_edges() = default;
    explicit gpu_edges(const stream_adapter& block);

    bool all_pinned() const { return d_all_pinned; }

    /// Whether writing the outputs uses no link.
    bool outputs_stay_on_gpu() const;

    /// As much of these samples in the input buffers as the engine can be given now, and where.
    samples locate(const samples& in_rings);

    /// Returns once locate() may give more, or at once if it was not held up by an upload.
    void wait();

    /// Queues the copies to `place` in an output buffer, on the download stream of `by`.
    void write(std::size_t port, void* place, const void* from, std::size_t bytes,
               device& by) const;

private:
    struct edge {
        std::shared_ptr<void> pin;
        std::shared_ptr<device_twin> twin; ///< Goes first, as its uploads read the pinned ring.
        bool on_host = true;               ///< The block uses the items in the ring.
    };

    void add(std::vector<edge>& edges, const gr::buffer_sptr& ring, const std::string& backend,
             bool twinned, bool on_host);

    std::vector<edge> d_inputs, d_outputs;
    device_twin* d_awaited = nullptr;
    bool d_all_pinned = true;
};

} // namespace gr::gpudsp
