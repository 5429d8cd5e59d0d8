// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR driver for tests, which UHD sees too through uhd-soapysdr. It plays a ci16 file in a
// loop, in real time and with time stamps. Its arguments, beside driver=gpudsp_test:
//   scene=PATH       the file. While the radio is tuned to F Hz, PATH.F is played if there is one
//   late=N           go on with the old frequency's file for N samples after a retune
//   overflows=A:N/.. at sample A of the scene, report an overflow and skip N samples
//   drops=A:N/..     the same with no report, like a Pluto or a LimeSDR
//   queue=N          hold N samples for a late reader, and drop older ones with no report
//   silent_from=A    send nothing from sample A on
//   untimed=1        have no clock, like most cheap radios
//   counts_bytes=1   run the clock at twice the speed, like SoapyRTLSDR up to 0.3.3
//   busy=1           return an error from activateStream()
//   lock_seconds=S   take so long to lock to an external or GPS reference
//   settings=PATH    append a line for each setting made
// Like a LimeSDR or an Airspy, it has no 8-bit format, and says so only when a stream is set up.
// Like a B2xx, it reports no lock to its internal reference. Its GPS time needs its GPS clock.

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>
#include <SoapySDR/Time.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <fstream>
#include <limits>
#include <map>
#include <sstream>
#include <thread>

namespace {

using names = std::vector<std::string>;
using steady = std::chrono::steady_clock;

/// Reads A:N/..
std::map<long long, long long> losses_in(const std::string& text)
{
    std::map<long long, long long> losses;
    std::istringstream list(text);
    for (long long at = 0, lost = 0; (list >> at).ignore() >> lost; list.ignore())
        losses[at] = lost;
    return losses;
}

/// Empty if there is no such file.
std::vector<std::int16_t> scene_in(const std::string& path)
{
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    std::vector<std::int16_t> scene(file ? file.tellg() / 4 * 2 : 0);
    file.seekg(0).read(reinterpret_cast<char*>(scene.data()), 2 * scene.size());
    return scene;
}

class test_radio final : public SoapySDR::Device
{
public:
    explicit test_radio(SoapySDR::Kwargs arguments)
        : d_path(arguments["scene"]), d_settings(arguments["settings"]),
          d_timed(arguments.count("untimed") == 0), d_busy(arguments.count("busy") != 0),
          d_ticks_a_sample(arguments.count("counts_bytes") != 0 ? 2 : 1),
          d_overflows(losses_in(arguments["overflows"])), d_losses(losses_in(arguments["drops"]))
    {
        d_scene = scene_in(d_path);
        if (d_scene.empty())
            throw std::runtime_error("no scene at " + d_path);

        d_losses.insert(d_overflows.begin(), d_overflows.end());
        if (arguments.count("queue") != 0)
            d_queue = std::stoll(arguments["queue"]);
        if (arguments.count("lock_seconds") != 0)
            d_lock_seconds = std::stod(arguments["lock_seconds"]);
        if (arguments.count("late") != 0)
            d_late = std::stoll(arguments["late"]);
        if (arguments.count("silent_from") != 0)
            d_silent_from = std::stoll(arguments["silent_from"]);
    }

    std::string getDriverKey() const override { return "gpudsp_test"; }
    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }

    names getStreamFormats(int, size_t) const override { return {SOAPY_SDR_CS16, SOAPY_SDR_CF32}; }
    size_t getStreamMTU(SoapySDR::Stream*) const override { return packet; }

    SoapySDR::Stream* setupStream(int, const std::string& format, const std::vector<size_t>&,
                                  const SoapySDR::Kwargs&) override
    {
        if (format != SOAPY_SDR_CS16 && format != SOAPY_SDR_CF32)
            throw std::runtime_error("setupStream: no format " + format);
        note("format", format);
        d_floats = format == SOAPY_SDR_CF32;
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }

    int activateStream(SoapySDR::Stream*, int, long long, size_t) override
    {
        if (d_busy)
            return SOAPY_SDR_STREAM_ERROR;
        d_began = steady::now();
        d_next = 0;
        d_active = true;
        return 0;
    }

    int deactivateStream(SoapySDR::Stream*, int, long long) override
    {
        d_active = false;
        return 0;
    }

    int readStream(SoapySDR::Stream*, void* const* buffers, size_t room, int& flags,
                   long long& time, long timeout_us) override
    {
        if (!d_active || d_next >= d_silent_from) {
            std::this_thread::sleep_for(std::chrono::microseconds(timeout_us));
            return SOAPY_SDR_TIMEOUT;
        }
        if (const auto loss = d_losses.find(d_next); loss != d_losses.end()) {
            d_next += loss->second;
            if (d_overflows.count(loss->first) != 0)
                return SOAPY_SDR_OVERFLOW;
        }
        d_next = std::max(d_next, std::llround(seconds_since(d_began) * d_rate) - d_queue);
        const auto loss = d_losses.upper_bound(d_next);
        const long long until = loss == d_losses.end() ? d_silent_from : loss->first;
        const auto count = std::min({packet, static_cast<long long>(room), until - d_next});
        std::this_thread::sleep_until(
            d_began + std::chrono::nanoseconds(SoapySDR::ticksToTimeNs(d_next + count, d_rate)));
        const std::vector<std::int16_t>& scene = tuned_scene();
        for (long long i = 0; i < 2 * count; ++i) {
            const std::int16_t value = scene[(2 * d_next + i) % scene.size()];
            if (d_floats)
                static_cast<float*>(buffers[0])[i] = static_cast<float>(value) / 32768;
            else
                static_cast<std::int16_t*>(buffers[0])[i] = value;
        }
        flags = SOAPY_SDR_HAS_TIME;
        time = epoch_ns + SoapySDR::ticksToTimeNs(d_ticks_a_sample * d_next, d_rate);
        d_next += count;
        return static_cast<int>(count);
    }

    // Like real hardware, it has rates on a grid only.
    void setSampleRate(int, size_t, double rate) override { d_rate = 1e3 * std::round(rate / 1e3); }
    double getSampleRate(int, size_t) const override { return d_rate; }
    SoapySDR::RangeList getSampleRateRange(int, size_t) const override { return {{1e3, 1e8}}; }

    names listFrequencies(int, size_t) const override { return {"RF"}; }
    void setFrequency(int, size_t, const std::string& part, double frequency,
                      const SoapySDR::Kwargs&) override
    {
        if (part == "RF")
            d_frequency = frequency;
    }
    double getFrequency(int, size_t, const std::string& part) const override
    {
        return part == "RF" ? d_frequency.load() : 0;
    }
    SoapySDR::RangeList getFrequencyRange(int, size_t, const std::string& part) const override
    {
        return {{0, part == "RF" ? 6e9 : 0}};
    }

    names listGains(int, size_t) const override { return {"PGA"}; }
    void setGain(int, size_t, const std::string&, double gain) override { note("gain", gain); }
    SoapySDR::Range getGainRange(int, size_t, const std::string&) const override { return {0, 60}; }

    names listAntennas(int, size_t) const override { return {"RX1", "RX2"}; }
    void setAntenna(int, size_t, const std::string& name) override { note("antenna", name); }

    names listClockSources() const override { return {"internal", "external", "gpsdo"}; }
    std::string getClockSource() const override { return d_clock_source; }
    void setClockSource(const std::string& name) override
    {
        note("clock_source", name);
        d_clock_source = name;
        d_clock_set = steady::now();
    }

    names listTimeSources() const override { return listClockSources(); }
    void setTimeSource(const std::string& name) override
    {
        if (name == "gpsdo" && d_clock_source != name)
            throw std::runtime_error("GPS time needs the GPS clock");
        note("time_source", name);
    }

    names listSensors() const override { return {"ref_locked", "gps_locked", "gps_time"}; }
    SoapySDR::ArgInfo getSensorInfo(const std::string& name) const override
    {
        SoapySDR::ArgInfo info;
        info.key = info.name = name;
        info.type = name == "gps_time" ? SoapySDR::ArgInfo::INT : SoapySDR::ArgInfo::BOOL;
        return info;
    }
    std::string readSensor(const std::string& name) const override
    {
        if (name == "gps_time")
            return std::to_string(epoch_ns / 1'000'000'000);
        const bool locked =
            d_clock_source != "internal" && seconds_since(d_clock_set) >= d_lock_seconds;
        return locked ? "true" : "false";
    }

    bool hasHardwareTime(const std::string&) const override { return d_timed; }

    /// The last pulse a second, so that UHD sees it tick.
    long long getHardwareTime(const std::string&) const override
    {
        const auto now = steady::now().time_since_epoch();
        return std::chrono::duration_cast<std::chrono::seconds>(now).count() * 1'000'000'000;
    }

    /// Noted only: stamps count from a fixed epoch, so that tests know them.
    void setHardwareTime(long long time, const std::string& when) override
    {
        note(when == "PPS" ? "time_at_pulse" : "time", time);
    }

private:
    static constexpr long long packet = 2000;
    static constexpr long long epoch_ns = 1'800'000'000'000'000'000;

    static double seconds_since(steady::time_point then)
    {
        return std::chrono::duration<double>(steady::now() - then).count();
    }

    const std::vector<std::int16_t>& tuned_scene()
    {
        const long long frequency = std::llround(d_frequency);
        if (frequency == d_played)
            d_retuned_at = d_next;
        if (frequency != d_played && (d_played < 0 || d_next >= d_retuned_at + d_late)) {
            d_played = frequency;
            d_retuned_at = d_next;
            d_tuned = scene_in(d_path + '.' + std::to_string(frequency));
        }
        return d_tuned.empty() ? d_scene : d_tuned;
    }

    template <class Value>
    void note(const char* name, const Value& value) const
    {
        std::ofstream(d_settings, std::ios::app) << name << ' ' << value << '\n';
    }

    std::string d_path, d_settings;
    bool d_timed, d_busy;
    int d_ticks_a_sample;
    std::vector<std::int16_t> d_scene, d_tuned;
    long long d_late = 0, d_played = -1, d_retuned_at = 0;
    std::map<long long, long long> d_overflows, d_losses;
    long long d_queue = std::numeric_limits<long long>::max() / 2;
    long long d_silent_from = std::numeric_limits<long long>::max();
    long long d_next = 0;
    bool d_floats = false;
    std::atomic<bool> d_active{false};
    std::atomic<double> d_rate{1e6}, d_frequency{1e8};
    std::string d_clock_source = "internal";
    double d_lock_seconds = 0;
    steady::time_point d_began, d_clock_set;
};

SoapySDR::KwargsList find(const SoapySDR::Kwargs& arguments)
{
    return arguments.count("scene") != 0 ? SoapySDR::KwargsList{arguments} : SoapySDR::KwargsList{};
}

SoapySDR::Device* make(const SoapySDR::Kwargs& arguments) { return new test_radio(arguments); }

const SoapySDR::Registry registration("gpudsp_test", find, make, SOAPY_SDR_ABI_VERSION);

} // namespace
