// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/gpu.h"

namespace gr::gpudsp {

/// A second set of streams on an engine's GPU. Kernels that latency bounds run there, beside the
/// next step's.
class side_queue
{
public:
    explicit side_queue(device& main)
        : d_main(main), d_side(gpu::open_beside(main)),
          d_main_done(gpu::make_event_between(main, *d_side)), d_side_done(make_event())
    {
    }

    device& on() const { return *d_side; }

    /// Work that it gets from now on starts after the main compute stream's so far.
    void follow()
    {
        d_main_done->record(stream_id::compute);
        d_main_done->make_wait(stream_id::compute);
    }

    /// Work that this main stream gets from now on starts after its own so far.
    void precede(stream_id waiting)
    {
        for (const stream_id own : {stream_id::compute, stream_id::download}) {
            d_side_done->record(own);
            d_side_done->make_wait(waiting);
        }
    }

    /// It is recorded in this queue's streams, and the main ones wait for it.
    std::unique_ptr<event> make_event() const { return gpu::make_event_between(*d_side, d_main); }

private:
    device& d_main;
    std::unique_ptr<device> d_side;
    std::unique_ptr<event> d_main_done, d_side_done;
};

} // namespace gr::gpudsp
