// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_clock.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>

namespace gr::gpudsp {

/// Finds the cycle frequencies that stationary noise, of whatever spectrum, would not show.
/// Windows overlap by half. Real input is taken as its positive frequencies.
struct cycle_config {
    std::int64_t window_size = 16384; ///< A power of two from 1024 to 2^20.
    std::int64_t averages = 16;       ///< Windows in a report. The last report may have fewer.
    bool conjugate = false;
    double false_alarm_rate = 1e-3; ///< False cycle frequencies in a report, on average.
    sample_format format = sample_format::cf32;
    /// Also examine each report's strongest 2^20 samples at every bandwidth and resolution, on the
    /// CPU, and list the symbol rate first. collect() does that work.
    bool zoom = false;

    static constexpr std::int64_t most_averages = std::int64_t{1} << 38;

    /// Throws std::invalid_argument, naming the first field that is out of range.
    void validate() const;
};

struct cycle {
    double alpha;    ///< Cycles a sample: from 0 to 1, or from -1 if conjugate.
    double strength; ///< About |S| there, over the spectrum's highest level.
    double margin;   ///< dB by which the test statistic passes its threshold.
};

struct cycle_report {
    std::uint64_t first_sample = 0, sample_count = 0;
    std::vector<cycle> cycles; ///< Strongest first, unless `zoom` is set.
};

using cycle_engine = engine<cycle_report>;

std::unique_ptr<cycle_engine> make_cycle_engine(const cycle_config& config,
                                                const engine_options& options = {});

/// Calls `visit(name, value)` for each field that users get. `origin` is where the engine's sample
/// 0 lies on `clock`.
template <class Visitor>
void visit_cycle(const cycle& found, const cycle_report& report, const sample_clock& clock,
                 std::uint64_t origin, Visitor&& visit)
{
    visit("alpha", found.alpha * clock.sample_rate());
    visit("strength", found.strength);
    visit("margin", found.margin);
    visit("sample", static_cast<std::int64_t>(origin + report.first_sample));
    visit("count", static_cast<std::int64_t>(report.sample_count));
    visit_time(clock.time_of(origin + report.first_sample), visit);
}

} // namespace gr::gpudsp
