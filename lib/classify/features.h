// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/cycles.h"
#include "classify/network.h"

namespace gr::gpudsp::classify {

/// A change to the features, or to their order, needs a new version of the model's format.
constexpr std::size_t feature_count = 140;

struct measurement {
    values features;
    double symbol_rate = 0; ///< In cycles a sample of the stream, if it has symbols.
    double block_rate = 0;  ///< The same, if they are OFDM's.
    double rate_odds = 0;   ///< The probability that `symbol_rate` is one.
    double line_share = 0;  ///< Of its power, in its strongest line.
    bool gaussian = false;  ///< Neither a line nor its moments tell it from noise.
};

/// `ranker` picks the symbol rate among the signal's cycle frequencies.
measurement measure(const candidate& found, const network& ranker);

/// Appends the features of the symbols that a matched filter gives at `rate`: their moments and
/// their cyclic cumulants of orders 2, 4 and 8.
void add_constellation(values& features, const isolated& signal, double rate);

/// Appends the features of the frequencies that the symbols have at `rate`.
void add_tones(values& features, const isolated& signal, double rate);

/// Appends the share of `x` in each of `bins` equal steps from 0. The last takes the rest.
void add_histogram(values& features, const values& x, float step, std::size_t bins);

} // namespace gr::gpudsp::classify
