// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/ghost_filter.h"
#include "codes/tracker/faint_looks.h"

namespace gr::gpudsp {

/// Does a schedule's tasks on the samples in a ring.
class tracker_tasks
{
public:
    tracker_tasks(device& on, const tracker_plan& plan, const code_book& book, clean_ring& samples);

    /// Gets to know codes that are new in the book.
    void learn(const code_list& codes);

    /// One peak for each packet found, in order of lag, without the ghosts that `ghosts` knows once
    /// it has this task's peaks too. This waits for the back end. Throws std::logic_error for a
    /// search that is larger than the plan's.
    std::vector<code_peak> run(const tracker_task& task, float threshold, ghost_filter& ghosts);

    /// As in hidden_packets.
    std::vector<code_peak> take_measured() { return d_hidden.take_measured(); }

    /// Faint packets that earlier looks show once the last task's strong ones are subtracted. Some
    /// may have been found before.
    std::vector<code_peak> take_late() { return std::exchange(d_late, {}); }

    /// No such packet is wanted below this lag.
    void pass(std::int64_t lag) { d_faint.pass(lag); }

    /// Forgets the stream.
    void reset()
    {
        d_hidden.reset();
        d_faint.reset();
    }

private:
    std::vector<code_peak> search(const tracker_task& task, float threshold);
    std::vector<code_peak> look_at(const std::vector<look>& looks, std::size_t carrier,
                                   float threshold);

    device& d_device;
    const tracker_plan& d_plan;
    const code_book& d_book;
    clean_ring& d_samples;
    window_search d_search, d_looks;
    std::optional<packet_fitter> d_fitter;
    hidden_packets d_hidden;
    buffer<char> d_result;
    faint_looks d_faint;
    std::vector<code_peak> d_late;
};

} // namespace gr::gpudsp
