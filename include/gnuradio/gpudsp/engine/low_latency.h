// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/mimo.h>
#include <gnuradio/gpudsp/engine/ofdm.h>

#include <complex>
#include <optional>

namespace gr::gpudsp {

struct front_end_config {
    ofdm_config ofdm;
    int layers = 1;
    double noise_variance = 0;
    mimo_method method = mimo_method::mmse;
    int buffers = 2; ///< Subframes that have their own memory, so that some fill while one runs.
};

/// One subframe's host memory, which the front end owns. On a GPU it is pinned.
struct subframe_buffer {
    void* samples;                      ///< [antenna][sample], in the configuration's format.
    std::complex<float>* channel;       ///< [subcarrier][antenna][layer]
    const std::complex<float>* symbols; ///< [layer][symbol][subcarrier]
    const float* sinr;                  ///< [subcarrier][layer]
};

/// OFDM demodulation and MIMO detection of one subframe at a time, for a steady, short delay.
/// The constructor allocates, plans and runs everything once. On a GPU it also records each
/// buffer's copies and kernels as a CUDA graph. One thread at a time may call it.
class lte_front_end
{
public:
    virtual ~lte_front_end() = default;

    static std::unique_ptr<lte_front_end> make(const front_end_config& config,
                                               const engine_options& options = {});

    /// With the subcarriers filled in.
    virtual const front_end_config& config() const = 0;

    /// Throws std::out_of_range unless the configuration has so many buffers.
    virtual const subframe_buffer& buffer(std::size_t index) const = 0;

    /// Turns a buffer's samples and channel into its symbols and SINR. It neither allocates nor
    /// sleeps, and returns when they are there.
    virtual void process(std::size_t index) = 0;
};

/// While it lives, the thread that made it runs on one core, and the process's memory is not paged
/// out. Make it after the engines, on the thread that calls them.
class low_latency_scope
{
public:
    /// Throws std::invalid_argument if the process may not use that core.
    explicit low_latency_scope(std::optional<int> core);
    ~low_latency_scope();
    low_latency_scope(const low_latency_scope&) = delete;
    low_latency_scope& operator=(const low_latency_scope&) = delete;

    /// Why memory is not locked, or an empty string if it is.
    const std::string& lock_problem() const { return d_lock_problem; }

private:
    std::shared_ptr<void> d_pin, d_lock; ///< Each undoes its setting.
    std::string d_lock_problem;
};

} // namespace gr::gpudsp
