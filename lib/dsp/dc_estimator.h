// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/fsk.h>

#include "dsp/dc_logic.h"

namespace gr::gpudsp {

/// The least block that holds `samples`, as a dc_plan's shift.
int dc_shift_for(std::int64_t samples);

/// Cells of one bit, for a search at `carriers` in Hz from the signal's offset.
dc_plan plan_dc(const fsk_signal& signal, const std::vector<double>& carriers = {0});

/// Follows the DC offset of a stream, on the compute stream. The offset of a sample depends on its
/// position and on the samples alone, and not on the calls that brought them.
class dc_estimator
{
public:
    /// It keeps the offsets of the newest `kept` samples, and advances by no more at once.
    dc_estimator(device& on, const dc_plan& plan, std::int64_t kept);

    const dc_plan& plan() const { return d_plan; }

    /// Samples that a stream must have before any offset is known, unless it ends sooner.
    std::int64_t opening() const { return dc_plan::opening * d_plan.block(); }

    /// Offsets can be known below this, while a stream that goes on has `samples`.
    std::int64_t knowable(std::int64_t samples) const;

    /// The next input must begin here, or earlier.
    std::int64_t next_input() const { return d_measured * d_plan.block(); }

    /// Makes the offsets known for the samples of `input` below `end`. If that is past what is
    /// knowable(), the stream ends where `input` does.
    void advance(const stream_view& input, std::int64_t end);

    /// The two halves of advance(). Only the start of a block is measured.
    void measure(const stream_view& input, std::int64_t end);
    void estimate(std::int64_t end);

    /// In the back end's memory.
    dc_view view() const { return {d_offsets.data(), d_plan.shift, mask()}; }

    void reset() { d_measured = d_estimated = 0; }

private:
    std::int64_t mask() const { return static_cast<std::int64_t>(d_offsets.size()) - 1; }
    dc_task task_for(const interval& wanted, const stream_view& input = {}) const;

    dc_plan d_plan;
    std::unique_ptr<dc_kernels> d_kernels;
    buffer<kernel_complex> d_offsets;
    buffer<dc_block> d_blocks;
    std::int64_t d_measured = 0, d_estimated = 0; ///< Blocks
};

/// A whole stream in host memory, as cf32 without its DC offset.
std::vector<cfloat> without_dc(const fsk_signal& signal, const void* samples, std::size_t count);

} // namespace gr::gpudsp
