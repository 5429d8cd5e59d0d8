// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_clock.h>

#include <array>
#include <limits>
#include <memory>
#include <string>
#include <vector>

namespace gr::gpudsp {

/// A place on WGS84.
struct geodetic {
    double latitude = 0.0;  ///< Degrees north
    double longitude = 0.0; ///< Degrees east
    double height = 0.0;    ///< Metres above the ellipsoid
};

/// Metres east, north and up from `origin` to `place`.
std::array<double, 3> east_north_up(const geodetic& origin, const geodetic& place);

struct base_station {
    std::string name;
    geodetic place;
    double clock_offset = 0.0; ///< Seconds by which its clock is known to be ahead, roughly.
};

/// A tag at a known place.
struct beacon {
    std::string code;
    geodetic place;
};

struct locator_config {
    std::vector<base_station> stations;
    std::vector<beacon> beacons;
    double tag_height = 0.0;          ///< Metres above the ellipsoid
    double height_sigma = 0.0;        ///< Metres by which tags may differ from it; 0 fixes it.
    double max_clock_error = 0.4;     ///< Seconds between two clocks until a beacon is heard.
    double clock_span = 5.0;          ///< Beacons count for this many seconds either way.
    double clock_wander = 1e-9;       ///< RMS random change of a clock's relative rate in 1 s.
    double timing_error = 1e-9;       ///< Seconds, added in quadrature to each time_sigma.
    double max_error = 100.0;         ///< Metres of semi-major axis, above which geometry is poor.
    double max_delay = 15.0;          ///< Seconds for which a slow station is awaited.
    double refractive_index = 1.0003; ///< Of the air.
    double max_variance_factor = 4.0; ///< The most that residuals may scale the variances by.
};

/// A packet as one station timed it, by its own clock.
struct station_detection {
    std::string station;
    std::string code;
    timestamp time;
    double time_sigma = 0.0; ///< Seconds
};

enum class fix_status {
    ok,
    poor_geometry,    ///< The ellipse is longer than max_error allows.
    ambiguous,        ///< Another place fits about as well.
    inconsistent,     ///< No place fits the times within their errors.
    unsynchronised,   ///< Beacons tie fewer than three of the stations' clocks together.
    too_few_stations, ///< Fewer than three heard it.
};

const char* name_of(fix_status status);

/// What became of one transmission. Numbers that could not be found are NaN.
struct position_fix {
    static constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

    std::string code;
    timestamp time; ///< Of arrival, by the median of the stations' clocks.
    fix_status status = fix_status::too_few_stations;
    geodetic place{unknown, unknown, unknown};
    double variance_east = unknown, variance_north = unknown, covariance = unknown; ///< m^2
    double height_sigma = unknown;                                                  ///< m
    double semi_major = unknown, semi_minor = unknown; ///< Metres, of the 95% ellipse.
    double azimuth = unknown;         ///< Of the major axis: degrees east of north, in [0, 180).
    double chi_square = unknown;      ///< With `used - 3` degrees of freedom.
    long heard = 0, used = 0;         ///< Stations
    std::string outlier;              ///< The station that was dropped, if any.
    double variance_factor = unknown; ///< By which the stated variances were multiplied.
};

/// Calls visit(name, value) for each field that users see. A value is a string, long or double.
template <class Visitor>
void visit_fix(const position_fix& fix, Visitor&& visit)
{
    visit("code", fix.code);
    visit_time(fix.time, visit);
    visit("status", std::string(name_of(fix.status)));
    visit("latitude", fix.place.latitude);
    visit("longitude", fix.place.longitude);
    visit("height", fix.place.height);
    visit("semi_major", fix.semi_major);
    visit("semi_minor", fix.semi_minor);
    visit("azimuth", fix.azimuth);
    visit("variance_east", fix.variance_east);
    visit("variance_north", fix.variance_north);
    visit("covariance", fix.covariance);
    visit("height_sigma", fix.height_sigma);
    visit("chi_square", fix.chi_square);
    visit("heard", fix.heard);
    visit("used", fix.used);
    visit("outlier", fix.outlier);
    visit("variance_factor", fix.variance_factor);
}

/// How one station has fared.
struct station_tally {
    std::uint64_t detections = 0;   ///< Accepted, of tags and beacons.
    std::uint64_t synchronised = 0; ///< Tag detections for which beacons gave its clock.
    std::uint64_t outliers = 0;
    double clock_offset = 0.0; ///< Seconds ahead of the others, to about the time of flight.
    /// Tag detections that two others shared, but for which beacons did not give its clock.
    std::uint64_t unsynchronised = 0;
    std::uint64_t beacons = 0;        ///< Beacon packets that it heard.
    std::uint64_t shared_beacons = 0; ///< Those that another station heard too.
};

/// What a locator needs, beside its stations' clock offsets, to go on where another stopped.
struct locator_state {
    /// Seconds of shared time, before which a detection is late.
    double settled = -std::numeric_limits<double>::infinity();
    std::vector<station_detection> held; ///< Their time_sigma includes timing_error.
    double variance_factor = 1.0;
};

/// Turns the detections of several stations into positions: one fix for each transmission of a
/// tag, in order of time, `max_delay + clock_span` seconds behind the detections.
class locator
{
public:
    static std::unique_ptr<locator> make(const locator_config& config);
    virtual ~locator() = default;

    /// Throws std::invalid_argument, and changes nothing, if the detection is unusable or late.
    virtual void add(const station_detection& detection) = 0;

    /// Stops waiting for more detections, and settles every transmission so far.
    virtual void drain() = 0;

    /// The fixes since the last call.
    virtual std::vector<position_fix> collect() = 0;

    virtual station_tally tally(const std::string& station) const = 0;

    /// The packets of this code that were heard as a beacon's.
    virtual std::uint64_t beacon_packets(const std::string& code) const = 0;

    virtual locator_state state() const = 0;

    /// Takes over another's work. Call it before add(), on a locator whose stations have the clock
    /// offsets of the other's tallies. Throws std::invalid_argument at an unusable detection.
    virtual void resume(const locator_state& state) = 0;
};

} // namespace gr::gpudsp
