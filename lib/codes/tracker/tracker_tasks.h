// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/ghost_filter.h"
#include "codes/packet_fitter.h"
#include "codes/tracker/sample_ring.h"
#include "codes/tracker/schedule.h"
#include "codes/tracker/tracker_dc.h"
#include "codes/tracker/tracker_plan.h"
#include "codes/tracker/transmitters.h"
#include "codes/window_search.h"

namespace gr::gpudsp {

/// Does a schedule's tasks on the samples in a ring.
class tracker_tasks
{
public:
    tracker_tasks(device& on, const tracker_plan& plan, const code_book& book, tracker_dc& dc);

    /// Gets to know codes that are new in the book.
    void learn(const code_list& codes);

    /// One peak for each packet found, in order of lag, without the ghosts that `ghosts` knows once
    /// it has this task's peaks too. This waits for the back end. Throws std::logic_error for a
    /// search that is larger than the plan's.
    std::vector<code_peak> run(const tracker_task& task, const sample_ring& ring, float threshold,
                               ghost_filter& ghosts);

private:
    std::vector<code_peak> search(const tracker_task& task, const sample_ring& ring,
                                  float threshold);
    std::vector<code_peak> look_at(const std::vector<look>& looks, std::size_t carrier,
                                   const sample_ring& ring, float threshold);
    std::vector<code_peak> look_coherently(const std::vector<look>& looks, const sample_ring& ring,
                                           float threshold);
    dc_view stage(const std::vector<std::int64_t>& origins, const sample_ring& ring);
    stream_view staged_view(const interval& staged) const;
    void check_room(const interval& staged) const;
    dc_view upload(dc_view offsets);
    std::vector<code_peak> download();

    device& d_device;
    const tracker_plan& d_plan;
    const code_book& d_book;
    tracker_dc& d_dc;
    std::size_t d_item_size;
    window_search d_search, d_looks;
    std::optional<packet_fitter> d_fitter;
    buffer<char> d_staged, d_result;
    buffer<kernel_complex> d_offsets;
    transmitters d_transmitters;
};

} // namespace gr::gpudsp
