// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/fsk.h>

#include <optional>

namespace gr::gpudsp {

struct named_code {
    std::string name;
    std::vector<std::uint8_t> bits; ///< 8 to 32768 values, each 0 or 1.
};

struct code_search_config {
    std::vector<named_code> codes; ///< 1 to 65536, of any mix of lengths.
    fsk_signal signal;
    double false_alarm_rate = 1e-4;  ///< For each code, per second.
    std::optional<double> threshold; ///< A correlation coefficient, in place of the rate.
};

/// Where a code's replica r fits the demodulated streams d and u best, and the sums there.
struct code_peak {
    std::int64_t lag = 0;      ///< The sample nearest to the start of the first bit.
    std::uint32_t code = 0;    ///< Index into the codes.
    std::int32_t polarity = 1; ///< -1 if the tones are swapped.
    double rd_before = 0, rd = 0, rd_after = 0; ///< Sum of r d at lag - 1, lag and lag + 1.
    float rr = 0, dd = 0, ru = 0;               ///< Sums of r r, d d and r u at the lag.
    float slope_variance = 0; ///< Variance that noise gives to (rd_after - rd_before) / 2.
    float significance = 0;   ///< Standard deviations above what an unrelated code would give.
};

struct peak_batch {
    std::vector<code_peak> peaks; ///< One for each packet, in order of lag. May be empty.
    std::int64_t settled = 0;     ///< No later batch holds a lag below this.
};

class peak_engine : public engine<peak_batch>
{
public:
    /// Takes a new false_alarm_rate or threshold from a configuration that is otherwise the
    /// engine's own, for all that is not yet searched. Any thread may call this.
    virtual void set_criterion(const code_search_config& config) = 0;
};

/// Searches the two float streams d and u that a demodulator made from `config.signal`.
std::unique_ptr<peak_engine> make_code_correlator(const code_search_config& config,
                                                  const engine_options& options = {});

/// Demodulates samples and searches them, with d and u never leaving the back end.
std::unique_ptr<peak_engine> make_fsk_search(const code_search_config& config,
                                             const engine_options& options = {});

} // namespace gr::gpudsp
