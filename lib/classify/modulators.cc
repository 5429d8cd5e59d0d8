// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/modulators.h"

namespace gr::gpudsp::classify {

namespace {

constexpr double most_samples = 50000;

/// Adds up symbols, each shaped by `pulse(t)`, which is 0 beyond `reach` symbols.
template <class Pulse>
series shaped(const series& symbols, double period, double reach, Pulse&& pulse)
{
    constexpr int phases = 32;
    const auto taps = static_cast<std::size_t>(2 * reach * period) + 2;
    values bank(phases * taps);
    for (std::size_t i = 0; i < bank.size(); ++i) {
        const std::size_t phase = i / taps;
        bank[i] = pulse((i % taps - (phase + 0.5) / phases) / period - reach);
    }
    const auto count = static_cast<std::size_t>(symbols.size() * period);
    series x(count + taps + 1);
    for (std::size_t k = 0; k < symbols.size(); ++k) {
        const auto first = static_cast<std::size_t>(k * period);
        const float* tap = &bank[static_cast<std::size_t>((k * period - first) * phases) * taps];
        const cfloat symbol = symbols[k];
        for (std::size_t i = 0; i < taps; ++i)
            x[first + i] += symbol * tap[i];
    }
    const auto delay = static_cast<std::ptrdiff_t>((reach - 0.5) * period);
    return {x.begin() + delay, x.begin() + delay + count};
}

series root_raised_cosine(const series& symbols, double period, double roll_off)
{
    return shaped(symbols, period, 5.5, [&](double t) {
        const double edge = 4 * roll_off * t;
        return (std::sin(pi * t * (1 - roll_off)) + edge * std::cos(pi * t * (1 + roll_off))) /
               (pi * t * (1 - edge * edge));
    });
}

/// Rectangles through a Gaussian filter of bandwidth `bt` symbol rates.
series rounded(const series& symbols, double period, double bt)
{
    const double scale = pi * bt * std::sqrt(2 / std::log(2.0));
    return shaped(symbols, period, 0.6 + 0.45 / bt, [&](double t) {
        return (std::erf(scale * (t + 0.5)) - std::erf(scale * (t - 0.5))) / 2;
    });
}

/// The real part of `message` is the frequency, in units of `deviation`.
series frequency_modulated(const series& message, double deviation)
{
    double cycles = 0;
    return mapped(message, [&](cfloat value) {
        cycles += deviation * value.real();
        cycles -= static_cast<int>(cycles);
        return std::polar(1.0F, static_cast<float>(2 * pi * cycles));
    });
}

/// Levels from -1 to 1. Packets have a preamble, and often a line code or lopsided data.
series levels(std::size_t count, int order, bool packet, random_source& random)
{
    const auto preamble = static_cast<std::size_t>(packet ? random.uniform(0, 0.45) * count : 0);
    const bool manchester = packet && order == 2 && random.chance(0.25);
    const double repeats = packet && random.chance(0.4) ? random.uniform(0, 0.5) : 0;
    const double zeros = packet && random.chance(0.4) ? random.uniform(0, 0.5) : 0;
    series symbols(count);
    for (std::size_t i = 0; i < count; ++i)
        if (i < preamble)
            symbols[i] = i % 2 == 0 ? 1 : -1;
        else if (i > 0 && manchester && i % 2 == 1)
            symbols[i] = -symbols[i - 1];
        else if (i > 0 && random.chance(repeats))
            symbols[i] = symbols[i - 1];
        else
            symbols[i] = random.chance(zeros) ? -1 : 2.0F * random.below(order) / (order - 1) - 1;
    return symbols;
}

std::size_t symbols_in(double length, double period)
{
    return static_cast<std::size_t>(std::min(length, most_samples / period));
}

waveform linear(const std::string& label, double length, bool packet, random_source& random)
{
    const double period = random.chance(0.15) ? random.uniform(1.5, 4) : random.log_uniform(4, 12);
    series symbols = levels(symbols_in(length, period), 2, packet && random.chance(0.4), random);
    const auto level = [&] { return 2.0F * random.below(4) - 3; };
    const int phases = label == "qpsk" ? 4 : 8;
    if (label != "bpsk")
        for (cfloat& symbol : symbols)
            symbol =
                label == "qam16"
                    ? cfloat{level(), level()}
                    : std::polar(1.0F, static_cast<float>(2 * pi * random.below(phases) / phases));
    if (period > 4 && random.chance(0.17))
        return {rounded(symbols, period, random.log_uniform(0.5, 4)), 2 / period, 1 / period};
    const double roll_off =
        random.chance(0.85) ? random.uniform(0.18, 0.55) : random.uniform(0.5, 1);
    return {root_raised_cosine(symbols, period, roll_off), (1 + roll_off) / period, 1 / period};
}

waveform keyed_frequency(const std::string& label, double length, bool packet,
                         random_source& random)
{
    const int order = label == "4fsk" ? 4 : 2;
    double bt = random.chance(0.55) ? 8 : random.log_uniform(0.3, 1.2);
    double index = random.log_uniform(order == 4 ? 0.22 : 0.6, packet && order == 2 ? 14 : 2.2);
    if (packet && order == 2 && random.chance(0.15))
        index = random.log_uniform(10, 50);
    else if (random.chance(0.35))
        index = random.chance(0.6) ? 1 : 0.5 * (1 + random.below(4));
    else if (order == 2 && random.chance(0.08))
        index = random.uniform(0.28, 0.42);
    if (label == "gmsk") {
        bt = random.uniform(0.22, 0.55);
        index = random.chance(0.8) ? 0.5 : random.uniform(0.48, 0.52);
    } else if (order == 2 && index == 0.5) {
        bt = 8;
    }
    const double rates = index * (order - 1) + 0.8;
    const double period =
        std::max(random.log_uniform(4, 12), rates * random.uniform(1.05, packet ? 6 : 2));
    const series symbols = levels(symbols_in(length, period), order, packet, random);
    series message = order == 4 && random.chance(0.15)
                         ? root_raised_cosine(symbols, period, random.uniform(0.2, 0.5))
                         : rounded(symbols, period, bt);
    if (packet && order == 2 && random.chance(0.3)) { // One tone outlasts the other.
        const auto delay = static_cast<std::size_t>(period * random.uniform(0, 0.12));
        for (std::size_t i = 0; i + delay < message.size(); ++i)
            message[i] = std::max(message[i].real(), message[i + delay].real());
    }
    series x = frequency_modulated(message, index * (order - 1) / (2 * period));
    if (packet && index > 1 && random.chance(0.3)) { // The tones differ in strength.
        const auto tilt = static_cast<float>(random.uniform(-0.2, 0.2));
        for (std::size_t i = 0; i < x.size(); ++i)
            x[i] *= 1 + tilt * message[i].real();
    }
    return {x, rates / period, 1 / period};
}

/// Bits as the widths of pulses, or of the gaps between them, in whole units.
series pulse_coded(std::size_t count, random_source& random)
{
    const int style = random.below(3);
    const int brief = 1 + random.below(2), lengthy = brief + 1 + random.below(3);
    const int gap = 1 + random.below(4);
    series units;
    while (units.size() < count) {
        const int width = random.chance(0.5) ? brief : lengthy;
        units.insert(units.end(), style == 2 ? 1 : width, 1.0F);
        units.insert(units.end(),
                     style == 0   ? gap
                     : style == 1 ? brief + lengthy - width
                                  : 2 * width,
                     0.0F);
    }
    return units;
}

waveform keyed_carrier(double length, bool packet, random_source& random)
{
    const double period = packet ? random.log_uniform(8, 250) : random.log_uniform(4, 16);
    const std::size_t count = symbols_in(length, period);
    const auto off = static_cast<float>(random.chance(0.25) ? random.uniform(0, 0.2) : 0);
    const bool coded = packet && random.chance(0.55);
    const series units =
        mapped(coded ? pulse_coded(count, random) : levels(count, 2, packet, random),
               [&](cfloat level) { return cfloat(level.real() > 0.5 ? 1 : off); });
    if (!packet && random.chance(0.45))
        return {root_raised_cosine(units, period, random.uniform(0.2, 0.7)), 1.4 / period,
                1 / period};
    series x = rounded(units, period, random.log_uniform(0.5, 10));
    if (packet && random.chance(0.4)) { // Keying pulls the oscillator.
        const series pull =
            frequency_modulated(low_passed(x, 0.2 / period, 1), random.uniform(0, 0.25) / period);
        std::transform(x.begin(), x.end(), pull.begin(), x.begin(), times);
    }
    return {x, 2.5 / period, 1 / period};
}

/// Tones, noise or something like speech, up to the frequency `top`, with a power of 1.
series audio(std::size_t count, double top, random_source& random)
{
    series x(count);
    if (random.chance(0.4)) {
        for (int left = 1 + random.below(4), made = 0; made < left; ++made) {
            const series part =
                tone(count, made == 0 ? top : top * random.uniform(0.08, 1), random);
            add(x, part, random.uniform(0.4, 1));
        }
    } else {
        x = low_passed(random.noise(count), top, random.chance(0.3) ? 2 : 12);
        if (random.chance(0.4))
            add(x, low_passed(x, top * random.uniform(0.03, 0.2), 4), -1);
        if (random.chance(0.25)) {
            const series loudness =
                low_passed(random.noise(count), std::max(top / 100, 5.0 / count), 4);
            for (std::size_t i = 0; i < count; ++i)
                x[i] *= size_of(loudness[i]);
        }
    }
    x = mapped(x, [](cfloat z) { return cfloat(z.real()); });
    scale_to_unit_power(x);
    return x;
}

/// Clean, or unsteady as a spur is, or on a hump of noise that is not its own.
series carrier(std::size_t count, double width, random_source& random)
{
    series x(count, 1.0F);
    if (random.chance(0.3))
        x = frequency_modulated(audio(count, random.uniform(0.5, 3) / count, random),
                                random.log_uniform(0.3, 4) / count);
    if (random.chance(0.25))
        add(x, low_passed(random.noise(count), width / 2, 2),
            random.log_uniform(0.1, 0.6) / std::sqrt(width));
    return x;
}

/// Coloured noise, at times with a receiver's spurs or with clicks.
waveform clutter(double length, random_source& random)
{
    const double width = random.log_uniform(0.02, 0.95);
    const std::size_t count = symbols_in(length, 1 / width) / width;
    series x = random.noise(count);
    for (int left = random.chance(0.25) ? random.below(30) : 0; left > 0; --left)
        x[random.below(static_cast<int>(count))] *=
            static_cast<float>(random.uniform(2, 5) / std::sqrt(width));
    for (int left = random.chance(0.45) ? 1 + random.below(8) : 0; left > 0; --left)
        add(x, tone(count, width * random.uniform(-0.5, 0.5), random),
            std::sqrt(width) * random.log_uniform(0.03, 0.22));
    return {low_passed(x, width / 2, random.chance(0.3) ? 1 : 1 << random.below(5)), width};
}

waveform analogue(const std::string& label, double length, random_source& random)
{
    const double width = random.log_uniform(0.03, 0.4);
    const std::size_t count = symbols_in(length, 1 / width) / width;
    if (label == "cw")
        return {carrier(count, width, random), width * random.log_uniform(0.1, 1)};
    if (label == "am") {
        const auto depth = static_cast<float>(random.uniform(0.12, 0.65));
        const auto carried = [&](cfloat value) { return 1.0F + depth * value; };
        return {mapped(audio(count, width / 2, random), carried), width};
    }
    const double index = random.log_uniform(0.3, 6), top = width / (2 + 3 * index);
    return {frequency_modulated(audio(count, top, random), index * top), width};
}

waveform multicarrier(double length, random_source& random)
{
    const std::size_t size = std::size_t{64} << random.below(length > 2000 ? 5 : 2);
    const auto used = static_cast<int>(std::max(size * random.log_uniform(0.08, 0.85), 14.0)) / 2;
    const std::size_t prefix = size >> (2 + random.below(length > 2000 && size < 512 ? 3 : 2));
    const int order = 2 << random.below(2), pilots = random.chance(0.4) ? 6 + random.below(9) : 0;
    const bool real = random.chance(0.2), hollow = random.chance(0.6);
    const auto level = [&] { return 2.0F * random.below(order) / (order - 1) - 1; };
    const double width = 2.0 * used / size;
    series x;
    while (x.size() < std::min(std::max(length / width, 10.0 * size), most_samples)) {
        series bins(size);
        for (int k = -used; k <= used; ++k)
            if (k != 0 || !hollow)
                bins[wrapped(k, size)] = pilots > 0 && (k + used) % pilots == 3
                                             ? 1.3F
                                             : cfloat{level(), real ? 0 : level()};
        const series block = inverse_transformed(bins);
        x.insert(x.end(), block.end() - prefix, block.end());
        x.insert(x.end(), block.begin(), block.end());
    }
    return {x, width};
}

/// Sweeps, chirped symbols and pulses, hops, and single side band.
waveform unknown_signal(double length, random_source& random)
{
    const double width = random.log_uniform(0.04, 0.6);
    const std::size_t count = symbols_in(length, 1 / width) / width;
    const int kind = random.below(7);
    if (kind == 0) {
        series x = audio(count, width / 2, random);
        const series keying = low_passed(random.noise(count), std::max(width / 60, 6.0 / count), 4);
        for (std::size_t i = 0; i < count; ++i)
            x[i] = cfloat(x[i].real(), x[(i + count / 2) % count].real()) * power_of(keying[i]);
        return {x, width};
    }
    const double period =
        kind == 1 ? count : std::min(random.log_uniform(24, 1500) / width, count / 2.0);
    const double duty = kind == 2 ? random.uniform(0.1, 0.6) : 1;
    const double direction = random.chance(0.5) ? 1 : -1;
    series message(count);
    double start = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const double phase = std::fmod(i, period) / period;
        if (phase * period < 1 && (kind == 3 || kind == 4))
            start = random.uniform();
        message[i] = direction * (std::fmod(start + (kind == 4 ? 0 : phase / duty), 1.0) - 0.5);
    }
    series x = frequency_modulated(message, width);
    for (std::size_t i = 0; i < count && duty < 1; ++i)
        x[i] *= std::fmod(i, period) < duty * period ? 1.0F : 0.0F;
    return {x, width};
}

} // namespace

cfloat random_source::noise()
{
    for (;;) {
        const std::uint64_t bits = next();
        const cfloat point(static_cast<std::int32_t>(bits) * 0x1p-31F,
                           static_cast<std::int32_t>(bits >> 32) * 0x1p-31F);
        const float square = power_of(point);
        if (square < 1 && square > 0)
            return point * std::sqrt(-std::log(square) / square);
    }
}

series random_source::noise(std::size_t count)
{
    series x(count);
    for (cfloat& value : x)
        value = noise();
    return x;
}

series tone(std::size_t count, double frequency, random_source& random)
{
    series x(count, cfloat(std::polar(1.0, random.uniform(0, 2 * pi))));
    shift(x, frequency);
    return x;
}

series low_passed(const series& x, double cutoff, int order)
{
    const std::size_t size = transform_size(x.size());
    series bins = transformed(x, size);
    for (std::size_t k = 0; k < size; ++k) {
        const double place = std::min(k, size - k) / (cutoff * size);
        double loss = 1;
        for (int i = 0; i < order; ++i)
            loss *= place * place;
        bins[k] *= static_cast<float>(1 / (size * std::sqrt(1 + std::min(loss, 1e12))));
    }
    series filtered = inverse_transformed(std::move(bins));
    filtered.resize(x.size());
    return filtered;
}

waveform modulate(const std::string& label, double length, bool packet, random_source& random)
{
    if (label == "cw" || label == "am" || label == "fm")
        return analogue(label, length, random);
    if (label == "ook")
        return keyed_carrier(length, packet, random);
    if (label == "2fsk" || label == "4fsk" || label == "gmsk")
        return keyed_frequency(label, length, packet, random);
    if (label == "ofdm")
        return multicarrier(length, random);
    if (label == "unknown")
        return unknown_signal(length, random);
    return label == "noise" ? clutter(length, random) : linear(label, length, packet, random);
}

} // namespace gr::gpudsp::classify
