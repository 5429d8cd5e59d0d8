// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/simulator.h"

namespace gr::gpudsp::classify {

namespace {

/// Echoes within about a reciprocal bandwidth.
void add_echoes(series& x, double width, random_source& random)
{
    const series direct = x;
    const double strength = random.log_uniform(0.04, 0.35);
    for (int left = 1 + random.below(3); left > 0; --left) {
        const auto delay =
            static_cast<std::size_t>(1 + random.uniform() * random.uniform(0, 1.6) / width);
        const cfloat gain = random.noise() * static_cast<float>(strength);
        for (std::size_t i = delay; i < x.size(); ++i)
            x[i] += times(direct[i - delay], gain);
    }
}

/// Doppler drift, phase noise and slow fading, which change little over 16 samples.
void add_wander(series& x, double width, bool packet, random_source& random)
{
    constexpr std::size_t run = 16;
    const double drift =
        random.chance(0.3) ? width * random.log_uniform(1e-4, packet ? 3e-2 : 8e-3) : 0;
    const double jitter =
        random.chance(0.3) ? std::sqrt(width * run) * random.log_uniform(3e-3, 6e-2) : 0;
    const double fading = random.chance(0.2) ? random.uniform(0, 0.25) : 0;
    const double fades = random.uniform(1, 12);
    double phase = random.uniform(0, 2 * pi);
    for (std::size_t first = 0; first < x.size(); first += run) {
        const double progress = 1.0 * first / x.size();
        phase += 2 * pi * run * drift * (progress - 0.5) + jitter * random.noise().real();
        const cfloat gain(std::polar(1 + fading * std::sin(fades * progress), phase));
        for (std::size_t i = first; i < std::min(first + run, x.size()); ++i)
            x[i] = times(x[i], gain);
    }
}

/// An 8-bit converter with its range at `full_scale`.
void quantise(series& x, float full_scale)
{
    const auto convert = [&](float value) {
        const float code = std::clamp(value * 128 / full_scale, -128.0F, 127.0F);
        return static_cast<float>(static_cast<int>(code + 128.5F) - 128) / 128;
    };
    for (cfloat& value : x)
        value = {convert(value.real()), convert(value.imag())};
}

/// A receiver's own filter, spur, offset and converter.
void receive(scene& made, double noise, bool packet, random_source& random)
{
    series& x = made.samples;
    if (random.chance(0.15)) {
        shift(x, -made.place.centre());
        x = low_passed(x, made.place.width() * random.log_uniform(0.5, 2.5), 2 << random.below(3));
        shift(x, made.place.centre());
    }
    if (random.chance(0.1)) {
        const series spur = tone(x.size(), random.uniform(-0.5, 0.5), random);
        add(x, spur, std::sqrt(std::min(noise, 1.0)) * random.log_uniform(0.02, 0.12));
    }
    const cfloat offset =
        random.noise() * static_cast<float>(random.chance(0.5) ? random.log_uniform(0.02, 0.5) : 0);
    for (cfloat& value : x)
        value += offset;
    const double headroom =
        packet && random.chance(0.4) ? random.uniform(0.5, 1.2) : random.log_uniform(2.5, 20);
    if (random.chance(0.6))
        quantise(x, static_cast<float>(headroom * std::sqrt(1 + noise)));
}

} // namespace

scene simulate(const std::string& label, random_source& random)
{
    const bool cheap = label == "ook" || label == "2fsk";
    const bool packet = random.chance(cheap ? 0.5 : 0.22);
    const double length = packet               ? random.log_uniform(cheap ? 50 : 120, 900)
                          : random.chance(0.6) ? random.uniform(3600, 4400)
                                               : random.log_uniform(600, 6000);
    waveform sent = modulate(label, length, packet, random);
    if (random.chance(0.45))
        add_echoes(sent.samples, std::max(sent.width, 0.05), random);
    add_wander(sent.samples, label == "cw" ? sent.width / 10 : sent.width, packet, random);
    scale_to_unit_power(sent.samples);
    const double centre = random.uniform(-0.45, 0.45) *
                          (label == "noise" ? 1.1 : std::max(1 - 1.2 * sent.width, 0.05));
    shift(sent.samples, centre);

    // Es/N0, or the ratio within the band. Few symbols need more of it to show anything.
    const double least = std::max(-1.5, 9 * std::log10(3000 / length) - 1.5);
    double snr =
        least + (random.chance(packet ? 0.3 : 0.7) ? random.uniform(0, 13) : random.uniform(8, 35));
    if ((label == "cw" || label == "noise") && random.chance(0.45))
        snr = least - random.uniform(0, label == "cw" ? 17 : 4);
    else if (random.chance(0.06))
        snr = random.uniform(35, 80);
    const double noise =
        std::pow(10, -snr / 10) / (sent.symbol_rate > 0 ? sent.symbol_rate : sent.width);

    const std::size_t count = sent.samples.size();
    const bool alone = random.chance(packet ? 0.15 : 0.95) && count > 1024;
    const auto pause = [&] {
        return alone ? 0 : static_cast<std::size_t>(random.uniform(1500, 4000) + 0.3 * count);
    };
    const std::size_t before = pause();
    scene made{random.noise(before + count + pause()),
               {before, before + count},
               {centre - sent.width / 2, centre + sent.width / 2},
               sent.symbol_rate};
    for (cfloat& value : made.samples)
        value *= static_cast<float>(std::sqrt(noise));
    for (std::size_t i = 0; i < count; ++i)
        made.samples[before + i] += sent.samples[i];
    receive(made, noise, packet, random);
    return made;
}

} // namespace gr::gpudsp::classify
