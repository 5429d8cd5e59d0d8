// SPDX-License-Identifier: GPL-3.0-or-later
#include "engines.h"
#include "templates.h"

namespace gr::gpudsp::bindings {

namespace {

/// The search over whole arrays.
class template_finder
{
public:
    template_finder(template_config config, const engine_options& options)
        : d_config(std::move(config)), d_engine(make_template_correlator(d_config, options))
    {
    }

    py::list run(const py::args& inputs)
    {
        std::vector<template_peak> peaks;
        run_stream(*d_engine, view_of(*d_engine, inputs), [&](const template_batch& batch) {
            peaks.insert(peaks.end(), batch.peaks.begin(), batch.peaks.end());
        });
        const sample_clock clock(d_config.scan.sample_rate);
        py::list found;
        for (const template_peak& peak : peaks) {
            py::dict fields;
            visit_template_peak(peak, d_config, clock, 0,
                                [&](const char* name, const auto& value) { fields[name] = value; });
            found.append(fields);
        }
        return found;
    }

    double time(const py::args& inputs) { return time_stream(*d_engine, inputs); }

private:
    template_config d_config;
    std::unique_ptr<template_engine> d_engine;
};

/// From the keyword arguments that both array functions pass on.
template_config config_of(const py::object& templates, const py::kwargs& given)
{
    const auto get = [&](const char* name, auto& field) {
        if (given.contains(name))
            try {
                field = given[name].cast<std::remove_reference_t<decltype(field)>>();
            } catch (const py::cast_error&) {
                throw py::type_error(text("template_correlator: ", name, " cannot be ",
                                          std::string(py::repr(given[name]))));
            }
    };
    template_config config;
    config.templates = to_templates(templates);
    template_scan& scan = config.scan;
    std::optional<std::vector<double>> frequencies;
    std::string format = "cf32";
    get("sample_rate", scan.sample_rate);
    get("offset", scan.offset);
    get("max_offset", scan.max_offset);
    get("frequencies", frequencies);
    get("circular", scan.circular);
    get("period", scan.period);
    get("coherent", scan.coherent);
    get("noncoherent", scan.noncoherent);
    get("spacing", scan.spacing);
    get("format", format);
    get("false_alarm_rate", config.false_alarm_rate);
    get("threshold", config.threshold);
    get("separation", config.separation);
    scan.frequencies = to_frequencies(frequencies);
    scan.format = parse_sample_format(format);
    return config;
}

} // namespace

void bind_template_engine(py::module_& module)
{
    py::class_<template_finder>(module, "TemplateFinder")
        .def(py::init([](const py::object& templates, const std::string& backend, int threads,
                         const py::kwargs& settings) {
                 template_config config = config_of(templates, settings);
                 const py::gil_scoped_release released;
                 return std::make_unique<template_finder>(std::move(config),
                                                          engine_options{backend, threads});
             }),
             "templates"_a, "backend"_a = "auto", "threads"_a = 1)
        .def("run", &template_finder::run, "The peaks in a whole stream, as dictionaries.")
        .def("time", &template_finder::time);

    module.def(
        "template_scorer",
        [](const py::object& templates, const std::string& backend, int threads,
           bool results_on_device, const py::kwargs& settings) {
            const template_config config = config_of(templates, settings);
            const py::gil_scoped_release released;
            return make_template_scorer(config, {backend, threads, results_on_device});
        },
        "templates"_a, "backend"_a = "auto", "threads"_a = 1, "results_on_device"_a = false);
}

} // namespace gr::gpudsp::bindings
