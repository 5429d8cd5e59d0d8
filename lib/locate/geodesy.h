// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/locator.h>

#include <array>

namespace gr::gpudsp {

using vector3 = std::array<double, 3>;

/// Earth-centred, earth-fixed metres.
vector3 earth_fixed(const geodetic& place);

/// Unit vectors east, north and up.
std::array<vector3, 3> local_axes(const geodetic& place);

/// `place` moved by metres east and north at constant height, and then up.
geodetic moved(const geodetic& place, double east, double north, double up);

/// Metres east, north and up from `origin` to an earth-fixed point.
vector3 seen_from(const geodetic& origin, const vector3& point);

double distance(const vector3& from, const vector3& to);

} // namespace gr::gpudsp
