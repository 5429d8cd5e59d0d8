// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_format.h>

#include "core/make_for_backend.h"

namespace gr::gpudsp {

/// Counts the samples of cf32 or rf32 that have a NaN or an infinity, in a back end's own memory.
class non_finite_counter
{
public:
    virtual ~non_finite_counter() = default;

    /// Queues a look at these samples on the compute stream.
    virtual void look_at(const void* stored, std::size_t count) = 0;

    /// What the finished looks have found since the previous call. It does not wait for a GPU.
    virtual std::uint64_t take() = 0;

    static std::unique_ptr<non_finite_counter> make(cpu_device& cpu, sample_format format);
    static std::unique_ptr<non_finite_counter> make(cuda_device& gpu, sample_format format);
};

/// An engine that can look at its input in passing: on a GPU after the upload, and on the CPU
/// while it is in the cache.
class watches_input
{
public:
    virtual ~watches_input() = default;

    /// From now on, shows every sample to the counter returned, which lives as long as the engine.
    virtual non_finite_counter& watch_input(sample_format format) = 0;
};

} // namespace gr::gpudsp
