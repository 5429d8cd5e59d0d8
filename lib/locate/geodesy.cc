// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/geodesy.h"

#include "core/numbers.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr double equatorial_radius = 6378137.0;
constexpr double flattening = 1 / 298.257223563;
constexpr double eccentricity_squared = flattening * (2 - flattening);
constexpr double degree = pi / 180;

/// The radius of curvature from east to west.
double prime_vertical(double sine_of_latitude)
{
    return equatorial_radius /
           std::sqrt(1 - eccentricity_squared * sine_of_latitude * sine_of_latitude);
}

} // namespace

std::array<vector3, 3> local_axes(const geodetic& place)
{
    const double sin_lat = std::sin(place.latitude * degree);
    const double cos_lat = std::cos(place.latitude * degree);
    const double sin_lon = std::sin(place.longitude * degree);
    const double cos_lon = std::cos(place.longitude * degree);
    return {{{-sin_lon, cos_lon, 0},
             {-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat},
             {cos_lat * cos_lon, cos_lat * sin_lon, sin_lat}}};
}

vector3 earth_fixed(const geodetic& place)
{
    const vector3 up = local_axes(place)[2];
    const double radius = prime_vertical(up[2]);
    return {(radius + place.height) * up[0], (radius + place.height) * up[1],
            (radius * (1 - eccentricity_squared) + place.height) * up[2]};
}

geodetic moved(const geodetic& place, double east, double north, double up)
{
    // Tilting the vertical, unlike adding angles, also works at the poles and the date line.
    const auto axes = local_axes(place);
    const double across = prime_vertical(axes[2][2]);
    const double along =
        across * (1 - eccentricity_squared) / (1 - eccentricity_squared * axes[2][2] * axes[2][2]);
    vector3 vertical{};
    for (std::size_t i = 0; i < 3; ++i)
        vertical[i] = axes[2][i] + axes[0][i] * east / (across + place.height) +
                      axes[1][i] * north / (along + place.height);
    return {std::atan2(vertical[2], std::hypot(vertical[0], vertical[1])) / degree,
            std::atan2(vertical[1], vertical[0]) / degree, place.height + up};
}

vector3 seen_from(const geodetic& origin, const vector3& point)
{
    const auto axes = local_axes(origin);
    const vector3 from = earth_fixed(origin);
    vector3 local{};
    for (std::size_t axis = 0; axis < 3; ++axis)
        for (std::size_t i = 0; i < 3; ++i)
            local[axis] += axes[axis][i] * (point[i] - from[i]);
    return local;
}

std::array<double, 3> east_north_up(const geodetic& origin, const geodetic& place)
{
    const vector3 local = seen_from(origin, earth_fixed(place));
    return {local[0], local[1], local[2]};
}

double distance(const vector3& from, const vector3& to)
{
    return std::hypot(to[0] - from[0], to[1] - from[1], to[2] - from[2]);
}

} // namespace gr::gpudsp
