// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/template_correlator.h>

#include "blocks.h"
#include "templates.h"

namespace gr::gpudsp::bindings {

void bind_template_block(py::module_& module)
{
    const std::string doc = R"(Searches for many complex templates over a grid of frequencies.

Publishes a dictionary on `peaks` for each fit. Its keys are template, sample, time_seconds,
time_fraction, frequency_offset, score and significance.

Args:
    templates: Maps names to sequences of complex numbers; or a sequence of such sequences.
    sample_rate: Hz, until an rx_rate tag says otherwise.
    offset: Hz from the centre of the stream to the centre of the grid.
    max_offset: Hz that the grid covers on each side.
    false_alarm_rate: Peaks in white noise, for each template and second.
    threshold: The least score, from 0 to 1, in place of the rate.
    frequencies: Hz from offset: a grid in place of max_offset.
    circular: Correlate each block of `coherent` periods with wrap-around.
    period: Samples between repetitions. Default: the longest template.
    coherent: Periods that are added with their phases.
    noncoherent: Such sums whose squared scores are averaged.
    spacing: Samples between a template's values: 1, 2, 4, 8 or 16.
    separation: Samples within which only a template's best peak stays. Default: its length.)" +
                            common_arguments_doc;

    stream_block_class<template_correlator>(module, "template_correlator", doc.c_str())
        .def(
            py::init([](const py::object& templates, double sample_rate, double offset,
                        double max_offset, double false_alarm_rate, std::optional<double> threshold,
                        const std::string& format, const std::string& backend,
                        const std::optional<std::vector<double>>& frequencies, bool circular,
                        std::optional<double> period, std::int64_t coherent,
                        std::int64_t noncoherent, std::int64_t spacing,
                        std::optional<std::int64_t> separation, int threads, double settling_time) {
                return template_correlator::make(
                    {to_templates(templates),
                     {sample_rate, offset, max_offset, to_frequencies(frequencies), circular,
                      period, coherent, noncoherent, spacing, parse_sample_format(format)},
                     false_alarm_rate,
                     threshold,
                     separation},
                    {backend, threads, settling_time});
            }),
            "templates"_a, "sample_rate"_a, "offset"_a = 0.0, "max_offset"_a = 0.0,
            "false_alarm_rate"_a = 1e-4, "threshold"_a = py::none(), "format"_a = "cf32",
            "backend"_a = "auto", py::kw_only(), "frequencies"_a = py::none(), "circular"_a = false,
            "period"_a = py::none(), "coherent"_a = 1, "noncoherent"_a = 1, "spacing"_a = 1,
            "separation"_a = py::none(), "threads"_a = 1, "settling_time"_a = 0.0)
        .def("set_false_alarm_rate", &template_correlator::set_false_alarm_rate, "rate"_a)
        .def("set_threshold", &template_correlator::set_threshold, "threshold"_a);
}

} // namespace gr::gpudsp::bindings
