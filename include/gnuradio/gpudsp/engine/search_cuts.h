// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

namespace gr::gpudsp {

/// Where a stream may be cut into pieces, so that searching each gives the peaks of the whole.
struct search_cuts {
    std::int64_t step;   ///< A piece begins at a multiple of this many samples.
    std::int64_t before; ///< A peak depends on this many samples before its lag,
    std::int64_t after;  ///< and on this many from there on.
};

/// For make_fsk_search on any back end, unless it searches BPSK coherently.
search_cuts cuts_of_fsk_search(const code_search_config& config);

} // namespace gr::gpudsp
