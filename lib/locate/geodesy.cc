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

double dot(const vector3& a, const vector3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

vector3 vertical_at(const geodetic& place)
{
    const double latitude = place.latitude * degree, longitude = place.longitude * degree;
    return {std::cos(latitude) * std::cos(longitude), std::cos(latitude) * std::sin(longitude),
            std::sin(latitude)};
}

} // namespace

local_frame::local_frame(const geodetic& place) : local_frame(vertical_at(place), place.height) {}

local_frame::local_frame(const vector3& vertical, double height) : d_height(height)
{
    const double length = std::sqrt(dot(vertical, vertical));
    d_up = {vertical[0] / length, vertical[1] / length, vertical[2] / length};
    const double level = std::sqrt(d_up[0] * d_up[0] + d_up[1] * d_up[1]);
    d_east = level > 0 ? vector3{-d_up[1] / level, d_up[0] / level, 0} : vector3{0, 1, 0};
    d_north = {-d_up[2] * d_east[1], d_up[2] * d_east[0], level};
    const double radius = prime_vertical(d_up[2]);
    d_point = {(radius + height) * d_up[0], (radius + height) * d_up[1],
               (radius * (1 - eccentricity_squared) + height) * d_up[2]};
}

geodetic local_frame::place() const
{
    return {std::atan2(d_up[2], d_north[2]) / degree, std::atan2(-d_east[0], d_east[1]) / degree,
            d_height};
}

local_frame local_frame::moved(double east, double north, double height) const
{
    // Tilting the vertical, unlike adding angles, also works at the poles and the date line.
    const double across = prime_vertical(d_up[2]);
    const double along =
        across * (1 - eccentricity_squared) / (1 - eccentricity_squared * d_up[2] * d_up[2]);
    const double to_east = east / (across + d_height), to_north = north / (along + d_height);
    vector3 vertical{};
    for (std::size_t i = 0; i < 3; ++i)
        vertical[i] = d_up[i] + d_east[i] * to_east + d_north[i] * to_north;
    return {vertical, height};
}

vector3 local_frame::offset_to(const vector3& point) const
{
    const vector3 to{point[0] - d_point[0], point[1] - d_point[1], point[2] - d_point[2]};
    return {dot(d_east, to), dot(d_north, to), dot(d_up, to)};
}

std::array<double, 3> east_north_up(const geodetic& origin, const geodetic& place)
{
    return local_frame(origin).offset_to(local_frame(place).point());
}

double distance(const vector3& from, const vector3& to)
{
    const vector3 apart{to[0] - from[0], to[1] - from[1], to[2] - from[2]};
    return std::sqrt(dot(apart, apart));
}

std::vector<vector3> station_points(const locator_config& config)
{
    std::vector<vector3> points;
    for (const base_station& station : config.stations)
        points.push_back(local_frame(station.place).point());
    return points;
}

} // namespace gr::gpudsp
