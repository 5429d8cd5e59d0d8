// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/fsk.h>

#include "dsp/carrier_logic.h"

namespace gr::gpudsp {

/// For a search at `carriers` in Hz from the signal's offset, whose packets have up to `longest`
/// samples. The surveys repeat with its windows, which are `hop` samples apart. There are no
/// more than about `most_surveys` a second.
carrier_plan plan_excision(const fsk_signal& signal, const std::vector<double>& carriers,
                           std::int64_t longest, std::int64_t hop, double most_surveys = HUGE_VAL);

/// Samples from one survey to the next, at most.
inline std::int64_t stride_of(const carrier_plan& plan) { return plan.survey_begin(1); }

/// Samples after one on which its cleaning depends, and that a stream needs before any is cleaned.
std::int64_t lookahead_of(const carrier_plan& plan);
std::int64_t opening_of(const carrier_plan& plan);

/// Follows which bands of a stream hold a carrier, on the compute stream. That depends on the
/// samples alone, and not on the calls that brought them.
class carrier_survey
{
public:
    /// It keeps the bands of the newest `kept` samples, and advances by no more at once.
    carrier_survey(device& on, const carrier_plan& plan, std::int64_t kept);

    /// Samples below this can be cleaned, while a stream that goes on has `samples`.
    std::int64_t knowable(std::int64_t samples) const;

    /// Cleaning the samples below `end` needs those below this, unless the stream ends sooner.
    std::int64_t needed_for(std::int64_t end) const;

    /// What the next survey reads.
    interval next_inputs() const { return d_plan.survey_inputs(d_surveyed); }

    /// Makes the surveys that lie within `input`, and end at or before `end`.
    void measure(const stream_view& input, const dc_view& dc, std::int64_t end);

    /// Makes view() hold for the samples below `end`, from the surveys so far.
    void decide(std::int64_t end);

    /// Whether cleaning these samples, which view() holds for, could subtract a carrier. This waits
    /// for the back end.
    bool has_carrier(const interval& samples) const;

    /// In the back end's memory.
    carrier_view view() const { return {d_lasting.data(), mask()}; }

    void reset() { d_surveyed = d_decided = 0; }

private:
    std::int64_t mask() const { return static_cast<std::int64_t>(d_seen.size()) - 1; }

    device& d_device;
    carrier_plan d_plan;
    std::unique_ptr<carrier_kernels> d_kernels;
    buffer<float> d_window;
    buffer<band_set> d_seen, d_lasting;
    std::int64_t d_surveyed = 0, d_decided = 0;
};

/// Cleans any interval of a stream from the samples around it. It keeps no state.
class carrier_remover
{
public:
    carrier_remover(device& on, const carrier_plan& plan);

    /// Queues the work. `wanted` begins at 0 or later, and `out` gets 0 for what is not held.
    /// Given `found_any`, this waits for the back end, and sets it if there was a carrier.
    void run(const stream_view& input, const dc_view& dc, const carrier_view& carriers,
             const interval& wanted, cfloat* out, bool* found_any = nullptr);

private:
    device& d_device;
    carrier_plan d_plan;
    std::unique_ptr<carrier_kernels> d_kernels;
    buffer<float> d_window;
    std::int64_t d_most_frames;
    buffer<kernel_complex> d_lines;
    buffer<std::uint8_t> d_found, d_taken;
};

} // namespace gr::gpudsp
