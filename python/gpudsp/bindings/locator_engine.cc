// SPDX-License-Identifier: GPL-3.0-or-later
#include "engines.h"
#include "locate/geodesy.h"
#include "site.h"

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

/// station, code, time_seconds, time_fraction and time_sigma
using detection_row = std::tuple<std::string, std::string, std::int64_t, double, double>;

std::tuple<double, std::vector<detection_row>, double> state(const locator& engine)
{
    const locator_state saved = engine.state();
    std::vector<detection_row> rows;
    rows.reserve(saved.held.size());
    for (const auto& [station, code, time, sigma] : saved.held)
        rows.emplace_back(station, code, time.seconds, time.fraction, sigma);
    return {saved.settled, rows, saved.variance_factor};
}

void resume(locator& engine, double settled, const std::vector<detection_row>& rows,
            double variance_factor)
{
    locator_state saved{settled, {}, variance_factor};
    for (const auto& [station, code, seconds, fraction, sigma] : rows)
        saved.held.push_back({station, code, {seconds, fraction}, sigma});
    engine.resume(saved);
}

} // namespace

void bind_locator_engine(py::module_& module)
{
    py::class_<station_tally>(module, "StationTally")
        .def_readonly("detections", &station_tally::detections)
        .def_readonly("synchronised", &station_tally::synchronised)
        .def_readonly("unsynchronised", &station_tally::unsynchronised)
        .def_readonly("beacons", &station_tally::beacons)
        .def_readonly("shared_beacons", &station_tally::shared_beacons)
        .def_readonly("outliers", &station_tally::outliers)
        .def_readonly("clock_offset", &station_tally::clock_offset);

    module.attr("MAX_DELAY") = locator_config{}.max_delay;
    module.attr("MAX_CLOCK_ERROR") = locator_config{}.max_clock_error;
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
        .def("state", &state)
        .def("resume", &resume, "settled"_a, "held"_a, "variance_factor"_a)
        .def("beacon_packets", &locator::beacon_packets, "code"_a)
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
