// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/locator.h>

#include "common.h"

#include <map>

namespace gr::gpudsp::bindings {

/// Names, each with latitude, longitude and height. A station may add its clock offset.
using named_places = std::map<std::string, std::vector<double>>;

inline geodetic to_place(const std::string& name, const std::vector<double>& values,
                         std::size_t most_values)
{
    if (values.size() < 3 || values.size() > most_values)
        throw py::value_error("tag_locator: " + name + " must be (latitude, longitude, height)");
    return {values[0], values[1], values[2]};
}

/// Gives a class the constructor that the locator's engine and block share.
template <class Class, class Make>
Class& define_site_constructor(Class& bound, Make make)
{
    const locator_config usual;
    return bound.def(py::init([make](const named_places& stations, const named_places& beacons,
                                     double tag_height, double height_sigma, double max_clock_error,
                                     double clock_span, double clock_wander, double timing_error,
                                     double max_error, double max_delay, double refractive_index,
                                     double max_variance_factor) {
                         locator_config config{{},
                                               {},
                                               tag_height,
                                               height_sigma,
                                               max_clock_error,
                                               clock_span,
                                               clock_wander,
                                               timing_error,
                                               max_error,
                                               max_delay,
                                               refractive_index,
                                               max_variance_factor};
                         for (const auto& [name, values] : stations)
                             config.stations.push_back({name, to_place(name, values, 4),
                                                        values.size() == 4 ? values[3] : 0.0});
                         for (const auto& [code, values] : beacons)
                             config.beacons.push_back({code, to_place(code, values, 3)});
                         return make(config);
                     }),
                     "stations"_a, "beacons"_a, "tag_height"_a, py::kw_only(),
                     "height_sigma"_a = usual.height_sigma,
                     "max_clock_error"_a = usual.max_clock_error, "clock_span"_a = usual.clock_span,
                     "clock_wander"_a = usual.clock_wander, "timing_error"_a = usual.timing_error,
                     "max_error"_a = usual.max_error, "max_delay"_a = usual.max_delay,
                     "refractive_index"_a = usual.refractive_index,
                     "max_variance_factor"_a = usual.max_variance_factor);
}

} // namespace gr::gpudsp::bindings
