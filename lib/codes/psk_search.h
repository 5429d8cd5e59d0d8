// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

namespace gr::gpudsp {

/// Whether `config` asks for BPSK on a grid of frequencies that is small enough to try whole.
bool suits_coherent_search(const code_search_config& config);

/// Correlates the samples themselves with each code, at every frequency of that grid.
std::unique_ptr<peak_engine> make_psk_search(const code_search_config& config,
                                             const engine_options& options,
                                             const std::string& owner);

} // namespace gr::gpudsp
