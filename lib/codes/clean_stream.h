// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/search_plan.h"
#include "dsp/carrier_excision.h"
#include "dsp/dc_estimator.h"

namespace gr::gpudsp {

inline carrier_plan plan_excision(const fsk_signal& signal, const search_plan& plan,
                                  double most_surveys = HUGE_VAL)
{
    return plan_excision(signal, plan.carriers, plan.longest, plan.geometry.hop, most_surveys);
}

/// Turns the samples of a pipeline's steps into cf32 without their DC offset and their carriers,
/// on the compute stream.
class clean_stream
{
public:
    /// A step asks for up to `most` samples.
    clean_stream(device& on, const fsk_signal& signal, const search_plan& plan, std::int64_t most);

    /// Samples that a pipeline must hold beyond those that a step asks for.
    std::int64_t overhead() const;

    /// Samples below this can be cleaned, while a stream that goes on has `samples`.
    std::int64_t knowable(std::int64_t samples) const;

    /// The next input must begin here, or earlier.
    std::int64_t next_input() const;

    /// The part of `wanted` that the stream has. Neither of its ends may be earlier than in the
    /// last call. The samples stay until the step's result has been collected.
    stream_view advance(const stream_view& input, const interval& wanted);

    void reset();

private:
    device& d_device;
    carrier_plan d_plan;
    dc_estimator d_dc;
    carrier_survey d_survey;
    carrier_remover d_remover;
    std::array<buffer<cfloat>, pipeline::slots> d_buffers;
    std::size_t d_newest = 0;
    interval d_held; ///< By the newest buffer.
};

} // namespace gr::gpudsp
