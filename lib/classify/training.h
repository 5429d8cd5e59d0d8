// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"
#include "classify/network.h"

namespace gr::gpudsp::classify {

/// Rows of features, end to end, with the right answer to each.
struct examples {
    values features;
    std::vector<int> answers;
};

/// Simulates the scenes numbered from `first` on and finds their signals as the classifier would.
/// With a `ranker` the rows are signals, and the answers index simulated_labels. Without one they
/// are cycle frequencies, and the answer is 1 for a symbol rate. `threads` changes no result.
examples simulate_examples(std::uint64_t first, std::size_t count, const network* ranker,
                           int threads);

/// The strongest candidate in `samples` that fits `time` and `place`.
std::optional<candidate> find_known(finder& search, series samples, span time, band place);

} // namespace gr::gpudsp::classify
