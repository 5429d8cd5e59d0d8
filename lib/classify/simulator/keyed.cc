// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/simulator/modulators.h"

namespace gr::gpudsp::classify {

namespace {

struct keying {
    int tones;
    double index;
    double bt;           ///< Of Gaussian pulses.
    double roll_off = 0; ///< Of Nyquist pulses, in their place.
};

/// Moves each fall, or for a negative `delay` each rise, so many samples later.
void stretch_highs(series& message, double delay)
{
    const auto samples = static_cast<std::size_t>(std::abs(delay));
    for (std::size_t i = 0; i + samples < message.size(); ++i) {
        const auto [low, high] = std::minmax({message[i].real(), message[i + samples].real()});
        message[i] = delay > 0 ? high : low;
    }
}

waveform keyed_frequency(const order& wanted, const keying& how)
{
    random_source& random = wanted.random;
    const bool cheap = wanted.packet && how.tones == 2;
    const double rates = how.index * (how.tones - 1) + 0.8;
    const double period = std::max(random.log_uniform(random.chance(0.15) ? 2 : 4, 10),
                                   rates * random.uniform(1.05, wanted.packet ? 5 : 2));
    const bool preamble = wanted.packet && (how.tones == 2 || random.chance(0.25));
    series symbols = mapped(data(symbols_in(wanted.length, period), how.tones, preamble, random),
                            [&](int tone) { return cfloat(2.0F * tone / (how.tones - 1) - 1); });
    if (cheap && how.index > 4 && random.chance(0.25)) // A wake-up preamble
        for (std::size_t i = 0, end = static_cast<std::size_t>(
                                    std::min(random.uniform(0.7, 1.3), 1.0) * symbols.size());
             i < end; ++i)
            symbols[i] = i % 2 == 0 ? 1 : -1;
    else if (wanted.packet && random.chance(0.2)) // The transmitter is keyed before its data begin.
        std::fill_n(symbols.begin(), random.uniform(0, 0.2) * symbols.size(), random.below(3) - 1);
    series message = how.roll_off == 0    ? rounded(symbols, period, how.bt)
                     : random.chance(0.6) ? root_raised_cosine(symbols, period, how.roll_off)
                                          : raised_cosine(symbols, period, how.roll_off);
    if (how.roll_off > 0 && random.chance(0.4)) { // Sharpened, as C4FM is for an integrator.
        const series plain = message;
        const double boost = random.uniform(0, 0.4);
        add(message, plain, boost);
        add(message, low_passed(plain, 0.25 / period, 1), -boost);
    }
    if (cheap && random.chance(0.3))
        stretch_highs(message, period * random.uniform(-0.14, 0.14));
    series x = frequency_modulated(message, how.index * (how.tones - 1) / (2 * period));
    if (cheap && how.index > 2 && random.chance(0.15)) { // Each tone has its own oscillator.
        const double jump = random.uniform();
        for (std::size_t i = 0; i < x.size(); ++i)
            x[i] = turned_by(message[i].real() > 0 ? how.index * i / (2 * period) + jump
                                                   : -how.index * i / (2 * period));
    }
    if (how.index > 0.6 && random.chance(0.3)) { // The tones differ in strength.
        const auto tilt = static_cast<float>(random.uniform(-0.35, 0.35));
        for (std::size_t i = 0; i < x.size(); ++i)
            x[i] *= 1 + tilt * message[i].real();
    }
    return {x, rates / period, 1 / period};
}

/// Bits as the widths of pulses, or of the gaps between them. `exact` keeps to whole units.
std::vector<int> pulse_coded(std::size_t count, int ticks, bool exact, random_source& random)
{
    const auto units = [&](int least, int choices) {
        return static_cast<int>(ticks * (least + random.below(choices)) *
                                (exact ? 1 : random.uniform(0.8, 1.3)));
    };
    const int style = random.below(3);
    const int brief = units(1, 2), lengthy = brief + units(1, 3), gap = units(1, 4),
              sparse = 1 + random.below(4);
    const int word = random.chance(0.6) ? 12 + random.below(50) : 1000000, pause = units(4, 28);
    std::vector<int> widths, levels;
    while (levels.size() < count) {
        const std::size_t bit = widths.size();
        widths.push_back(static_cast<int>(bit) >= word ? widths[bit - word]
                         : random.chance(0.5)          ? brief
                                                       : lengthy);
        levels.insert(levels.end(), style == 2 ? ticks : widths[bit], 1);
        levels.insert(levels.end(),
                      style == 0   ? gap
                      : style == 1 ? brief + lengthy - widths[bit]
                                   : sparse * widths[bit],
                      0);
        if ((bit + 1) % word == 0)
            levels.insert(levels.end(), pause, 0);
    }
    return levels;
}

/// A radar transponder's reply, whose pulses last about a sample and so alias.
waveform short_pulses(const order& wanted)
{
    constexpr int fine = 6;
    random_source& random = wanted.random;
    const double period = random.log_uniform(0.9, 4);
    series halves = {1, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0};
    for (int left = random.one_of({56, 112, 112, 300}); left > 0; --left) {
        const auto bit = static_cast<float>(random.below(2));
        halves.insert(halves.end(), {bit, 1 - bit});
    }
    const series smooth = rounded(halves, fine * period, random.log_uniform(0.4, 1.5));
    series x;
    for (std::size_t i = random.below(fine); i < smooth.size(); i += fine)
        x.push_back(smooth[i]);
    return {x, std::min(1.5 / period, 0.9), period > 2 ? 1 / period : 0};
}

/// A cheap oscillator starts each pulse off its frequency, or is pulled while it is on.
void pull(series& x, double period, random_source& random)
{
    const double settling = period * random.log_uniform(0.1, 1.5);
    const double reach =
        std::min(random.log_uniform(0.5, 22) / period, 0.15) * (random.chance(0.5) ? 1 : -1);
    const bool restarts = random.chance(0.5);
    double offset = reach, cycles = 0;
    for (cfloat& value : x) {
        const bool on = value.real() > 0.1;
        offset = on ? offset * (1 - 1 / std::max(settling, 1.0)) : reach;
        cycles = on ? cycles + offset : restarts ? random.uniform() : cycles;
        if (on)
            value = times(value, turned_by(cycles));
    }
}

} // namespace

waveform fsk(const order& wanted, int tones)
{
    random_source& random = wanted.random;
    keying how{tones,
               random.log_uniform(tones == 2 ? 0.6 : 0.22, wanted.packet && tones == 2 ? 14 : 2.2),
               random.chance(0.55) ? 8 : random.log_uniform(0.3, 1.5)};
    if (tones == 4 && random.chance(0.55)) // Land-mobile radio
        how = {4, random.chance(0.4) ? random.uniform(0.24, 0.28) : random.log_uniform(0.2, 0.42),
               0, random.uniform(0.15, 0.4)};
    else if (wanted.packet && tones == 2 && random.chance(0.24))
        how.index = random.log_uniform(10, 50);
    else if (random.chance(tones > 4 ? 0.55 : 0.4))
        how.index = random.one_of({0.5, 0.5, 0.5, 1.0, 1.0, 1.0, 1.0, 1.0, 1.5, 2.0});
    else if (random.chance(0.25))
        how = {tones, random.uniform(0.14, 0.42), random.log_uniform(0.22, 1)};
    if (tones == 2 && how.index == 0.5)
        how.bt = 8;
    else if (tones == 2 && random.chance(0.08))
        how.roll_off = random.uniform(0.3, 1);
    if (tones > 4)
        how.bt = std::max(how.bt, 0.35);
    waveform made = keyed_frequency(wanted, how);
    made.margin = (tones == 2 || tones == 4 ? 0 : tones == 8 ? 7 : 9) + (how.index < 0.3 ? 4 : 0);
    return made;
}

waveform gmsk(const order& wanted)
{
    random_source& random = wanted.random;
    return keyed_frequency(wanted, {2, random.chance(0.8) ? 0.5 : random.uniform(0.48, 0.52),
                                    random.uniform(0.22, 0.55)});
}

waveform ook(const order& wanted)
{
    random_source& random = wanted.random;
    if (wanted.packet && random.chance(0.16))
        return short_pulses(wanted);
    const double period = wanted.packet ? random.log_uniform(8, 200) : random.log_uniform(4, 16);
    const std::size_t count = symbols_in(wanted.length, period);
    const auto off = static_cast<float>(random.chance(0.2) ? random.uniform(0, 0.2) : 0);
    const auto keyed = [&](int level) { return cfloat(level > 0 ? 1 : off); };
    const double bt = random.log_uniform(0.5, 10);
    waveform made{{}, 2.5 / period, 1 / period};
    if (wanted.packet && random.chance(0.42)) {
        const bool exact = period < 20 || random.chance(0.65);
        const int ticks = exact ? 1 : 10;
        made.samples = rounded(mapped(pulse_coded(count * ticks, ticks, exact, random), keyed),
                               period / ticks, bt / ticks);
        made.symbol_rate = exact ? made.symbol_rate : 0;
    } else {
        const std::vector<int> bits = data(count, 2, wanted.packet, random);

        if (!wanted.packet && random.chance(0.45))
            return {root_raised_cosine(mapped(bits, keyed), period, random.uniform(0.2, 0.7)),
                    1.4 / period, 1 / period};
        made.samples = rounded(mapped(bits, keyed), period, bt);
    }
    if (wanted.packet && random.chance(0.55))
        stretch_highs(made.samples, period * random.uniform(-0.38, 0.3));
    if (wanted.packet && off == 0 && random.chance(0.55))
        pull(made.samples, period, random);
    if (wanted.packet && random.chance(0.25)) { // The hand that holds it moves.
        const series wander =
            mapped(slow_noise(made.samples.size(), period * random.log_uniform(2, 60), random),
                   [](float value) { return cfloat(value); });
        const series turns =
            frequency_modulated(wander, std::min(random.log_uniform(0.1, 3) / period, 0.03));
        std::transform(turns.begin(), turns.end(), made.samples.begin(), made.samples.begin(),
                       times);
    }
    return made;
}

} // namespace gr::gpudsp::classify
