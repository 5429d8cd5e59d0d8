// SPDX-License-Identifier: GPL-3.0-or-later
#include "configs.h"

#include <gnuradio/gpudsp/engine/text.h>

namespace gr::gpudsp::bindings {

namespace {

constexpr const char* rate_doc = "Hz. In a flowgraph, an rx_rate tag overrides it.";

/// Throws ValueError with `fault` unless `given` is a sequence of numbers.
template <class T>
std::vector<T> to_vector(py::handle given, const std::string& fault)
{
    const auto values = dense_array<T>::ensure(given);
    if (!values || values.ndim() != 1)
        throw py::value_error(fault);
    return {values.data(), values.data() + values.size()};
}

bool is_given(py::handle argument) { return argument && !argument.is_none(); }

void describe_window(arguments& given, window_spec& window)
{
    if (const py::handle taps = given.other_field(
            "window", "str | tuple[str, float] | ArrayLike",
            "A name such as hann, blackman_harris, flattop or kaiser:BETA, or taps.",
            py::str(window.name())))
        window = to_window(taps);
}

void describe_range(arguments& given, const char* name, cyclo_region::range& range, const char* doc)
{
    if (const py::handle edges = given.other_field(name, "Sequence[float] | None", doc))
        range = to_range(given.convert<given_range>(name, edges));
}

/// What spectra and visibilities share.
void describe_frames(arguments& given, spectrum_config& config)
{
    given.field("fft_size", config.fft_size, "Samples in a frame, 16 to 2**24.");
    given.field("averages", config.averages, "Frames in an output.");
    given.field("overlap", config.overlap,
                "Fraction of a frame shared with the next, at least 0 and below 1.");
    describe_window(given, config.window);
    given.field("sample_rate", config.sample_rate, rate_doc);
    describe(given, config.format);
    given.field("partial", config.partial,
                "Also give the unfinished average before a gap, a retune or the end.");
    given.field("taps_per_channel", config.taps_per_channel,
                "2 to 32 for a polyphase filter bank in place of the plain window.");
    given.optional_field("integration", config.integration,
                         "Seconds of the stream's clock in an output, in place of averages.");
    given.field("calibration", config.calibration,
                "dB added to every level: what full scale is in dBm.");
}

/// All but the offset, of which a search takes several.
void describe_keying(arguments& given, fsk_signal& signal)
{
    given.field("sample_rate", signal.sample_rate, rate_doc);
    given.field("bit_rate", signal.bit_rate, "Hz. A bit lasts 2 samples or more, whole or not.");
    given.optional_field("deviation", signal.deviation,
                         "Hz from the carrier up to FSK's tone of a 1, and down to that of a 0.");
    given.choice("modulation", signal.modulation, parse_keying, {"fsk", "psk", "bpsk", "dpsk"},
                 "In dpsk, a 1 reverses the phase.");
    given.optional_field("bt", signal.bt, "The bandwidth-time product of GFSK's Gaussian filter.");
    describe(given, signal.format);
}

void describe_detection(arguments& given, int& layers, double& noise_variance, mimo_method& method)
{
    given.field("layers", layers, "1 to `antennas`.");
    given.field("noise_variance", noise_variance, "At each antenna, for symbols of mean power 1.");
    given.choice("method", method, parse_mimo_method, {"mmse", "zf"}, "zf is zero forcing.");
}

/// Calls add(name, value) for each of `items`.
void for_each_item(const py::object& items,
                   const std::function<void(const std::string&, py::handle)>& add)
{
    for (const py::handle item : items)
        add(py::str(item[py::int_(0)]), py::object(item[py::int_(1)]));
}

std::vector<named_template> to_templates(py::handle given)
{
    if (!py::isinstance<py::iterable>(given) || py::isinstance<py::str>(given))
        throw py::value_error("template_correlator: templates must map names to sequences");
    std::vector<named_template> templates;
    for_each_item(
        py::hasattr(given, "items") ? given.attr("items")()
                                    : py::module_::import("builtins").attr("enumerate")(given),
        [&](const std::string& name, py::handle values) {
            const std::string fault = "template_correlator: template \"" + name +
                                      "\" must be a sequence of numbers; put a lone one in a list";
            templates.push_back({name, to_vector<std::complex<float>>(values, fault)});
        });
    return templates;
}

/// One number or several.
std::vector<double> to_hertz(py::handle given, const std::string& fault)
{
    const auto values = dense_array<double>::ensure(given);
    if (given.is_none() || py::isinstance<py::str>(given) || !values || values.size() == 0)
        throw py::value_error(fault);
    return {values.data(), values.data() + values.size()};
}

/// Names, each with latitude, longitude and height. A station may add its clock offset.
using named_places = std::map<std::string, std::vector<double>>;

named_places places(arguments& given, const char* name, std::size_t most_values, const char* doc)
{
    const py::handle mapping = given.other_field(name, "Mapping[str, ArrayLike]", doc);
    named_places named = mapping ? given.convert<named_places>(name, mapping) : named_places();
    for (const auto& [key, values] : named)
        if (values.size() < 3 || values.size() > most_values)
            throw py::value_error("tag_locator: " + key + " must be (latitude, longitude, height)");
    return named;
}

} // namespace

window_spec to_window(py::handle window)
{
    if (py::isinstance<py::str>(window))
        return window.cast<std::string>();
    if (py::isinstance<py::tuple>(window) && py::len(window) > 0 &&
        py::isinstance<py::str>(window[py::int_(0)])) {
        std::string name;
        for (const py::handle part : window)
            name += (name.empty() ? "" : ":") + py::str(part).cast<std::string>();
        return name;
    }
    const py::array given = py::array::ensure(window);
    if (given && given.dtype().kind() == 'c')
        throw py::value_error("gpudsp: window is complex, but its taps must be real");
    return to_vector<double>(window, "gpudsp: window must be a name or a sequence of numbers");
}

filter_taps to_taps(py::handle given)
{
    return to_vector<std::complex<double>>(
        given, "fir_filter: taps must be a sequence of real or complex numbers");
}

std::vector<double> to_delays(py::handle given)
{
    if (!is_given(given))
        return {};
    return to_vector<double>(given, "fx_correlator: delays must be a number for each input");
}

named_code to_code(const std::string& name, py::handle value, const std::string& owner)
{
    const bool recorded = py::hasattr(value, "waveform");
    const std::string fault = text(owner, ": code \"", name, "\" must be a sequence of 0 and 1");
    const auto bits = to_vector<double>(py::getattr(value, "bits", value), fault);
    if (!std::all_of(bits.begin(), bits.end(), [](double bit) { return bit == 0 || bit == 1; }))
        throw py::value_error(fault);
    named_code code{name, {bits.begin(), bits.end()}};
    if (recorded)
        code.waveform = to_vector<std::complex<float>>(
            value.attr("waveform"),
            text(owner, ": the waveform of \"", name, "\" must be a sequence of numbers"));
    return code;
}

cyclo_region::range to_range(const given_range& given)
{
    return given ? cyclo_region::range{given->first, given->second} : cyclo_region::range{};
}

void describe(arguments& given, sample_format& format)
{
    given.choice("format", format, parse_sample_format,
                 {"cf32", "ci16", "ci8", "cu8", "rf32", "ri16", "ri8"},
                 "c is complex, and r real.");
}

void describe(arguments& given, stream_rate& rate)
{
    given.field("sample_rate", rate.sample_rate, rate_doc);
}

void describe_backend(arguments& given, std::string& backend, int& threads)
{
    given.field("backend", backend, "auto, cpu, cuda or cuda:N.");
    given.field("threads", threads, "CPU threads, 1 to 256.");
}

void describe(arguments& given, engine_options& options)
{
    describe_backend(given, options.backend, options.threads);
    given.field("results_on_device", options.results_on_device,
                "Leave rows in the back end's memory.");
}

void describe(arguments& given, spectrum_config& config)
{
    describe_frames(given, config);
    given.choice("scaling", config.scaling, parse_spectrum_scaling,
                 {"power", "density", "rms", "amplitude"}, "A density is per hertz.");
    given.field("decibels", config.decibels, "Give dB relative to full scale, never below -300.");
    given.choice("averaging", config.averaging, parse_spectrum_averaging,
                 {"linear", "exponential", "max_hold", "min_hold"},
                 "All but linear run on from one output to the next.");
    given.field("kurtosis", config.kurtosis, "Give the spectral kurtosis on a second output.");
    given.field("excision", config.excision,
                "Leave out of each bin the blocks whose kurtosis is not that of noise, at this "
                "false-alarm rate.");
    given.field("excision_frames", config.excision_frames, "Frames in such a block, 32 to 2**20.");
    given.field(
        "inputs", config.inputs,
        "With 2, the outputs are both spectra, the complex cross-spectrum and the coherence.");
}

void describe(arguments& given, fx_config& config)
{
    describe_frames(given, config);
    given.field("inputs", config.inputs, "2 to 64.");
    given.choice("scaling", config.scaling, parse_spectrum_scaling, {"power", "density"},
                 "A density is per hertz.");
    given.choice("averaging", config.averaging, parse_spectrum_averaging, {"linear", "exponential"},
                 "An exponential average runs on from one output to the next.");
    config.delays = to_delays(given.other_field(
        "delays", "ArrayLike | None",
        "Seconds by which the signal is late on each input. They are taken out."));
    bool stokes = false;
    given.field("stokes", stokes, "Give I, Q, U and V of two linear feeds.");
    config.products = stokes ? spectrum_products::stokes : spectrum_products::visibilities;
}

void describe(arguments& given, filter_config& config)
{
    if (const py::handle taps =
            given.other_field("taps", "ArrayLike", "1 to 2**20 real or complex numbers."))
        config.taps = to_taps(taps);
    given.field("decimation", config.decimation, "1 to 2**20.");
    given.field("offset", config.offset,
                "The frequency that is moved to 0 before the filter, in Hz from the centre.");
    given.field("sample_rate", config.sample_rate, rate_doc);
    given.choice("method", config.method, parse_filter_method, {"auto", "direct", "fft"},
                 "auto takes the faster.");
    given.field("most_taps", config.most_taps,
                "Room for set_taps(). 0 gives twice the taps, or 2048 if that is more.");
    describe(given, config.format);
}

void describe(arguments& given, channelizer_config& config)
{
    given.field("channels", config.channels, "Channels across the sample rate, 2 to 65536.");
    given.field("taps_per_channel", config.taps_per_channel, "2 to 64. More give steeper edges.");
    given.field("oversampling", config.oversampling,
                "1, or 2 for channels that are flat to their edges and free of aliases.");
    const py::handle keep =
        given.other_field("keep", "Sequence[int] | ArrayLike | None",
                          "Channels that get an output each, numbered from the lowest frequency. "
                          "With none, one output is a vector of all.");
    if (is_given(keep))
        for (const py::object& channel : given.convert<std::vector<py::object>>("keep", keep))
            config.keep.push_back(whole_number(given.owner(), "a channel in keep", channel));
    describe_window(given, config.window);
    given.field("sample_rate", config.sample_rate, rate_doc);
    describe(given, config.format);
}

void describe(arguments& given, cyclo_config& config)
{
    given.field("channels", config.channels, "Samples in a frame, a power of two from 16 to 1024.");
    given.field("frames", config.frames, "Frames in a window, a power of two from 16 to 4096.");
    describe_window(given, config.window);
    given.field("conjugate", config.conjugate,
                "Give the conjugate spectral correlation, which shows twice a BPSK carrier.");
    given.field("coherence", config.coherence,
                "Divide by the levels of the two channels, which gives 0 to 1.");
    describe(given, config.format);
    given.field("frequency_bins", config.frequency_bins,
                "Rows of the surface, up to 2 * channels; 0 for no surface.");
    given.field("alpha_bins", config.alpha_bins,
                "Columns of the surface, up to 2N; 0 for no surface.");
    given.choice("method", config.method, parse_cyclo_method, {"fam", "ssca"},
                 "The FFT accumulation method, or the strip spectral correlation analyzer.");
    given.field("averages", config.averages, "Windows in an output, which is their mean.");
    given.field("partial", config.partial,
                "Also give the unfinished mean, and leave windows with a NaN out of every mean.");
    describe_range(given, "frequency_range", config.region.frequency,
                   "(low, high) in hertz from the stream's centre. Only this part is computed.");
    describe_range(given, "alpha_range", config.region.alpha, "The same for cycle frequencies.");
    given.field("signal_length", config.signal_length,
                "Unless 0, the stream is signals of this many samples.");
}

void describe(arguments& given, cycle_config& config)
{
    given.field("window_size", config.window_size,
                "Samples analysed coherently: a power of two from 1024 to 2**20.");
    given.field("averages", config.averages, "Windows in a report. They overlap by half.");
    given.field("conjugate", config.conjugate,
                "Find conjugate cycle frequencies, such as twice the carrier of BPSK.");
    given.field("false_alarm_rate", config.false_alarm_rate,
                "The most false cycle frequencies in a report, on average.");
    given.field(
        "zoom", config.zoom,
        "Also examine the strongest band at every resolution, and list the symbol rate first.");
    describe(given, config.format);
}

void describe(arguments& given, classifier_config& config)
{
    given.field("sample_rate", config.sample_rate, rate_doc);
    const py::handle model = given.other_field(
        "model", "str | Path | None", "A file of `gpudsp train`, in place of the built-in model.",
        py::str(config.model));
    if (is_given(model))
        config.model = py::str(model);
    given.field("fft_size", config.fft_size,
                "Bins in which bursts are sought: a power of two, 64 to 8192.");
    given.field("segment", config.segment, "Samples examined at once: 64 fft_size to 2**24.");
    given.field("report_interval", config.report_interval,
                "Seconds between reports of a signal that goes on; 0 reports it when it ends.");
    describe(given, config.format);
}

void describe(arguments& given, cell_search_config& config)
{
    given.field("sample_rate", config.sample_rate, rate_doc);
    given.field("offset", config.offset,
                "Hz from the centre of the stream to the channel's, or the IF of real samples.");
    given.field("max_offset", config.max_offset,
                "Hz by which the carrier may miss that. Default: 10 kHz, or 100 kHz for LTE.");
    given.field("dwell", config.dwell,
                "Seconds in a search. Default: 0.02 for GPS, 0.01 for UMTS, 0.08 for LTE.");
    given.field("interval", config.interval, "Seconds from one search to the next.");
    const py::handle ids =
        given.other_field("ids", "Iterable[int] | None", "Those to look for. Default: all.");
    if (is_given(ids)) {
        if (!py::isinstance<py::iterable>(ids))
            throw py::type_error(given.owner() +
                                 ": ids must be a sequence; put a lone one in a list");
        for (const py::handle id : given.convert<py::list>("ids", ids))
            config.ids.push_back(
                static_cast<int>(whole_number(given.owner(), "ids", id, INT_MIN, INT_MAX)));
        if (config.ids.empty())
            throw py::value_error(given.owner() + ": ids is empty; give some, or None");
    }
    describe(given, config.format);
}

void describe(arguments& given, template_config& config)
{
    template_scan& scan = config.scan;
    if (const py::handle templates = given.other_field(
            "templates", "Mapping[str, ArrayLike] | Iterable[ArrayLike]",
            "Maps names to sequences of complex numbers. In a plain list they are named 0, 1, ..."))
        config.templates = to_templates(templates);
    given.field("sample_rate", scan.sample_rate, rate_doc);
    given.field("offset", scan.offset,
                "Hz from the centre of the stream to the centre of the grid.");
    given.field("max_offset", scan.max_offset, "Hz that the grid covers on each side.");
    given.field("false_alarm_rate", config.false_alarm_rate,
                "Peaks in white noise, for each template and second.");
    given.field("threshold", config.threshold,
                "The least score, from 0 to 1, in place of the rate.");
    const py::handle grid = given.other_field(
        "frequencies", "ArrayLike | None", "A grid of your own to search, in Hz from its centre.");
    if (is_given(grid))
        scan.frequencies = to_hertz(
            grid, "template_correlator: frequencies is empty or not numbers; give some, or None");
    given.field("circular", scan.circular,
                "Correlate each block of `coherent` periods with wrap-around.");
    given.field("period", scan.period,
                "Samples between repetitions. Default: the longest template.");
    given.field("coherent", scan.coherent, "Periods that are added with their phases.");
    given.field("noncoherent", scan.noncoherent, "Such sums whose squared scores are averaged.");
    given.field("spacing", scan.spacing, "Samples between a template's values: 1, 2, 4, 8 or 16.");
    given.field("separation", config.separation,
                "Samples within which only a template's best peak stays. Default: its length.");
    describe(given, scan.format);
}

void describe(arguments& given, fsk_signal& signal)
{
    describe_keying(given, signal);
    given.field("offset", signal.offset, "Hz from the centre of the stream to the carrier.");
}

void describe(arguments& given, code_search_config& config)
{
    const std::string& owner = given.owner();
    if (const py::handle codes = given.other_field(
            "codes", "Mapping[str, ArrayLike | Template]",
            "Maps names to sequences of 8 to 32768 bits. See read_codes and cut_template.")) {
        if (!py::hasattr(codes, "items"))
            throw py::value_error(owner + ": codes must map names to sequences of 0 and 1");
        for_each_item(codes.attr("items")(), [&](const std::string& name, py::handle bits) {
            config.codes.push_back(to_code(name, bits, owner));
        });
    }
    describe_keying(given, config.signal);
    if (const py::handle offsets = given.other_field(
            "offset", "ArrayLike", "Hz from the centre of the stream to the carrier.",
            py::cast(config.signal.offset))) {
        const auto hertz =
            to_hertz(offsets, owner + ": offset must be a number, or a sequence of some");
        config.signal.offset = hertz[0];
        config.other_offsets.assign(hertz.begin() + 1, hertz.end());
    }
    given.field("false_alarm_rate", config.false_alarm_rate,
                "Detections of a code that is not there, per code and second.");
    given.field("threshold", config.threshold,
                "A correlation coefficient up to 1, in place of the rate, for short sync words.");
    given.choice("refine", config.refine, parse_refinement, {"plain", "coherent"},
                 "coherent times the first path against the complex replica; plain is quicker.");
    given.field("max_offset", config.max_offset, "Hz by which a carrier may miss its offset.");
    given.field("longest_code", config.longest_code,
                "Bits of the longest code to be added later, if `codes` has none as long.");
}

void describe(arguments& given, tracker_config& config)
{
    describe(given, config.search);
    given.optional_field(
        "period", config.period,
        "Seconds from one packet of a tag to its next. Default: learn it, from 0.1 to 60.");
    const py::handle periods =
        given.other_field("periods", "Mapping[str, float] | None",
                          "Maps names to periods, for tags that differ from `period`.");
    if (is_given(periods))
        config.periods = given.convert<decltype(config.periods)>("periods", periods);
    given.field(
        "margin", config.margin,
        "Seconds on either side of its prediction in which a packet is looked for, at least.");
    given.field("timeout", config.timeout, "Seconds of silence that end a tag's track.");
    given.field("ring_seconds", config.ring_seconds, "How long samples can wait.");
    given.field("status_interval", config.status_interval,
                "Seconds of the stream between statuses.");
    given.choice("source", config.source, parse_tracker_source, {"auto", "radio", "file"},
                 "A radio never waits, so under load work is skipped. auto takes a stream that "
                 "gets ahead of the wall clock for a file.");
}

void describe(arguments& given, locator_config& config)
{
    for (const auto& [name, at] :
         places(given, "stations", 4,
                "Maps names to (latitude, longitude, height), in degrees and metres on WGS84. A "
                "fourth number is the seconds by which the station's clock is ahead, roughly."))
        config.stations.push_back({name, {at[0], at[1], at[2]}, at.size() == 4 ? at[3] : 0.0});
    for (const auto& [code, at] : places(given, "beacons", 3,
                                         "Maps codes' names to (latitude, longitude, height). With "
                                         "none, the clocks must agree, as GPS makes them."))
        config.beacons.push_back({code, {at[0], at[1], at[2]}});
    given.field("tag_height", config.tag_height, "Metres above the ellipsoid.");
    given.field("height_sigma", config.height_sigma,
                "Metres by which tags usually differ from that.");
    given.field("max_clock_error", config.max_clock_error,
                "Seconds between two clocks at the start; under half the shortest period.");
    given.field("clock_span", config.clock_span,
                "Seconds before and after a packet in which beacons count.");
    given.field("clock_wander", config.clock_wander,
                "RMS random change of a clock's relative rate in one second.");
    given.field("timing_error", config.timing_error,
                "Seconds, added in quadrature to each time_sigma.");
    given.field("max_error", config.max_error,
                "Metres of semi-major axis above which the status is poor_geometry.");
    given.field("max_delay", config.max_delay, "Seconds for which a slow station is awaited.");
    given.field("refractive_index", config.refractive_index, "Of the air.");
    given.field("max_variance_factor", config.max_variance_factor,
                "The most that the learnt errors may scale a variance by; 1 for never.");
}

void describe(arguments& given, ofdm_config& config)
{
    given.field("fft_size", config.fft_size,
                "128, 256, 512, 1024, 1536 or 2048. The sample rate is 15 kHz times this.");
    given.field("antennas", config.antennas, "1 to 8.");
    given.choice("prefix", config.prefix, parse_cyclic_prefix, {"normal", "extended"},
                 "They give a subframe 14 and 12 symbols.");
    given.optional_field("subcarriers", config.subcarriers,
                         "An even number; None for LTE's 72, 180, 300, 600, 900 or 1200.");
    given.choice("format", config.format, parse_sample_format, {"cf32", "ci16", "ci8", "cu8"});
}

void describe(arguments& given, mimo_config& config)
{
    given.field("antennas", config.antennas, "1 to 8.");
    describe_detection(given, config.layers, config.noise_variance, config.method);
    given.field("subcarriers", config.subcarriers, "Each has its own channel matrix.");
    given.field("symbols", config.symbols, "Those in a vector, which share the matrices.");
}

void describe(arguments& given, front_end_config& config)
{
    describe(given, config.ofdm);
    describe_detection(given, config.layers, config.noise_variance, config.method);
    given.field("buffers", config.buffers,
                "Subframes with their own memory, so that some can fill while one is processed.");
}

} // namespace gr::gpudsp::bindings
