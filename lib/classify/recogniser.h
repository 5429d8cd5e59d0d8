// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/classifier.h>

#include "classify/namer.h"

#include <future>

namespace gr::gpudsp::classify {

struct segment_findings {
    std::vector<detection> signals;
    double offset_power = 0; ///< As finder::offset_power().
};

/// Finds the signals of one segment at a time: noise is dropped, and the rest labelled. It has its
/// own streams and memory, so several may work at once.
class recogniser
{
public:
    recogniser(const classifier_config& config, const model& trained,
               const engine_options& options);

    void activate() { d_finder.backend().activate(); }

    /// `stored` lies in the back end's memory. A steady signal is not measured if `earlier`, where
    /// valid, names it surely, with the same band and power.
    segment_findings run(const void* stored, std::size_t count,
                         const std::shared_future<segment_findings>& earlier);

private:
    sample_format d_format;
    finder d_finder;
    namer d_namer;
};

} // namespace gr::gpudsp::classify
