// SPDX-License-Identifier: GPL-3.0-or-later
#include "engines.h"
#include "site.h"
#include "tracking/geodesy.h"

namespace gr::gpudsp::bindings {

namespace {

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

} // namespace

void bind_locator_engine(py::module_& module)
{
    py::class_<station_tally>(module, "StationTally")
        .def_readonly("detections", &station_tally::detections)
        .def_readonly("synchronised", &station_tally::synchronised)
        .def_readonly("outliers", &station_tally::outliers)
        .def_readonly("clock_offset", &station_tally::clock_offset);

    py::class_<locator> bound(module, "Locator");
    define_site_constructor(bound, &locator::make)
        .def(
            "add",
            [](locator& engine, const std::string& station, const std::string& code,
               std::int64_t seconds, double fraction, double sigma) {
                engine.add({station, code, {seconds, fraction}, sigma});
            },
            "station"_a, "code"_a, "time_seconds"_a, "time_fraction"_a, "time_sigma"_a)
        .def("drain", &locator::drain)
        .def("collect", &collect)
        .def("tally", &locator::tally, "station"_a);

    module.def(
        "east_north_up",
        [](const vector3& origin, const vector3& place) {
            return seen_from({origin[0], origin[1], origin[2]},
                             earth_fixed({place[0], place[1], place[2]}));
        },
        "origin"_a, "place"_a, "Metres between two of (latitude, longitude, height).");
}

} // namespace gr::gpudsp::bindings
