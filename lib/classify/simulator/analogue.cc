// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/simulator/modulators.h"

#include <array>

namespace gr::gpudsp::classify {

namespace {

series real_part(const series& x)
{
    series real = mapped(x, [](cfloat z) { return cfloat(z.real()); });
    scale_to_unit_power(real);
    return real;
}

/// One syllable as an analytic signal: a gliding pitch through three moving formants, with breath.
/// `hertz` is in cycles a sample.
void add_syllable(cfloat* x, std::size_t count, double hertz, double pitch, double top,
                  random_source& random)
{
    constexpr std::size_t run = 32;
    const double glide = random.uniform(-0.3, 0.3) * random.uniform(),
                 loudness = random.log_uniform(0.3, 1), slope = random.uniform(-1.2, 0.3);
    const auto vowel = [&] {
        return std::array{random.uniform(280, 850), random.uniform(850, 2300),
                          random.uniform(2300, 3100)};
    };
    const auto from = vowel(), to = vowel();
    const double breath = random.chance(0.2) ? 1 : random.log_uniform(0.002, 0.3);
    const double scatter = random.chance(0.5) ? 1 : random.uniform(0, 0.3); // Of the phases
    series harmonics(static_cast<std::size_t>(top / pitch * 1.2));
    for (cfloat& harmonic : harmonics)
        harmonic = turned_by(scatter * random.uniform());
    for (std::size_t first = 0; first < count; first += run) {
        const double progress = (first + 0.5) / count, now = pitch * (1 + glide * (progress - 0.5));
        const double envelope = loudness * std::min(1.0, 2 * std::sin(pi * progress));
        for (std::size_t k = 1; k < harmonics.size(); ++k) {
            const double frequency = now * k;
            double gain = 0.03;
            for (std::size_t i = 0; i < 3; ++i)
                gain +=
                    1 / (1.0 + i) /
                    (1 + std::pow((frequency - from[i] - (to[i] - from[i]) * progress) / 110, 2));
            gain *= frequency > 250 && frequency < top ? envelope * std::pow(frequency / 500, slope)
                                                       : 0;
            const cfloat step =
                turned_by(hertz * (frequency + 100 * breath * random.noise().real()));
            for (std::size_t i = first; i < std::min(first + run, count); ++i)
                x[i] += (harmonics[k] = times(harmonics[k], step)) * static_cast<float>(gain);
        }
    }
}

/// An analytic signal whose highest frequency `top` stands for about 3 kHz.
series speech(std::size_t count, double top, random_source& random)
{
    const double highest = random.uniform(2400, 4000), hertz = top / highest,
                 pitch = random.log_uniform(85, 250);
    const double pauses = random.uniform(0.05, 0.45), melody = random.uniform(0.02, 0.2);
    series x(count);
    for (std::size_t first = 0; first < count;) {
        const auto length = std::min(
            static_cast<std::size_t>(random.log_uniform(0.07, 0.35) / hertz), count - first);
        add_syllable(&x[first], length, hertz, pitch * (1 + melody * random.uniform(-1, 1)),
                     highest, random);
        first +=
            length + static_cast<std::size_t>((random.chance(pauses) ? random.uniform(0.1, 0.6)
                                                                     : random.uniform(0, 0.06)) /
                                              hertz);
    }
    scale_to_unit_power(x);
    if (random.chance(0.5)) { // A compressor
        const auto knee = static_cast<float>(random.log_uniform(0.4, 3));
        x = mapped(x, [&](cfloat z) { return z / (size_of(z) + knee); });
    }
    return x;
}

/// Tones, noise or speech, up to the frequency `top`, with a power of 1.
series audio(std::size_t count, double top, random_source& random)
{
    if (top * count > 200 && random.chance(0.45))
        return real_part(speech(count, top, random));
    series x(count);
    if (random.chance(0.4)) {
        for (int left = 1 + random.below(4), made = 0; made < left; ++made) {
            const series part =
                tone(count, made == 0 ? top : top * random.uniform(0.08, 1), random);
            add(x, part, random.uniform(0.4, 1));
        }
        return real_part(x);
    }
    x = low_passed(random.noise(count), top, random.chance(0.3) ? 2 : 12);
    if (random.chance(0.4))
        add(x, low_passed(x, top * random.uniform(0.03, 0.2), 4), -1);
    if (random.chance(0.25)) {
        const values loudness = slow_noise(count, std::min(40 / top, count / 8.0), random);
        for (std::size_t i = 0; i < count; ++i)
            x[i] *= loudness[i];
    }
    return real_part(x);
}

/// Tones that carry data, as packet radio's and a selective call's do, with a power of 1.
series signalling(std::size_t count, double top, random_source& random)
{
    const int tones = random.chance(0.7) ? 2 : 3 + random.below(8);
    const double lowest = random.uniform(0.4, 0.8), period = random.log_uniform(1.5, 12) / top;
    series pitch(static_cast<std::size_t>(count / period) + 2);
    for (cfloat& value : pitch)
        value = static_cast<float>(lowest + (1 - lowest) * random.below(tones) / (tones - 1));
    series held(count);
    for (std::size_t i = 0; i < count; ++i)
        held[i] = pitch[static_cast<std::size_t>(i / period)];
    return real_part(frequency_modulated(held, top));
}

/// A broadcast's multiplex: music, the pilot at 19 kHz, the difference on 38 and RDS on 57.
series multiplex(std::size_t count, double kilohertz, random_source& random)
{
    const auto music = [&] {
        return real_part(low_passed(random.noise(count), kilohertz * random.log_uniform(0.08, 5),
                                    1 + random.below(2)));
    };
    series x = music();
    const series difference = music(),
                 data = real_part(low_passed(random.noise(count), 2 * kilohertz, 4));
    const double level = random.log_uniform(0.04, 0.5), apart = random.uniform(0, 0.6),
                 pilot = random.chance(0.85) ? 0.09 : 0;
    for (std::size_t i = 0; i < count; ++i) {
        const cfloat first = turned_by(std::fmod(19 * kilohertz * i, 1)),
                     second = times(first, first);
        x[i] = level * (x[i].real() + apart * difference[i].real() * second.imag()) +
               pilot * (first.imag() + 0.3 * data[i].real() * times(first, second).imag());
    }
    return x;
}

/// Lines of `period` samples, each with a sync pulse, and much like the one before.
series video(std::size_t count, std::size_t period, double top, random_source& random)
{
    values picture = slow_noise(period, period * random.log_uniform(0.03, 0.4), random);
    const series detail =
        real_part(low_passed(random.noise(count), top * random.log_uniform(0.1, 1), 1));
    const series colour = tone(count, top * random.uniform(0.7, 1), random),
                 sound = tone(count, top * random.uniform(1.2, 1.6), random);
    const double grain = random.log_uniform(0.02, 0.2), saturation = random.uniform(0, 0.25),
                 loud = random.chance(0.5) ? random.uniform(0, 0.15) : 0;
    const double contrast = random.uniform(0.1, 0.35), change = random.log_uniform(0.05, 0.5);
    series x(count);
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t place = i % period;
        if (place == 0) {
            const values other = slow_noise(period, period * 0.1, random);
            for (std::size_t k = 0; k < period; ++k)
                picture[k] = static_cast<float>(picture[k] * std::sqrt(1 - change * change) +
                                                change * other[k]);
        }
        const double shown =
            std::clamp(0.2 + contrast * picture[place] + grain * detail[i].real(), -0.4, 1.0) +
            saturation * colour[i].real();
        x[i] = (place < 0.074 * period  ? -1
                : place < 0.15 * period ? -0.45
                                        : shown) +
               loud * sound[i].real();
    }
    return low_passed(x, 1.6 * top, 2);
}

struct room {
    double width;
    std::size_t count;
};

room room_for(const order& wanted, double narrowest, double widest, double shortest = 0)
{
    const double width = wanted.random.log_uniform(narrowest, widest);
    return {width, static_cast<std::size_t>(
                       symbols_in(std::max(wanted.length, shortest), 1 / width) / width)};
}

/// A message that leaves most of the power in its carrier, so that it needs more to show.
waveform quiet_talk(const order& wanted)
{
    const auto [width, count] = room_for(wanted, 0.05, 0.4, 2500);
    return {real_part(speech(count, width / 2, wanted.random)), width, 0, 9};
}

} // namespace

/// Clean, or unsteady as a spur is, or on a hump of noise that is not its own.
waveform carrier(const order& wanted)
{
    random_source& random = wanted.random;
    const auto [width, count] = room_for(wanted, 0.05, 0.4);
    series x(count, 1.0F);
    if (random.chance(0.3))
        x = frequency_modulated(audio(count, random.uniform(0.5, 3) / count, random),
                                random.log_uniform(0.3, 4) / count);
    if (random.chance(0.3)) { // Phase noise, which gives it a line width
        const series walk =
            frequency_modulated(real_part(random.noise(count)),
                                std::sqrt(random.log_uniform(0.05, 30) / count / (2 * pi)));
        std::transform(walk.begin(), walk.end(), x.begin(), x.begin(), times);
    }
    if (random.chance(0.25))
        add(x, low_passed(random.noise(count), width / 2, 2),
            random.log_uniform(0.1, 0.6) / std::sqrt(width));
    return {x, width * random.log_uniform(0.1, 1)};
}

waveform am(const order& wanted)
{
    if (wanted.random.chance(0.2)) {
        const waveform spoken = quiet_talk(wanted);
        const auto depth = static_cast<float>(wanted.random.log_uniform(0.06, 0.25));
        return {mapped(spoken.samples, [&](cfloat value) { return 1.0F + depth * value; }),
                spoken.width, 0, spoken.margin};
    }
    const auto depth =
        static_cast<float>(wanted.random.uniform(0.12, wanted.random.chance(0.2) ? 1.1 : 0.65));
    const auto [width, count] = room_for(wanted, 0.05, 0.4);
    const auto carried = [&](cfloat value) { return 1.0F + depth * value; };
    return {mapped(audio(count, width / 2, wanted.random), carried), width};
}

waveform fm(const order& wanted)
{
    random_source& random = wanted.random;
    if (random.chance(0.25)) {
        const auto [width, count] = room_for(wanted, 0.06, 0.6, 600);
        return {frequency_modulated(multiplex(count, width / 180, random), 75 * width / 180),
                width / 2, 0, -2};
    }
    if (random.chance(0.18)) {
        const auto [width, count] = room_for(wanted, 0.25, 0.9, 3000);
        const auto period = static_cast<std::size_t>(random.log_uniform(200, 900) / width);
        return {frequency_modulated(video(count, period, width * random.uniform(0.25, 0.6), random),
                                    width * random.uniform(0.2, 0.5)),
                width};
    }
    if (random.chance(0.25)) {
        waveform spoken = quiet_talk(wanted);
        spoken.samples =
            frequency_modulated(spoken.samples, spoken.width * random.log_uniform(0.012, 0.12));
        return spoken;
    }
    const auto [width, count] = room_for(wanted, 0.05, 0.4);
    const double index = random.chance(0.2) ? random.log_uniform(0.12, 0.5)
                                            : random.log_uniform(0.3, 6),
                 top = width / (2 + 3 * index);
    series message = (random.chance(0.2) ? signalling : audio)(count, top, random);
    if (random.chance(0.25)) // A squelch tone
        add(message, tone(count, top * random.uniform(0.02, 0.08), random),
            random.uniform(0.2, 0.5));
    return {frequency_modulated(message, index * top), width};
}

waveform ssb(const order& wanted)
{
    const auto [width, count] =
        room_for(wanted, 0.08, 0.4, wanted.random.chance(0.3) ? 10000 : 700);
    series x = speech(count, width, wanted.random);
    shift(x, -width / 2);
    if (wanted.random.chance(0.5))
        x = mapped(x, [](cfloat z) { return std::conj(z); });
    return {x, width, 0, 3};
}

waveform other_analogue(const order& wanted)
{
    random_source& random = wanted.random;
    const auto [width, count] = room_for(wanted, 0.05, 0.4, 600);
    if (random.chance(0.5)) // Two side bands and no carrier
        return {real_part(random.chance(0.5) ? speech(count, width / 2, random)
                                             : low_passed(random.noise(count), width / 2, 8)),
                width, 0, 6};
    series x = low_passed(random.noise(count), width / 2, 4); // Pulses of noise
    const double period = std::min(random.log_uniform(20, 400) / width, count / 5.0),
                 duty = random.uniform(0.1, 0.6);
    for (std::size_t i = 0; i < count; ++i)
        x[i] *= std::fmod(i, period) < duty * period ? 1.0F : 0.0F;
    return {x, width, 0, 6};
}

waveform clutter(const order& wanted)
{
    random_source& random = wanted.random;
    const auto [width, count] = room_for(wanted, 0.03, 0.95);
    series x = random.noise(count);
    for (int left = random.chance(0.25) ? random.below(30) : 0; left > 0; --left)
        x[random.below(static_cast<int>(count))] *=
            static_cast<float>(random.uniform(2, 5) / std::sqrt(width));
    for (int left = random.chance(0.45) ? 1 + random.below(8) : 0; left > 0; --left)
        add(x, tone(count, width * random.uniform(-0.5, 0.5), random),
            std::sqrt(width) * random.log_uniform(0.03, 0.22));
    return {low_passed(x, width / 2, random.chance(0.3) ? 1 : 1 << random.below(5)), width};
}

} // namespace gr::gpudsp::classify
