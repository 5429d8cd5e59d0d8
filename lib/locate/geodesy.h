// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/locator.h>

#include <array>

namespace gr::gpudsp {

using vector3 = std::array<double, 3>;

/// A place with its axes east, north and up. Moving it takes no trigonometry.
class local_frame
{
public:
    local_frame() = default;
    explicit local_frame(const geodetic& place);

    geodetic place() const;
    double height() const { return d_height; }

    /// Earth-centred, earth-fixed metres.
    const vector3& point() const { return d_point; }

    /// Moved by metres east and north at constant height, and then to `height`.
    local_frame moved(double east, double north, double height) const;

    /// Metres east, north and up to an earth-fixed point.
    vector3 offset_to(const vector3& point) const;

private:
    local_frame(const vector3& vertical, double height);

    vector3 d_point{}, d_east{}, d_north{}, d_up{};
    double d_height = 0;
};

double distance(const vector3& from, const vector3& to);

/// The stations' earth-fixed points.
std::vector<vector3> station_points(const locator_config& config);

/// Of radio waves in the site's air, in metres a second.
inline double wave_speed(const locator_config& config)
{
    return 299792458.0 / config.refractive_index;
}

} // namespace gr::gpudsp
