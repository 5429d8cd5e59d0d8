// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace gr::gpudsp {

/// Names the host's work until the end of the scope, for Nsight Systems, in the NVTX domain
/// "gpudsp". It does nothing without a profiler, or in a build without CUDA.
class nvtx_range
{
public:
    explicit nvtx_range(const char* name);
    ~nvtx_range();
    nvtx_range(const nvtx_range&) = delete;
    nvtx_range& operator=(const nvtx_range&) = delete;
};

} // namespace gr::gpudsp
