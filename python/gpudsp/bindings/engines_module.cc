// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/training.h>

#include "engines.h"

namespace gr::gpudsp::bindings {

namespace {

py::list list_backends()
{
    py::list found;
    for (const backend_info& backend : available_backends())
        found.append(py::dict("backend"_a = backend.name, "description"_a = backend.description,
                              "memory"_a = backend.memory_bytes));
    return found;
}

py::list collect(locator& engine)
{
    py::list fixes;
    for (const position_fix& fix : engine.collect()) {
        py::dict fields;
        visit_fix(fix, [&](const char* name, const auto& value) { fields[name] = value; });
        fixes.append(fields);
    }
    return fixes;
}

/// station, code, time_seconds, time_fraction and time_sigma
using detection_row = std::tuple<std::string, std::string, std::int64_t, double, double>;

std::tuple<double, std::vector<detection_row>, py::bytes> state(const locator& engine)
{
    const locator_state saved = engine.state();
    std::vector<detection_row> rows;
    rows.reserve(saved.held.size());
    for (const auto& [station, code, time, sigma] : saved.held)
        rows.emplace_back(station, code, time.seconds, time.fraction, sigma);
    return {saved.settled, rows, py::bytes(saved.learnt)};
}

void resume(locator& engine, double settled, const std::vector<detection_row>& rows,
            const py::bytes& learnt)
{
    locator_state saved{settled, {}, learnt};
    for (const auto& [station, code, seconds, fraction, sigma] : rows)
        saved.held.push_back({station, code, {seconds, fraction}, sigma});
    engine.resume(saved);
}

void bind_locator(py::module_& module)
{
    py::class_<station_tally>(module, "StationTally")
        .def_readonly("detections", &station_tally::detections)
        .def_readonly("synchronised", &station_tally::synchronised)
        .def_readonly("unsynchronised", &station_tally::unsynchronised)
        .def_readonly("beacons", &station_tally::beacons)
        .def_readonly("shared_beacons", &station_tally::shared_beacons)
        .def_readonly("outliers", &station_tally::outliers)
        .def_readonly("clock_offset", &station_tally::clock_offset)
        .def_readonly("timing_error", &station_tally::timing_error)
        .def_readonly("timing_bias", &station_tally::timing_bias)
        .def_readonly("clock_step", &station_tally::clock_step)
        .def_readonly("disputed", &station_tally::disputed);
    py::class_<beacon_report>(module, "BeaconReport")
        .def_readonly("moved", &beacon_report::moved)
        .def_readonly("in_doubt", &beacon_report::in_doubt)
        .def_readonly("path_biases", &beacon_report::path_biases);

    module.attr("MAX_DELAY") = locator_config{}.max_delay;
    module.attr("MAX_CLOCK_ERROR") = locator_config{}.max_clock_error;
    with_constructor(py::class_<locator>(module, "Locator"), "tag_locator", locator::make,
                     {"stations beacons tag_height"}, "The engine of tag_locator.")
        .def(
            "add",
            [](locator& engine, const std::string& station, const std::string& code,
               std::int64_t seconds, double fraction, double sigma) {
                engine.add({station, code, {seconds, fraction}, sigma});
            },
            "station"_a, "code"_a, "time_seconds"_a, "time_fraction"_a, "time_sigma"_a)
        .def("drain", &locator::drain)
        .def("collect", &collect)
        .def("state", &state)
        .def("resume", &resume, "settled"_a, "held"_a, "learnt"_a)
        .def("beacon_packets", &locator::beacon_packets, "code"_a)
        .def("report", &locator::report, "beacon"_a)
        .def("tally", &locator::tally, "station"_a);

    module.def(
        "east_north_up",
        [](const std::array<double, 3>& origin, const std::array<double, 3>& place) {
            return east_north_up({origin[0], origin[1], origin[2]}, {place[0], place[1], place[2]});
        },
        "origin"_a, "place"_a, "Metres between two of (latitude, longitude, height).");
}

py::tuple simulate_examples(std::uint64_t first, std::size_t count,
                            const std::optional<std::string>& model, int threads)
{
    const training::examples made = [&] {
        const py::gil_scoped_release released;
        return training::simulate_examples(first, count, model, threads);
    }();
    return py::make_tuple(
        py::array_t<float>({made.answers.size(), made.width}, made.features.data()),
        py::array(made.answers.size(), made.answers.data()));
}

py::cpp_function feature_meter(const std::string& model, bool real_input)
{
    return [measure = training::make_feature_meter(model, real_input)](
               const dense_array<std::complex<float>>& x, std::size_t begin, std::size_t end,
               double low, double high) {
        return measure({x.data(), x.data() + x.size()}, begin, end, low, high);
    };
}

void bind_training(py::module_ module)
{
    const training::model_format format = training::current_format();
    module.attr("labels") = format.labels;
    module.attr("feature_count") = format.feature_count;
    module.attr("version") = format.version;
    module.def("simulate_examples", &simulate_examples, "first"_a, "count"_a, "model"_a,
               "threads"_a,
               "Features and answers: of signals with a model's text, of rates with None.");
    module.def("feature_meter", &feature_meter, "model"_a, "real_input"_a,
               "A function that gives the features of the signal at some samples and cycles a "
               "sample, or None.");
}

} // namespace

PYBIND11_MODULE(_engines, module)
{
    module.doc() = "The engines of gr-gpudsp, without GNU Radio.";
    module.attr("version") = GPUDSP_VERSION;
    module.def("backends", &list_backends,
               "The CPU and every usable GPU, as dictionaries: backend, description, memory.");
    module.def("cuda_unavailable_reason", &cuda_unavailable_reason,
               "Why no GPU can be used, or an empty string if one can.");
    module.def("resolve_backend", &resolve_backend, "backend"_a = "auto",
               "The back end that a request gets: cpu or cuda:N.");
    module.def(
        "window_taps",
        [](const py::object& window, const py::object& size) {
            return to_window(window).taps(whole_number("gpudsp", "size", size, 1, 1 << 30),
                                          "gpudsp");
        },
        "window"_a, "size"_a, "The taps of a named window.");
    module.def(
        "whole_number",
        [](const std::string& owner, const std::string& name, const py::object& given) {
            return whole_number(owner, name, given);
        },
        "owner"_a, "name"_a, "given"_a, "4096 for 4096.0. A fraction is refused by name.");
    module.def("select_gpu", &gpu::select, "index"_a,
               "Makes a GPU the thread's current one, and returns the one that was.");
    module.def("fft_providers", &fft_providers, "The libraries that can do the CPU's transforms.");
    module.def("set_fft_provider", &set_fft_provider);
    py::class_<low_latency_scope>(module, "LowLatencyScope")
        .def(py::init<std::optional<int>>())
        .def_property_readonly("lock_problem", &low_latency_scope::lock_problem);

    bind_device_array(module);
    bind_stream_engines(module);
    bind_baseband_arrays(module);
    bind_spectrum_measurements(module);
    bind_timers(module);
    bind_locator(module);
    bind_training(module.def_submodule("training", "What training needs of the engine."));
}

} // namespace gr::gpudsp::bindings
