// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_clock.h>

#include <array>
#include <limits>
#include <map>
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
    std::vector<beacon> beacons;      ///< With none, the clocks must agree, as GPS makes them.
    double tag_height = 0.0;          ///< Metres above the ellipsoid
    double height_sigma = 0.0;        ///< Metres by which tags usually differ from it.
    double max_clock_error = 0.4;     ///< Seconds between two clocks until a beacon is heard.
    double clock_span = 5.0;          ///< Beacons count for this many seconds either way.
    double clock_wander = 1e-9;       ///< RMS random change of a clock's relative rate in 1 s.
    double timing_error = 1e-9;       ///< Seconds, added in quadrature to each time_sigma.
    double max_error = 100.0;         ///< Metres of semi-major axis, above which geometry is poor.
    double max_delay = 15.0;          ///< Seconds for which a slow station is awaited.
    double refractive_index = 1.0003; ///< Of the air.
    double max_variance_factor = 1e6; ///< The most that learning may scale a variance by.
};

/// A packet as one station timed it, by its own clock.
struct station_detection {
    std::string station;
    std::string code;
    timestamp time;
    double time_sigma = 0.0; ///< Seconds
};

enum class fix_status {
    ok,               ///< It has been checked, and its ellipse holds the truth 95% of the time.
    poor_geometry,    ///< The ellipse is longer than max_error allows.
    ambiguous,        ///< Another place fits about as well.
    inconsistent,     ///< No place fits the times within their errors.
    unsynchronised,   ///< Beacons tie fewer than three of the stations' clocks together.
    too_few_stations, ///< Fewer than three heard it.
    unchecked,        ///< Neither a spare station nor the track could show a wrong time.
    off_track,        ///< The times fit, but the tag's track says that one is wrong.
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
    std::string outlier;              ///< The stations that were dropped, with ", " between.
    double variance_factor = unknown; ///< By which the stated variances were multiplied.
    /// The tag's filtered track at this time, by this fix and those before it.
    double track_latitude = unknown, track_longitude = unknown;
    double track_semi_major = unknown; ///< Metres, of its 95% ellipse.
    double track_heading = unknown;    ///< Degrees east of north
    double speed = unknown;            ///< Metres a second over the ground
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
    visit("track_latitude", fix.track_latitude);
    visit("track_longitude", fix.track_longitude);
    visit("track_semi_major", fix.track_semi_major);
    visit("track_heading", fix.track_heading);
    visit("speed", fix.speed);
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
    double timing_error = 0.0; ///< Seconds RMS by which tags' times scatter beyond time_sigma.
    double timing_bias = 0.0;  ///< Seconds by which they are late against the median station's.
    /// Seconds by which the tracks show a GPS clock to have stepped ahead, while that lasts.
    double clock_step = 0.0;
    bool disputed = false; ///< The beacons disagree about its clock, and no two of them agree.
};

/// What has been learnt of one beacon.
struct beacon_report {
    double moved = 0.0;    ///< Metres from its place in the site, or 0 if it seems to be there.
    bool in_doubt = false; ///< It may have moved, but another fault would look the same.
    std::map<std::string, double> path_biases; ///< Seconds by which it is late at each station.
};

/// What a locator needs, beside its stations' clock offsets, to go on where another stopped.
struct locator_state {
    /// Seconds of shared time, before which a detection is late.
    double settled = -std::numeric_limits<double>::infinity();
    std::vector<station_detection> held; ///< Their time_sigma includes timing_error.
    /// All that has been learnt, as opaque bytes. They count only for the same places and release.
    std::string learnt;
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

    virtual beacon_report report(const std::string& beacon) const = 0;

    virtual locator_state state() const = 0;

    /// Takes over another's work. Call it before add(), on a locator whose stations have the clock
    /// offsets of the other's tallies. Throws std::invalid_argument if the state is unusable.
    virtual void resume(const locator_state& state) = 0;
};

} // namespace gr::gpudsp
