// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "correlate/search_plan.h"

namespace gr::gpudsp {

/// The codes in the back end's memory, in each form that the search needs.
struct code_book {
    code_book(device& on, const code_search_config& config, const search_plan& plan);

    std::unique_ptr<correlator_bank> bank; ///< Two codes to a template.
    buffer<float> replicas;                ///< d of each code's noise-free packet.
    buffer<std::int8_t> levels;            ///< +1 or -1 for each bit.
    buffer<code_entry> entries;
};

} // namespace gr::gpudsp
