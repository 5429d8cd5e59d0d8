// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/transmitters.h"

namespace gr::gpudsp {

namespace {

/// By how much these may change from one packet to the next.
constexpr double deviation_walk = 3e-4, rate_walk = 3e-7;

/// A value that is this many standard errors off has jumped.
constexpr double jump = 5;

} // namespace

void transmitters::estimate::update(double measured, double sigma, double walk)
{
    const double total = variance + sigma * sigma;
    const double gain = std::pow(measured - value, 2) > jump * jump * total ? 1 : variance / total;
    value += gain * (measured - value);
    variance = gain * sigma * sigma + walk * walk;
}

void transmitters::hear(const code_peak& peak)
{
    const coherent_fit& fit = peak.fit;
    if (!fit.valid)
        return;
    const transmitter unknown{1, 0, {0, 1}, {0, 1}};
    transmitter& tag = d_known.emplace(peak.code, unknown).first->second;
    tag.polarity = peak.polarity;
    tag.frequency = peak.carrier + fit.frequency;
    // A coherent look's fit began with these estimates, and holds them already.
    if (peak.significance == 0)
        tag.deviation.variance = tag.rate.variance = 1;
    tag.deviation.update(fit.deviation_error, fit.deviation_sigma, deviation_walk);
    tag.rate.update(fit.rate_error, fit.rate_sigma, rate_walk);
}

transmitter_prior transmitters::prior(std::uint32_t code, double carrier) const
{
    const transmitter& tag = d_known.at(code);
    const auto narrow = [](double value) { return static_cast<float>(value); };
    return {narrow(tag.frequency - carrier), narrow(tag.deviation.value),
            narrow(std::sqrt(tag.deviation.variance)), narrow(tag.rate.value),
            narrow(std::sqrt(tag.rate.variance))};
}

} // namespace gr::gpudsp
