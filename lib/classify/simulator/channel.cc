// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/simulator/channel.h"

namespace gr::gpudsp::classify {

namespace {

/// Echoes within about a reciprocal bandwidth.
void add_echoes(series& x, double width, random_source& random)
{
    const series direct = x;
    const double strength = random.log_uniform(0.04, 0.42);
    for (int left = 1 + random.below(3); left > 0; --left) {
        const auto delay =
            static_cast<std::size_t>(1 + random.uniform() * random.uniform(0, 1.6) / width);
        const cfloat gain = random.noise() * static_cast<float>(strength);
        for (std::size_t i = delay; i < x.size(); ++i)
            x[i] += times(direct[i - delay], gain);
    }
}

/// Doppler drift, phase noise and fading, which change little over 16 samples.
void add_wander(series& x, double width, bool packet, random_source& random)
{
    constexpr std::size_t run = 16;
    const double drift = random.chance(0.35)
                             ? width * random.log_uniform(1e-4, random.chance(0.3) ? 0.4
                                                                : packet           ? 3e-2
                                                                                   : 8e-3)
                             : 0;
    const double jitter =
        random.chance(0.3) ? std::sqrt(width * run) * random.log_uniform(3e-3, 6e-2) : 0;
    const double fading = random.chance(0.3) ? random.log_uniform(0.03, 0.55) : 0;
    const std::size_t runs = x.size() / run + 1;
    const values fades = slow_noise(runs, runs / random.log_uniform(1, 20), random);
    const values bend = slow_noise(runs, runs / random.log_uniform(0.5, 4), random);
    double phase = random.uniform();
    for (std::size_t k = 0; k < runs; ++k) {
        const double frequency = drift * (1.0 * k / runs - 0.5 + 0.1 * bend[k]);
        phase += jitter * random.noise().real() / (2 * pi);
        cfloat gain = turned_by(phase) * static_cast<float>(std::exp(fading * fades[k]));
        const cfloat step = turned_by(frequency);
        for (std::size_t i = k * run; i < std::min((k + 1) * run, x.size());
             ++i, gain = times(gain, step))
            x[i] = times(x[i], gain);
        phase = std::fmod(phase + run * frequency, 1);
    }
}

/// Time slots, each of which has a phase of its own.
void divide_into_slots(waveform& sent, random_source& random)
{
    const double slot = random.log_uniform(120, 600) / sent.symbol_rate;
    const double frame = slot * random.one_of({1.04, 1.1, 2.0, 2.2, 2.2, 4.0});
    const double ramp = random.uniform(1, 5) / sent.symbol_rate;
    cfloat gain;
    for (std::size_t i = 0; i < sent.samples.size(); ++i) {
        const double time = std::fmod(i, frame);
        if (time < 1)
            gain = turned_by(random.uniform()) * static_cast<float>(random.uniform(0.8, 1.2));
        sent.samples[i] =
            times(sent.samples[i], gain) *
            static_cast<float>(std::clamp(std::min(time, slot - time) / ramp, 0.0, 1.0));
    }
}

/// An amplifier near its limit.
void compress(series& x, random_source& random)
{
    const auto limit = static_cast<float>(random.log_uniform(3, 20));
    for (cfloat& value : x)
        value /= std::sqrt(1 + power_of(value) / limit);
}

/// Clicks, bursts or a hump of noise, and a spur in the band. The signal has a power of 1.
void disturb(scene& made, double noise, random_source& random)
{
    series& x = made.samples;
    const double usual = std::max(noise, 0.01 / made.place.width());
    const bool clicks = random.chance(0.5);
    for (int left = random.chance(0.12) ? 1 + random.below(clicks ? 25 : 3) : 0; left > 0; --left) {
        const auto length =
            static_cast<std::size_t>(clicks ? 2 : x.size() * random.log_uniform(0.003, 0.1));
        const auto first = static_cast<std::size_t>(random.uniform() * (x.size() - length));
        const auto level =
            static_cast<float>(std::sqrt(usual) * random.log_uniform(1, 3) * (clicks ? 8 : 1));
        for (std::size_t i = first; i < first + length; ++i)
            x[i] += random.noise() * level;
    }
    if (random.chance(0.12)) { // The floor has a hump there.
        series hump =
            low_passed(random.noise(x.size()), made.place.width() * random.log_uniform(0.6, 3),
                       2 << random.below(3));
        shift(hump, made.place.centre() + made.place.width() * random.uniform(-0.4, 0.4));
        add(x, hump, std::sqrt(noise * random.log_uniform(0.3, 1.5)));
    }
    if (random.chance(0.08))
        add(x, tone(x.size(), random.uniform(made.place.low, made.place.high), random),
            random.log_uniform(0.02, 0.15));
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

/// A receiver's own filter, image, spur, offset and converter.
void receive(scene& made, double noise, bool packet, random_source& random)
{
    series& x = made.samples;
    if (random.chance(0.22)) {
        const double centre =
            made.place.centre() + made.place.width() * random.uniform(-0.15, 0.15);
        shift(x, -centre);
        x = low_passed(x, made.place.width() * random.log_uniform(0.5, 2.5), 2 << random.below(3));
        shift(x, centre);
    }
    if (random.chance(0.1)) {
        const series spur = tone(x.size(), random.uniform(-0.5, 0.5), random);
        add(x, spur, std::sqrt(std::min(noise, 1.0)) * random.log_uniform(0.02, 0.12));
    }
    const cfloat offset =
        random.noise() * static_cast<float>(random.chance(0.5) ? random.log_uniform(0.02, 0.5) : 0);
    const cfloat image =
        random.noise() *
        static_cast<float>(random.chance(0.3) ? random.log_uniform(0.005, 0.04) : 0);
    for (cfloat& value : x)
        value += offset + times_conjugate(image, value);
    const double headroom =
        packet && random.chance(0.35) ? random.log_uniform(0.3, 1.3) : random.log_uniform(2.5, 20);
    if (random.chance(0.6))
        quantise(x, static_cast<float>(headroom * std::sqrt(1 + noise)));
    if (made.real)
        x = mapped(x, [](cfloat z) { return cfloat(z.real()); });
}

} // namespace

scene received(waveform sent, double snr, bool steady, const order& wanted)
{
    random_source& random = wanted.random;
    const bool packet = wanted.packet;
    scale_to_unit_power(sent.samples);
    if (random.chance(0.12))
        compress(sent.samples, random);
    if (!packet && sent.symbol_rate > 0 && random.chance(0.12))
        divide_into_slots(sent, random);
    if (random.chance(0.45))
        add_echoes(sent.samples, std::max(sent.width, 0.05), random);
    add_wander(sent.samples, steady ? sent.width / 100 : sent.width, packet, random);
    scale_to_unit_power(sent.samples);

    const bool real = sent.width < 0.4 && random.chance(0.1);
    const double room = std::max((real ? 0.5 : 1) - 1.2 * sent.width, real ? 0.0 : 0.05);
    const double centre =
        (real ? 0.25 : 0) + random.uniform(-0.48, 0.48) * room *
                                (!real && !steady && random.chance(0.2) ? sent.width / 4 : 1);
    shift(sent.samples, centre);
    const double noise = std::pow(10, -snr / 10) /
                         (sent.symbol_rate > 0 ? sent.symbol_rate : sent.width) / (real ? 2 : 1);

    const std::size_t count = sent.samples.size();
    const bool alone = random.chance(packet ? 0.15 : 0.85) && count > 1024;
    const auto pause = [&] {
        return alone || (!packet && random.chance(0.3))
                   ? 0
                   : static_cast<std::size_t>(random.uniform(1500, 4000) +
                                              random.uniform(0, 0.4) * count);
    };
    const std::size_t before = pause();
    scene made{0,
               random.noise(before + count + pause()),
               {before, before + count},
               {centre - sent.width / 2, centre + sent.width / 2},
               sent.symbol_rate,
               real};
    for (cfloat& value : made.samples)
        value *= static_cast<float>(std::sqrt(noise));
    for (std::size_t i = 0; i < count; ++i)
        made.samples[before + i] += sent.samples[i];
    disturb(made, noise, random);
    receive(made, noise, packet, random);
    return made;
}

} // namespace gr::gpudsp::classify
