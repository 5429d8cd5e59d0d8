// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/make_for_backend.h"

#include <functional>

namespace gr::gpudsp {

/// The same work on the same addresses, again and again. On a GPU it is a CUDA graph, so that one
/// launch stands for all of its copies and kernels.
class work_graph
{
public:
    virtual ~work_graph() = default;

    /// Returns when the work is done. It polls, since waking from sleep takes an uncertain time.
    virtual void run() = 0;

    /// `queue` uses the compute stream only, and never waits. It has run once when these return.
    static std::unique_ptr<work_graph> make(cpu_device& cpu, const std::function<void()>& queue);
    static std::unique_ptr<work_graph> make(cuda_device& gpu, const std::function<void()>& queue);
};

} // namespace gr::gpudsp
