// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/search_plan.h"
#include "dsp/carrier_excision.h"
#include "dsp/dc_estimator.h"

#include <functional>

namespace gr::gpudsp {

/// Which carriers are taken out of samples.
enum class excision { surveyed, none };

/// Queues a copy of samples without their DC offset into the back end's memory, with 0 where the
/// stream has none.
using sample_source = std::function<void(const interval& wanted, cfloat* to, excision how)>;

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

    /// Of the samples that the last advance() gave, for as long as those stay.
    sample_source source();

    void reset();

private:
    struct step_samples {
        buffer<cfloat> clean;
        buffer<char> received; ///< As they came.
    };

    device& d_device;
    carrier_plan d_plan;
    dc_estimator d_dc;
    carrier_survey d_survey;
    carrier_remover d_remover;
    sample_format d_format;
    std::array<step_samples, pipeline::slots> d_steps;
    std::size_t d_newest = 0;
    interval d_held; ///< By the newest step.
};

} // namespace gr::gpudsp
