// SPDX-License-Identifier: GPL-3.0-or-later
// The blocks that users put into flowgraphs.
#include <gnuradio/gpudsp/channelizer.h>
#include <gnuradio/gpudsp/code_correlator.h>
#include <gnuradio/gpudsp/cycle_detector.h>
#include <gnuradio/gpudsp/fir_filter.h>
#include <gnuradio/gpudsp/fsk_demod.h>
#include <gnuradio/gpudsp/fsk_receiver.h>
#include <gnuradio/gpudsp/fx_correlator.h>
#include <gnuradio/gpudsp/gps_search.h>
#include <gnuradio/gpudsp/lte_search.h>
#include <gnuradio/gpudsp/mimo_detector.h>
#include <gnuradio/gpudsp/modulation_classifier.h>
#include <gnuradio/gpudsp/ofdm_demodulator.h>
#include <gnuradio/gpudsp/ofdm_modulator.h>
#include <gnuradio/gpudsp/peak_reducer.h>
#include <gnuradio/gpudsp/spectral_correlation.h>
#include <gnuradio/gpudsp/spectrum_averager.h>
#include <gnuradio/gpudsp/spectrum_calibrator.h>
#include <gnuradio/gpudsp/tag_locator.h>
#include <gnuradio/gpudsp/tag_tracker.h>
#include <gnuradio/gpudsp/template_correlator.h>
#include <gnuradio/gpudsp/toa_estimator.h>
#include <gnuradio/gpudsp/umts_search.h>

#include "blocks.h"

namespace gr::gpudsp::bindings {

void describe(arguments& given, block_options& options)
{
    describe_backend(given, options.backend, options.threads);
    given.field("settling_time", options.settling_time,
                "Seconds to discard at the start and after each gap or retune.");
}

void describe(arguments& given, calibrator_config& config)
{
    given.field("bins", config.bins, "Floats in a spectrum, 1 to 2**24.");
    given.optional_field("system_temperature", config.system_temperature,
                         "Kelvin of the state off.");
    given.optional_field("diode_temperature", config.diode_temperature,
                         "Kelvin that the state diode adds to off.");
    given.field("accumulate", config.accumulate,
                "Average all spectra since a reset, and not only the latest.");
}

namespace {

/// The class `name`, whose constructor takes the fields of the structs that `make` takes.
template <class... Bases, class Block, class... Configs>
auto block_class(py::module_& module, const char* name,
                 std::shared_ptr<Block> (*make)(const Configs&...), const parameters& order,
                 const std::string& summary)
{
    using bound = py::class_<Block, Bases..., gr::block, gr::basic_block, std::shared_ptr<Block>>;
    return with_constructor(bound(module, name), name, make, order, summary);
}

py::array_t<double> bin_centres(const spectrum_averager& block)
{
    const frequency_axis axis = block.axis();
    py::array_t<double> centres(static_cast<py::ssize_t>(block.bins()));
    double* hertz = centres.mutable_data();
    for (std::size_t bin = 0; bin < block.bins(); ++bin)
        hertz[bin] = axis.first + axis.step * static_cast<double>(bin);
    return centres;
}

void bind_spectrum(py::module_& module)
{
    using block = spectrum_averager;
    block_class<stream_block>(
        module, "spectrum_averager", block::make,
        {"fft_size", "averages overlap window scaling decibels sample_rate format backend"},
        R"(Averaged power spectra of a stream.

Gives one float vector for every `averages` frames, or every `integration` seconds: fft_size bins
from -sample_rate / 2 upward, or fft_size // 2 bins from 0 for real input. Power is averaged before
the logarithm. With `integration` or `excision`, a last output gives each bin's weight. Any message
on the port `reset` restarts the averaging.)")
        .def("bins", &block::bins, "Bins in an output vector.")
        .def("frequencies", &bin_centres, "The bins' centres, in hertz from the stream's centre.")
        .def("enbw", &block::enbw, "A bin's equivalent noise bandwidth in hertz.")
        .def(
            "set_averages",
            [](block& self, integer averages) {
                self.set_averages(whole_number("spectrum_averager", "averages", averages.given));
            },
            "averages"_a, "Takes effect when the output in progress is finished.")
        .def("set_calibration", &block::set_calibration, "calibration"_a,
             "Sets the dB that are added to every level.")
        .def("restart_averaging", &block::restart_averaging,
             "Discards the output in progress, and what the running modes remember.");

    block_class<block>(
        module, "fx_correlator", fx_correlator::make,
        {"inputs fft_size", "averages overlap window scaling sample_rate format backend"},
        R"(The cross-spectra of every pair of 2 to 64 inputs, which are aligned by rx_time.

Gives one complex vector of [inputs, inputs, bins], the mean of conj(X_i) X_j, for every `averages`
frames or every `integration` seconds. With `stokes` it is a float vector of [4, bins]. Bins, tags,
weights and the port `reset` are as for spectrum_averager.)")
        .def(
            "set_delays",
            [](fx_correlator& self, const py::object& delays) {
                self.set_delays(to_delays(delays));
            },
            "delays"_a,
            "Takes effect when the output in progress is finished, or sooner with `integration`.");
}

void bind_calibrator(py::module_& module)
{
    using block = spectrum_calibrator;
    block_class<>(
        module, "spectrum_calibrator", block::make, {"bins", "system_temperature"},
        R"(Linear spectra in, (on - off) / off out, times the system temperature where that is known.

A spectrum's state is that of its `switch` tag: on, off or diode. A second input may carry the
weights. Any message on the port `reset` forgets the spectra so far.)")
        .def("system_temperature", &block::system_temperature,
             "Kelvin, as given or as the diode shows; 0 if it is not known.")
        .def("error", &block::error, "Why the block has stopped, or an empty string.");
}

struct reducer_config {
    std::int64_t input_size = 0, output_size = 0;
};

void describe(arguments& given, reducer_config& config)
{
    given.field("input_size", config.input_size, "Floats in an input vector, 1 to 2**24.");
    given.field("output_size", config.output_size, "Floats in an output vector, 1 to input_size.");
}

void bind_peak_reducer(py::module_& module)
{
    const auto make = +[](const reducer_config& config) {
        return peak_reducer::make(config.input_size, config.output_size);
    };
    block_class<gr::sync_block>(
        module, "peak_reducer", make, {"input_size output_size"},
        R"(Shortens float vectors for display, keeping each stretch's maximum.

No narrow peak is lost. A stretch that holds a NaN gives NaN. Tags are passed on; frequency_axis
and alpha_axis are restated for the middles of the stretches.)");
}

py::list to_list(const filter_taps& taps)
{
    const bool real =
        std::all_of(taps.begin(), taps.end(), [](const auto& tap) { return tap.imag() == 0; });
    py::list numbers;
    for (const std::complex<double>& tap : taps)
        numbers.append(real ? py::cast(tap.real()) : py::cast(tap));
    return numbers;
}

void bind_filter(py::module_& module)
{
    block_class<stream_block>(
        module, "fir_filter", fir_filter::make,
        {"taps",
         "decimation offset sample_rate method most_taps format backend threads settling_time"},
        R"(A FIR filter with a frequency shift and decimation.

Gives one complex float for every `decimation` samples, with the alignment and phase of GNU
Radio's freq_xlating_fir_filter_ccc.)")
        .def(
            "set_taps",
            [](fir_filter& block, const py::object& taps) { block.set_taps(to_taps(taps)); },
            "taps"_a, "Replaces the taps from the first output not yet computed.")
        .def(
            "taps", [](const fir_filter& block) { return to_list(block.taps()); },
            "The taps as they were last given: floats if all are real, else complex numbers.")
        .def("set_offset", &fir_filter::set_offset, "offset"_a,
             "Moves the shift, with no jump in phase.")
        .def(
            "method",
            [](const fir_filter& block) {
                return block.method() == filter_method::fft ? "fft" : "direct";
            },
            "The method in use: direct or fft.");
}

void bind_channelizer(py::module_& module)
{
    block_class<stream_block>(module, "channelizer", channelizer::make,
                              {"channels", "taps_per_channel oversampling keep"},
                              R"(A polyphase filter bank with complex outputs.

Each channel in `keep` is a stream of sample_rate * oversampling / channels, with its own rx_time,
rx_rate and rx_freq. Without `keep`, the output is a vector of all, as `channelized` gives them.)");
}

void bind_cyclostationary(py::module_& module)
{
    const auto correlation =
        +[](const cyclo_config& config, const stream_rate& rate, const block_options& options) {
            return spectral_correlation::make(config, rate.sample_rate, options);
        };
    block_class<stream_block>(
        module, "spectral_correlation", correlation,
        {"", "channels frames window conjugate coherence format backend", "signal_length"},
        R"(Spectral correlation of a stream.

Gives an alpha profile for every N = frames * channels / 4 samples: 2N floats, value i being the
largest |S| over all frequencies at the cycle frequency (i - N) / N * sample_rate.

With frequency_bins and alpha_bins, a second output gives the surface as frequency_bins rows of
alpha_bins floats. Rows divide -sample_rate / 2 to sample_rate / 2 evenly, columns -sample_rate to
sample_rate, and each bin holds the largest |S| that falls in it.

A dictionary on the message port `region` changes frequency_range, alpha_range or both.)")
        .def(
            "set_region",
            [](spectral_correlation& block, const given_range& frequency,
               const given_range& alpha) {
                block.set_region({to_range(frequency), to_range(alpha)});
            },
            "frequency_range"_a = py::none(), "alpha_range"_a = py::none(),
            "Sets both ranges, in hertz, from the next output that is begun. None is all.")
        .def(
            "region",
            [](const spectral_correlation& block) {
                const auto [frequency, alpha] = block.region();
                return std::pair{std::pair{frequency.low, frequency.high},
                                 std::pair{alpha.low, alpha.high}};
            },
            "The frequency range and the alpha range, in hertz.")
        .def("profile_size", &spectral_correlation::profile_size, "Floats in an alpha profile.");

    const auto detector =
        +[](const cycle_config& config, const stream_rate& rate, const block_options& options) {
            return cycle_detector::make(config, rate.sample_rate, options);
        };
    block_class<stream_block>(
        module, "cycle_detector", detector,
        {"", "sample_rate window_size averages conjugate false_alarm_rate format backend"},
        R"(Finds significant cycle frequencies, such as symbol rates.

Publishes a dictionary on `cycles` for each, strongest first within a report. Its keys are alpha,
strength, margin, sample, count, time_seconds, time_fraction and, if known, center_frequency.)");
}

/// A stream may never end, so by default the block reports the signals that go on.
struct live_classifier_config : classifier_config {
    live_classifier_config() { report_interval = 1; }
};

void bind_classifier(py::module_& module)
{
    const auto make = +[](const live_classifier_config& config, const block_options& options) {
        return modulation_classifier::make(config, options);
    };
    block_class<stream_block>(
        module, "modulation_classifier", make,
        {"sample_rate",
         "model fft_size segment report_interval format backend threads settling_time"},
        R"(Finds the signals of a stream, and names their modulations.

Each is a dictionary on the port `signals`: label, confidence, center_frequency, bandwidth,
symbol_rate, start, count, frequency_offset, power, snr, time_seconds and time_fraction.)")
        .def("dc_power", &modulation_classifier::dc_power,
             "The highest power of a bare carrier at 0 Hz, which is not published; or 0.");
}

void bind_cell_searches(py::module_& module)
{
    const parameters order{"sample_rate", "offset max_offset dwell interval ids format backend"};
    const std::string doc = R"(

Publishes a dictionary on `found` for each, strongest first within a search. Every system has the
keys id, sample, frequency_offset, score, time_seconds, time_fraction, false_alarm_probability,
spectrum (normal, or inverted if I and Q were swapped) and, if known, center_frequency.
Without an `interval` it searches once, and after each gap or retune.)";
    block_class<stream_block>(module, "gps_search", gps_search::make, order,
                              "Acquires the C/A codes of GPS satellites, and gives their cn0." +
                                  doc);
    block_class<stream_block>(module, "umts_search", umts_search::make, order,
                              "Finds UMTS cells by their scrambling codes, and gives their ec_io." +
                                  doc);
    block_class<stream_block>(module, "lte_search", lte_search::make, order,
                              "Finds LTE cells, and gives their duplex mode and prefix." + doc);
}

void bind_templates(py::module_& module)
{
    block_class<stream_block>(
        module, "template_correlator", template_correlator::make,
        {"templates sample_rate", "offset max_offset false_alarm_rate threshold format backend"},
        R"(Searches for many complex templates over a grid of frequencies.

Publishes a dictionary on `peaks` for each fit. Its keys are template, sample, time_seconds,
time_fraction, frequency_offset, score and significance.)")
        .def("set_false_alarm_rate", &template_correlator::set_false_alarm_rate, "rate"_a)
        .def("set_threshold", &template_correlator::set_threshold, "threshold"_a);
}

void add_code(search_block& block, const std::string& name, const py::object& bits)
{
    named_code code = to_code(name, bits, block.name());
    const py::gil_scoped_release released;
    block.add_code(std::move(code));
}

constexpr const char* add_code_doc = "Searches for one more code, without a break for the others.";

void bind_code_searches(py::module_& module)
{
    using released = py::call_guard<py::gil_scoped_release>;
    py::class_<search_block, stream_block, gr::block, gr::basic_block,
               std::shared_ptr<search_block>>(
        module, "search_block", "What every block that searches for codes can be told.")
        .def("set_false_alarm_rate", &search_block::set_false_alarm_rate, "rate"_a,
             "Changes the rate without a break, if the block was made with no threshold.")
        .def("set_threshold", &search_block::set_threshold, "threshold"_a,
             "Changes the threshold without a break, if the block was made with one.")
        .def("add_code", add_code, "name"_a, "bits"_a, add_code_doc)
        .def("remove_code", &search_block::remove_code, "name"_a, released(),
             "Stops searching for a code, without a break for the others.")
        .def("code_names", &search_block::code_names, released())
        .def("commands_ignored", &search_block::commands_ignored,
             "Messages on `command` that were malformed or refused.");

    block_class<search_block, stream_block>(
        module, "fsk_receiver", fsk_receiver::make,
        {"codes sample_rate bit_rate",
         "deviation offset false_alarm_rate threshold format backend"},
        R"(Finds FSK or PSK packets of many codes at once, and times their arrivals.

Publishes a dictionary on `detections` for each packet, in order of arrival: code, sample,
time_seconds, time_fraction, time_sigma (s), score, polarity, snr (dB), power (dB), frequency_offset,
bit_rate_error (ppm), middle_shift (s) and middle_sigma (s). The time is that of the first path.
`offset` may be a sequence, for several carriers.)");

    block_class<stream_block>(
        module, "fsk_demod", fsk_demod::make,
        {"sample_rate bit_rate", "deviation offset format backend"},
        R"(Demodulates binary FSK into two float streams, aligned with the input.

They are d = (|f1| - |f0|) / (|f1| + |f0|) and u = |f1| - |f0|, where f1 and f0 are the outputs of
a band-pass and a one-bit matched filter for each tone. u may be left unconnected.)");

    block_class<search_block, stream_block>(
        module, "code_correlator", code_correlator::make,
        {"codes sample_rate bit_rate", "deviation false_alarm_rate threshold backend",
         "offset format refine max_offset settling_time"},
        R"(Searches the streams d and u of an fsk_demod for many codes at once.

Publishes a dictionary on `peaks` for each packet: code, lag, time_seconds, time_fraction,
sample_rate, polarity, rd_before, rd, rd_after, rr, dd, ru, slope_variance and significance.)");

    const auto estimator = +[](const fsk_signal& signal, const block_options& options) {
        resolve_backend(options.backend);
        return toa_estimator::make(signal);
    };
    block_class(
        module, "toa_estimator", estimator,
        {"sample_rate bit_rate", "deviation format backend", "offset threads settling_time"},
        R"(Turns a code_correlator's `peaks` into fsk_receiver's `detections`.

`format` is that of the demodulator's input, since real samples scale SNR and power differently.
`backend` is only checked: the few operations for a peak run on the CPU.)")
        .def("dropped", &toa_estimator::dropped, "Malformed messages so far.");
}

py::dict tracked_by(const tag_tracker& tracker)
{
    const std::vector<tracked_tag> tags = [&] {
        const py::gil_scoped_release released;
        return tracker.tracked();
    }();
    py::dict by_name;
    for (const tracked_tag& tag : tags) {
        by_name[py::str(tag.code)] =
            py::dict("period"_a = tag.period, "drift"_a = tag.drift, "jitter"_a = tag.jitter);
    }
    return by_name;
}

void add_tag(tag_tracker& tracker, const std::string& name, const py::object& bits,
             std::optional<double> period)
{
    named_code code = to_code(name, bits, tracker.name());
    const py::gil_scoped_release released;
    tracker.add_tag(std::move(code), period.value_or(0));
}

void bind_tracking(py::module_& module)
{
    block_class<search_block, stream_block>(
        module, "tag_tracker", tag_tracker::make,
        {"codes sample_rate bit_rate",
         "deviation offset false_alarm_rate threshold format backend"},
        R"(Searches for tags that send at regular times, and follows those that it has heard.

Publishes fsk_receiver's dictionaries on `detections`, and on `status` one with sample,
time_seconds, time_fraction, searching, tracked, search_coverage, detections, misses, skipped and
timeouts. The counts are those since the previous status.)")
        .def("add_code", add_code, "name"_a, "bits"_a, add_code_doc)
        .def("add_code", add_tag, "name"_a, "bits"_a, "period"_a,
             "The same for a tag with a period of its own; None learns it.")
        .def("tracked", tracked_by,
             "Maps the names of the tags tracked at the last status to their period (s), "
             "drift (ppm) and jitter (s).");

    block_class(module, "tag_locator", tag_locator::make, {"stations beacons tag_height"},
                R"(Turns several stations' `detections` into `positions`.

A detection needs station, code, time_seconds, time_fraction and time_sigma. What is still waiting
comes out when all senders have ended, or on the symbol `drain`. read_site gives the arguments from
a file.)")
        .def("dropped", &tag_locator::dropped, "Malformed and late messages so far.");
}

struct subframe_timing {
    std::int64_t start = 0;
};

void describe(arguments& given, subframe_timing& timing)
{
    given.field("start", timing.start, "The sample at which a subframe begins.");
}

void bind_baseband(py::module_& module)
{
    const std::string ports = "\n\nEach antenna has an input and an output.";
    const auto demodulator = +[](const ofdm_config& config, const subframe_timing& timing,
                                 const block_options& options) {
        return ofdm_demodulator::make(config, timing.start, options);
    };
    block_class<stream_block>(
        module, "ofdm_demodulator", demodulator,
        {"", "fft_size antennas prefix subcarriers start format backend"},
        "Turns LTE samples into one complex vector, [symbol][subcarrier], for each subframe." +
            ports);
    block_class<stream_block>(
        module, "ofdm_modulator", ofdm_modulator::make,
        {"", "fft_size antennas prefix subcarriers backend", "format settling_time"},
        "Turns one complex vector, [symbol][subcarrier], for each subframe into LTE samples." +
            ports);
    block_class<stream_block>(
        module, "mimo_detector", mimo_detector::make,
        {"antennas layers noise_variance", "method subcarriers symbols backend", "settling_time"},
        R"(Separates layers that several antennas received, a subframe at a time.

The inputs are [symbol][subcarrier] for each antenna, then the channel as
[subcarrier][antenna][layer]. The outputs are [symbol][subcarrier] for each layer, then the linear
SINR as floats, [subcarrier][layer], which may be left unconnected.)")
        .def("set_noise_variance", &mimo_detector::set_noise_variance, "variance"_a);
}

} // namespace

void bind_job_blocks(py::module_& module)
{
    bind_spectrum(module);
    bind_calibrator(module);
    bind_peak_reducer(module);
    bind_filter(module);
    bind_channelizer(module);
    bind_cyclostationary(module);
    bind_classifier(module);
    bind_cell_searches(module);
    bind_templates(module);
    bind_code_searches(module);
    bind_tracking(module);
    bind_baseband(module);
}

} // namespace gr::gpudsp::bindings
