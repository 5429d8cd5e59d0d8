// SPDX-License-Identifier: GPL-3.0-or-later
// A *pass* is an element-wise kernel for both back ends: a function of a row and a column, which is
// called for all of them in any order.
#pragma once

#include "core/make_for_backend.h"
#include "core/numbers.h"

#include <algorithm>

namespace gr::gpudsp {

/// Defined in dsp/passes.cuh. A job's *_cuda.cu instantiates it for each of its passes.
template <class Pass>
void launch_pass(cuda_device& gpu, const Pass& pass, int rows, int columns);

template <class Pass>
void run_pass(thread_pool& pool, const Pass& pass, int rows, int columns)
{
    constexpr int run = 8192;
    const auto runs = static_cast<std::size_t>(ceil_div(columns, run));
    pool.for_each(rows * runs, [&](std::size_t index, std::size_t) {
        const Pass own = pass; // A copy cannot alias the arrays, so the loop vectorises.
        const auto row = static_cast<int>(index / runs);
        const int first = static_cast<int>(index % runs) * run;
        const int end = std::min(first + run, columns);
        for (int column = first; column < end; ++column)
            own(row, column);
    });
}

/// Queues the pass on the compute stream of either back end.
template <class Pass>
void run_pass(device& on, const Pass& pass, int rows, int columns)
{
#ifdef GPUDSP_WITH_CUDA
    if (on.is_gpu())
        return launch_pass(as_cuda(on), pass, rows, columns);
#endif
    run_pass(dynamic_cast<cpu_device&>(on).pool(), pass, rows, columns);
}

} // namespace gr::gpudsp
