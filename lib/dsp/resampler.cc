// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/resampler.h"

#include "dsp/interpolation.h"

#include <algorithm>

namespace gr::gpudsp {

impulse_response low_pass(double cutoff)
{
    const double reach = 4.5 / cutoff;
    return {reach, [=](double t) { return windowed_sinc(t, cutoff, reach); }};
}

impulse_response boxcar(double length)
{
    const double reach = (length + 1) / 2;
    return {reach, [=](double t) { return std::min(reach - std::abs(t), 1.0) / length; }};
}

resampler::resampler(device& on, const impulse_response& filter, double ratio, double frequency,
                     double first)
    : d_device(on)
{
    // Phases this fine place an output to a 500th of the spacing of either stream.
    const int phases = static_cast<int>(std::ceil(256 / std::max(ratio, 1.0)));
    const int half = static_cast<int>(std::ceil(filter.reach));
    std::vector<kernel_complex> taps;
    for (int phase = 0; phase <= phases; ++phase)
        for (int place = 1 - half; place <= half; ++place) {
            const double t = place - static_cast<double>(phase) / phases;
            const double tap = std::abs(t) < filter.reach ? filter.at(t) : 0;
            const cfloat turned(tap * std::polar(1.0, -2 * pi * frequency * place));
            taps.push_back({turned.real(), turned.imag()});
        }
    d_taps = on.upload(taps);
    d_pass = {{}, first, ratio, frequency, d_taps.data(), phases, 2 * half, 0, nullptr};
}

interval resampler::inputs_for(const interval& outputs) const
{
    return {d_pass.first_input(outputs.begin),
            d_pass.first_input(outputs.end - 1) + d_pass.tap_count};
}

std::int64_t resampler::outputs_within(std::int64_t end) const
{
    const double last = static_cast<double>(end) - d_pass.tap_count / 2.0 - 1;
    return std::max<std::int64_t>(std::llround(std::floor((last - d_pass.first) / d_pass.ratio)),
                                  0);
}

void resampler::run(stream_view input, const interval& outputs, cfloat* out, std::int64_t origin)
{
    input.held = {input.held.begin - origin, input.held.end - origin};
    d_pass.input = input;
    d_pass.first_output = outputs.begin;
    d_pass.output = reinterpret_cast<kernel_complex*>(out);
    if (outputs.size() > 0)
        run_pass(d_device, d_pass, 1, static_cast<int>(outputs.size()));
}

} // namespace gr::gpudsp
