// SPDX-License-Identifier: GPL-3.0-or-later
#include "cells.h"
#include "cellular/umts_frames.h"
#include "engines.h"

namespace gr::gpudsp::bindings {

namespace {

/// A search over whole arrays.
class cell_search
{
public:
    cell_search(radio_system system, const cell_search_config& config,
                const engine_options& options)
        : d_system(system), d_engine(make_cell_search(system, config, options)),
          d_clock(config.sample_rate)
    {
    }

    py::list run(const py::args& inputs)
    {
        std::vector<cell_report> reports;
        run_stream(*d_engine, view_of(*d_engine, inputs), [&](const cell_report& report) {
            reports.push_back(report);
            // A long array takes minutes, which Ctrl-C must be able to end.
            const py::gil_scoped_acquire held;
            if (PyErr_CheckSignals() != 0)
                throw py::error_already_set();
        });
        py::list found;
        for (const cell_report& report : reports)
            for (const found_cell& cell : report.cells) {
                py::dict fields;
                visit_cell(d_system, cell, report, d_clock, 0,
                           [&](const char* name, const auto& value) { fields[name] = value; });
                found.append(fields);
            }
        return found;
    }

    double time(const py::args& inputs) { return time_stream(*d_engine, inputs); }

private:
    radio_system d_system;
    std::unique_ptr<cell_engine> d_engine;
    sample_clock d_clock;
};

/// The UMTS search's inner step at one frequency, for the benchmark.
class umts_frame_timer
{
public:
    umts_frame_timer(double sample_rate, const std::string& backend, int threads)
        : d_device(device::open({backend, threads}, "umts_search")),
          d_frames(*d_device, settings_of(radio_system::umts, {sample_rate, 0, 0.0}))
    {
    }

    /// Seconds from cf32 samples in the back end's memory to each code's peak on the host; and
    /// those peaks, as (start in frames, score).
    py::tuple run(const device_array& frame)
    {
        if ((frame.on_gpu() ? frame.backend() : "cpu") != d_device->name())
            throw py::value_error("umts_search: the frame must be in the back end's memory");
        d_device->activate();
        const auto count = static_cast<std::int64_t>(frame.bytes() / sizeof(cfloat));
        const auto began = std::chrono::steady_clock::now();
        d_frames.baseband().load({frame.data, sample_format::cf32, {0, count}});
        const std::vector<umts_frames::peak> peaks = d_frames.search(0, 0);
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
        py::list listed;
        for (const umts_frames::peak& peak : peaks)
            listed.append(py::make_tuple(peak.start, std::sqrt(peak.squared_score)));
        return py::make_tuple(taken.count(), listed);
    }

private:
    std::unique_ptr<device> d_device;
    umts_frames d_frames;
};

} // namespace

void bind_cell_engine(py::module_& module)
{
    py::class_<cell_search>(module, "CellSearch")
        .def(py::init([](const std::string& name, double sample_rate, double offset,
                         std::optional<double> max_offset, std::optional<double> dwell,
                         std::optional<double> interval, const std::optional<std::vector<int>>& ids,
                         const std::string& format, const std::string& backend, int threads) {
                 const radio_system system = parse_radio_system(name);
                 const cell_search_config config{sample_rate,
                                                 offset,
                                                 max_offset,
                                                 dwell,
                                                 interval,
                                                 to_ids(ids, system),
                                                 parse_sample_format(format)};
                 const py::gil_scoped_release released;
                 return std::make_unique<cell_search>(system, config,
                                                      engine_options{backend, threads});
             }),
             "system"_a, "sample_rate"_a, "offset"_a = 0.0, "max_offset"_a = py::none(),
             "dwell"_a = py::none(), "interval"_a = py::none(), "ids"_a = py::none(),
             "format"_a = "cf32", "backend"_a = "auto", "threads"_a = 1)
        .def("run", &cell_search::run, "The cells of every search in a whole stream.")
        .def("time", &cell_search::time);
    module.def("default_dwell",
               [](const std::string& name) { return default_dwell(parse_radio_system(name)); });
    module.def("shortest_dwell",
               [](const std::string& name) { return shortest_dwell(parse_radio_system(name)); });
    py::class_<umts_frame_timer>(module, "UmtsFrameTimer")
        .def(py::init<double, const std::string&, int>(), "sample_rate"_a, "backend"_a, "threads"_a)
        .def("run", &umts_frame_timer::run);
}

} // namespace gr::gpudsp::bindings
