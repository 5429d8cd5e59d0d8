// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/cycles.h>

#include "core/arguments.h"
#include "engines.h"

namespace gr::gpudsp::bindings {

namespace {

struct cycle_search {
    std::unique_ptr<cycle_engine> engine;
    sample_clock clock;

    py::list run(const py::args& inputs) const
    {
        std::vector<cycle_report> reports;
        run_stream(*engine, view_of(*engine, inputs),
                   [&](const cycle_report& report) { reports.push_back(report); });
        py::list records;
        for (const cycle_report& report : reports)
            for (const cycle& found : report.cycles) {
                py::dict fields;
                visit_cycle(found, report, clock, 0,
                            [&](const char* name, auto value) { fields[name] = value; });
                records.append(fields);
            }
        return records;
    }
};

} // namespace

void bind_cycle_engine(py::module_& module)
{
    py::class_<cycle_search>(module, "CycleSearch")
        .def(py::init([](double sample_rate, std::int64_t window_size,
                         std::optional<std::int64_t> averages, bool conjugate,
                         double false_alarm_rate, const std::string& format,
                         const std::string& backend, int threads) {
                 argument_check("cycle_detector").positive("sample_rate", sample_rate);
                 const cycle_config config{
                     window_size, averages.value_or(cycle_config::most_averages), conjugate,
                     false_alarm_rate, parse_sample_format(format)};
                 const py::gil_scoped_release released;
                 return cycle_search{make_cycle_engine(config, {backend, threads}),
                                     sample_clock(sample_rate)};
             }),
             "sample_rate"_a, "window_size"_a, "averages"_a, "conjugate"_a, "false_alarm_rate"_a,
             "format"_a, "backend"_a, "threads"_a)
        .def("run", &cycle_search::run,
             "The cycle frequencies of a whole stream, as dictionaries.");
}

} // namespace gr::gpudsp::bindings
