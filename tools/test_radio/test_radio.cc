// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR driver for tests, which UHD sees too through uhd-soapysdr. It plays a ci16 file in a
// loop, in real time and with time stamps. Its arguments, beside driver=gpudsp_test:
//   scene=PATH       the file
//   overflows=A:N/.. at sample A of the scene, report an overflow and skip N samples
//   silent_from=A    send nothing from sample A on
//   untimed=1        have no clock, like most cheap radios
//   settings=PATH    append a line for each setting made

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

class test_radio final : public SoapySDR::Device
{
public:
    explicit test_radio(SoapySDR::Kwargs arguments)
        : d_settings(arguments["settings"]), d_timed(arguments.count("untimed") == 0)
    {
        std::ifstream file(arguments["scene"], std::ios::binary | std::ios::ate);
        if (!file || file.tellg() < 4)
            throw std::runtime_error("no scene at " + arguments["scene"]);
        d_scene.resize(file.tellg() / 4 * 2);
        file.seekg(0).read(reinterpret_cast<char*>(d_scene.data()), 2 * d_scene.size());

        std::istringstream overflows(arguments["overflows"]);
        for (long long at = 0, lost = 0; (overflows >> at).ignore() >> lost; overflows.ignore())
            d_overflows[at] = lost;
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
        note("format", format);
        d_floats = format == SOAPY_SDR_CF32;
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }

    int activateStream(SoapySDR::Stream*, int, long long, size_t) override
    {
        d_began = steady::now();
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
        const auto overflow = d_overflows.lower_bound(d_next);
        const long long until = overflow == d_overflows.end() ? d_silent_from : overflow->first;
        if (until == d_next) {
            d_next += overflow->second;
            return SOAPY_SDR_OVERFLOW;
        }
        const auto count = std::min({packet, static_cast<long long>(room), until - d_next});
        std::this_thread::sleep_until(
            d_began + std::chrono::nanoseconds(SoapySDR::ticksToTimeNs(d_next + count, d_rate)));
        for (long long i = 0; i < 2 * count; ++i) {
            const std::int16_t value = d_scene[(2 * d_next + i) % d_scene.size()];
            if (d_floats)
                static_cast<float*>(buffers[0])[i] = static_cast<float>(value) / 32768;
            else
                static_cast<std::int16_t*>(buffers[0])[i] = value;
        }
        flags = SOAPY_SDR_HAS_TIME;
        time = epoch_ns + SoapySDR::ticksToTimeNs(d_next, d_rate);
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

    names listClockSources() const override { return {"internal", "external"}; }
    void setClockSource(const std::string& name) override { note("clock_source", name); }
    names listTimeSources() const override { return {"internal", "external"}; }
    void setTimeSource(const std::string& name) override { note("time_source", name); }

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

    template <class Value>
    void note(const char* name, const Value& value) const
    {
        std::ofstream(d_settings, std::ios::app) << name << ' ' << value << '\n';
    }

    std::string d_settings;
    bool d_timed;
    std::vector<std::int16_t> d_scene;
    std::map<long long, long long> d_overflows;
    long long d_silent_from = std::numeric_limits<long long>::max();
    long long d_next = 0;
    bool d_floats = false;
    std::atomic<bool> d_active{false};
    std::atomic<double> d_rate{1e6}, d_frequency{1e8};
    steady::time_point d_began;
};

SoapySDR::KwargsList find(const SoapySDR::Kwargs& arguments)
{
    return arguments.count("scene") != 0 ? SoapySDR::KwargsList{arguments} : SoapySDR::KwargsList{};
}

SoapySDR::Device* make(const SoapySDR::Kwargs& arguments) { return new test_radio(arguments); }

const SoapySDR::Registry registration("gpudsp_test", find, make, SOAPY_SDR_ABI_VERSION);

} // namespace
