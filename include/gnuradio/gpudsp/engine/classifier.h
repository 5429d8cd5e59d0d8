// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>

#include <optional>

namespace gr::gpudsp {

/// Finds the signals of a stream in time and frequency, and names their modulations.
struct classifier_config {
    double sample_rate = 1.0; ///< Hz
    sample_format format = sample_format::cf32;
    std::string model;           ///< A file of `gpudsp train`; empty for the built-in model.
    std::int64_t fft_size = 256; ///< Bins in which bursts are sought: a power of two, 64 to 8192.
    std::int64_t segment = 1 << 20; ///< Samples examined at once: 64 fft_size to 2^24.
    double report_interval = 0.0;   ///< Seconds between reports of a signal that goes on; 0: never.

    /// Throws std::invalid_argument, naming the first field that is out of range.
    void validate() const;
};

struct classified_signal {
    std::string label;
    double confidence = 0;             ///< The model's probability for the label.
    double frequency_offset = 0;       ///< Hz from the stream's centre to the band's.
    double bandwidth = 0;              ///< Hz that hold 96% of the power, not counting a carrier.
    std::optional<double> symbol_rate; ///< Hz
    std::uint64_t start = 0, count = 0;
    double power = 0; ///< dBFS
    double snr = 0;   ///< dB, within 1.34 bandwidths.
};

/// Calls `visit(name, value)` for each field of a report. `centre` is the stream's, in hertz.
template <class Visitor>
void visit_signal(const classified_signal& signal, double centre, Visitor&& visit)
{
    visit("label", signal.label);
    visit("confidence", signal.confidence);
    visit("center_frequency", centre + signal.frequency_offset);
    visit("bandwidth", signal.bandwidth);
    visit("symbol_rate", signal.symbol_rate);
    visit("start", signal.start);
    visit("count", signal.count);
    visit("frequency_offset", signal.frequency_offset);
    visit("power", signal.power);
    visit("snr", signal.snr);
}

struct signal_batch {
    std::vector<classified_signal> signals; ///< In order of their starts.
    std::uint64_t settled = 0;              ///< No later signal starts before this sample.
    /// The power of a constant that is taken for the receiver's DC offset, and so is not among
    /// the signals. Full scale is 1. It is 0 if none stands out.
    double dc_power = 0;
};

using classifier_engine = engine<signal_batch>;

/// Segments are examined in the background: on the CPU one for each thread, and on a GPU several.
std::unique_ptr<classifier_engine> make_classifier(const classifier_config& config,
                                                   const engine_options& options = {});

} // namespace gr::gpudsp
