// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/one_thread.h"
#include "classify/segment.h"
#include "dsp/passes.h"

namespace gr::gpudsp::classify {

/// Defined in segment_cuda.cu, which instantiates it for each task.
template <class Task>
void launch_tasks(cuda_device& gpu, const Task& task, int count, view<char> memory, int bytes);

template <class Task>
void segment::run(const Task& task, std::size_t count, std::size_t bytes)
{
    const view<char> memory{d_workspace.data(), workspace_size};
#ifdef GPUDSP_WITH_CUDA
    if (d_device.is_gpu()) {
        launch_tasks(as_cuda(d_device), task, static_cast<int>(count), memory,
                     static_cast<int>(round_up<std::size_t>(bytes, 128)));
        return wait();
    }
#endif
    for (std::size_t i = 0; i < count; ++i) {
        workspace<one_thread> work(memory.part(0, static_cast<int>(bytes)));
        task(work, static_cast<int>(i));
    }
}

} // namespace gr::gpudsp::classify
