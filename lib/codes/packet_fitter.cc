// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/packet_fitter.h"

#include "codes/carriers.h"
#include "core/arguments.h"
#include "core/nvtx_range.h"
#include "dsp/mixer.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

/// The packet that gives d with this polarity, from sample `-lead`. Empty if that is not known.
std::vector<cfloat> replica_of(const fsk_signal& signal, const named_code& code, int polarity,
                               double lead = 0)
{
    if (polarity < 0 && signal.modulation == keying::psk)
        return {};
    if (code.waveform.empty()) {
        std::vector<std::uint8_t> bits = code.bits;
        for (std::uint8_t& bit : bits)
            bit ^= polarity < 0 ? 1 : 0;
        return packet_waveform(signal, bits, lead);
    }
    if (polarity > 0)
        return code.waveform;
    std::vector<cfloat> mirrored;
    if (signal.modulation == keying::fsk)
        for (const cfloat value : code.waveform)
            mirrored.push_back(std::conj(value));
    return mirrored;
}

} // namespace

refinement parse_refinement(const std::string& name, const std::string& owner)
{
    return static_cast<refinement>(
        argument_check(owner).choice("refine", name, {"plain", "coherent"}));
}

std::vector<cfloat> baseband_of(const fsk_signal& signal, const host_samples& samples,
                                const interval& wanted)
{
    std::vector<cfloat> x(wanted.size());
    stream_view{samples.data, signal.format, samples.held}.read(wanted, x.data(), samples.dc);
    for (cfloat& value : x)
        if (!is_finite(value))
            value = 0;
    if (signal.offset != 0)
        rotate(x.data(), x.size(), -signal.offset / signal.sample_rate);
    return x;
}

packet_fitter::packet_fitter(const code_search_config& config, int threads)
    : d_signal(config.signal), d_max_offset(carrier_uncertainty(config)), d_pool(threads),
      d_fitters(d_pool.size())
{
}

void packet_fitter::refit(std::vector<code_peak>& peaks, const std::vector<named_code>& codes,
                          const host_samples& samples)
{
    const nvtx_range profiled("coherent fit");
    d_pool.for_each(peaks.size(), [&](std::size_t index, std::size_t worker) {
        code_peak& peak = peaks[index];
        const named_code& code = codes[peak.code];
        const replica_fit fit = measure(peak, code, samples, d_max_offset, worker);
        // A coherent packet stands out at least as far as it does in d.
        const double energy = fit.amplitude * fit.amplitude *
                              static_cast<double>(packet_length(d_signal, code.bits.size()));
        const bool stands_out = 4 * energy >= fit.noise * peak.significance * peak.significance;
        if (fit.peaked && fit.steady && stands_out)
            peak.fit = summary(fit);
    });
}

replica_fit packet_fitter::measure(const code_peak& peak, const named_code& code,
                                   const host_samples& samples, double max_offset,
                                   std::size_t worker)
{
    const std::vector<cfloat> replica = replica_of(d_signal, code, peak.polarity);
    if (replica.empty())
        return {};
    const auto reach = static_cast<std::int64_t>(d_signal.samples_per_bit() / 2) + 2;
    const interval wanted{peak.lag - reach,
                          peak.lag + static_cast<std::int64_t>(replica.size()) + reach};
    const std::vector<cfloat> x = baseband_of(tuned(d_signal, peak.carrier), samples, wanted);
    const double max_frequency = max_offset / d_signal.sample_rate;
    const replica_fit fit = d_fitters[worker](x, replica, reach, max_frequency);

    // A packet that was sampled without a filter is not a shifted copy of the replica, which costs
    // 0.006 sample. Where that shows, the replica is sampled as the packet was, if it fits better.
    constexpr double finest_unaffected = 0.015;
    if (!fit.peaked || !code.waveform.empty() || fit.sigma > finest_unaffected)
        return fit;
    const double lead = std::ceil(fit.delay) - fit.delay;
    replica_fit again =
        d_fitters[worker](x, replica_of(d_signal, code, peak.polarity, lead), reach, max_frequency);
    again.delay -= lead;
    return again.peaked && again.score > fit.score ? again : fit;
}

coherent_fit packet_fitter::summary(const replica_fit& fit) const
{
    constexpr double highest_snr = 1e10; // Rounding is all the noise there is beyond this.
    return {true,
            fit.delay,
            fit.frequency * d_signal.sample_rate,
            static_cast<float>(fit.sigma),
            static_cast<float>(fit.amplitude),
            static_cast<float>(std::min(fit.amplitude * fit.amplitude / fit.noise, highest_snr))};
}

} // namespace gr::gpudsp
