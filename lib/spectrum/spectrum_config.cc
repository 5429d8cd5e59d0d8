// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/spectrum.h>

#include "core/arguments.h"
#include "spectrum/kurtosis_limits.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {
const argument_check check("spectrum_averager");
}

spectrum_scaling parse_spectrum_scaling(const std::string& name)
{
    return static_cast<spectrum_scaling>(
        check.choice("scaling", name, {"power", "density", "rms", "amplitude"}));
}

spectrum_averaging parse_spectrum_averaging(const std::string& name)
{
    return static_cast<spectrum_averaging>(
        check.choice("averaging", name, {"linear", "exponential", "max_hold", "min_hold"}));
}

std::size_t spectrum_config::bins() const
{
    return is_complex(format) ? fft_size : fft_size / 2 + (nyquist_bin ? 1 : 0);
}

std::size_t spectrum_config::hop() const
{
    return fft_size - static_cast<std::int64_t>(overlap * static_cast<double>(fft_size));
}

void spectrum_config::validate() const
{
    check.within("fft_size", fft_size, 16, 1 << 24);
    check.within("averages", averages, 1, most_averages);
    check.that(overlap >= 0 && overlap < 1 && hop() > 0, "overlap", overlap,
               "at least 0 and below 1");
    check.positive("sample_rate", sample_rate);
    check.within("taps_per_channel", taps_per_channel, 1,
                 std::min<std::int64_t>(32, (1 << 26) / fft_size));
    check.within("calibration", calibration, -200, 200);
    check.within("inputs", inputs, 1, 2);
    check.that(inputs == 1 || averaging < spectrum_averaging::max_hold, "averaging", "a hold",
               "linear or exponential with two inputs");
    check.that(inputs == 1 || (!kurtosis && excision == 0), "inputs", inputs,
               "1 with kurtosis or excision");
    check.within("integration", integration, 0, 1e7);
    check.within("excision_frames", excision_frames, least_averages_to_excise, 1 << 20);
    // A rate of 1 stands for none given.
    const std::int64_t fewest = excision != 0 ? least_averages_to_excise : kurtosis ? 2 : 1;
    const double shortest = static_cast<double>(fewest * hop()) / sample_rate;
    check.that(
        integration == 0 || sample_rate == 1 || integration >= shortest * (1 - 1e-9), "integration",
        integration,
        text("at least ", shortest, " s, which is ", fewest, " frame", fewest > 1 ? "s" : ""));
    check.that(!kurtosis || averages >= 2 || integration != 0, "averages", averages,
               "2 or more with kurtosis");
    if (excision == 0)
        return;
    check.that(excision >= 1e-9 && excision <= 0.5, "excision", excision, "0, or from 1e-9 to 0.5");
    check.that(averages >= least_averages_to_excise || integration != 0, "averages", averages,
               text(least_averages_to_excise, " or more with excision"));
    check.that(overlap == 0, "overlap", overlap, "0 with excision, which needs independent frames");
}

} // namespace gr::gpudsp
