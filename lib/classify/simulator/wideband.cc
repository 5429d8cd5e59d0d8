// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/simulator/modulators.h"

namespace gr::gpudsp::classify {

namespace {

/// Builds OFDM, a block at a time.
struct multicarrier {
    std::size_t size;
    int used; ///< Subcarriers on each side of the middle.
    series x{};

    /// `value` gives each subcarrier's.
    template <class Value>
    void add_block(std::size_t prefix, Value&& value)
    {
        series bins(size);
        for (int k = -used; k <= used; ++k)
            bins[wrapped(k, size)] = value(k);
        const series block = inverse_transformed(bins);
        x.insert(x.end(), block.end() - static_cast<std::ptrdiff_t>(prefix), block.end());
        x.insert(x.end(), block.begin(), block.end());
    }

    double width() const { return std::min(2.0 * used / size, 1.0); }
};

/// A source of subcarriers' symbols, with a power of about 1.
auto symbols_from(random_source& random)
{
    const int side = 2 << random.below(3);
    const bool real = random.chance(0.2);
    return [=, &random] {
        const auto level = [&] { return 2.0F * random.below(side) / (side - 1) - 1; };
        return real ? cfloat(2.0F * random.below(2) - 1) : cfloat{level(), level()};
    };
}

waveform broadcast(const order& wanted)
{
    random_source& random = wanted.random;
    const bool lengthy = wanted.length > 2000;
    const std::size_t size = std::size_t{64} << random.below(lengthy ? 6 : 2);
    multicarrier made{size,
                      static_cast<int>(std::max(size * random.log_uniform(0.08, 0.97), 14.0)) / 2};
    const std::size_t prefix = random.chance(0.2)
                                   ? static_cast<std::size_t>(size * random.uniform(0.1, 0.5))
                                   : size >> (2 + random.below(lengthy ? 4 : 2));
    const int pilots = random.chance(0.5) ? 6 + random.below(9) : 0, stagger = 3 * random.below(2);
    const bool hollow = random.chance(0.6);
    const auto symbol = symbols_from(random);
    const series pilot =
        mapped(values(size), [&](float) { return cfloat(2.6F * random.below(2) - 1.3F); });
    const double count = std::min(
        std::max(wanted.length / made.width(), random.uniform(10, 40) * size), most_samples);
    for (int block = 0; made.x.size() < count; ++block)
        made.add_block(prefix, [&](int k) {
            const bool is_pilot = pilots > 0 && (k + made.used + stagger * block) % pilots == 3;
            return k == 0 && hollow ? cfloat() : is_pilot ? pilot[wrapped(k, size)] : symbol();
        });
    return {made.x, made.width()};
}

/// Packets as 802.11 has them: short and long training, then a few blocks or many.
waveform packets(const order& wanted)
{
    random_source& random = wanted.random;
    const auto size = wanted.random.one_of<std::size_t>({64, 64, 80, 128, 256});
    multicarrier made{size, random.chance(0.5) ? 26 : 28};
    const series training =
        mapped(values(size), [&](float) { return cfloat(2.0F * random.below(2) - 1); });
    for (int left = random.chance(0.6) ? 1 : 2 + random.below(6); left > 0; --left) {
        const std::size_t first = made.x.size(), prefix = random.chance(0.85) ? size / 4 : size / 8;
        for (const std::size_t lead : {size / 2, std::size_t{0}})
            made.add_block(lead, [&](int k) {
                return k % 4 == 0 && k != 0 ? 2.0F * training[wrapped(k, size)] : cfloat();
            });
        for (const std::size_t lead : {size / 2, std::size_t{0}})
            made.add_block(lead,
                           [&](int k) { return k != 0 ? training[wrapped(k, size)] : cfloat(); });
        const auto symbol = symbols_from(random);
        for (auto blocks = static_cast<int>(random.log_uniform(3, 60)); blocks > 0; --blocks) {
            const float polarity = 2.0F * random.below(2) - 1;
            made.add_block(prefix, [&](int k) {
                return k == 0 ? cfloat() : std::abs(k) % 14 == 7 ? polarity : symbol();
            });
        }
        const auto gain = static_cast<float>(random.log_uniform(0.4, 1));
        std::for_each(made.x.begin() + static_cast<std::ptrdiff_t>(first), made.x.end(),
                      [&](cfloat& value) { value *= gain; });
        made.x.resize(made.x.size() +
                      (left > 1 ? static_cast<std::size_t>(size * random.log_uniform(1, 12)) : 0));
    }
    return {made.x, made.width(), 0, 4};
}

/// A cell as LTE has it: reference signals always, and resource blocks as the load asks.
waveform cell(const order& wanted)
{
    random_source& random = wanted.random;
    const std::size_t size = std::size_t{128} << random.one_of({0, 0, 0, 1, 1, 2, 3});
    multicarrier made{
        size, static_cast<int>(size * (random.chance(0.35) ? 0.495 : random.uniform(0.15, 0.48)))};
    const double load =
        random.chance(0.65) ? random.log_uniform(0.01, 0.3) : random.uniform(0.3, 1);
    const auto second_port =
        static_cast<float>(random.chance(0.7) ? random.log_uniform(0.3, 1.5) : 0);
    const auto boost = static_cast<float>(random.log_uniform(0.8, 2));
    const bool duplexed = random.chance(0.3);
    const auto symbol = symbols_from(random);
    const auto reference = [&] { return turned_by(random.below(4) / 4.0) * boost; };
    for (int subframe = random.below(10); made.x.size() < most_samples; ++subframe) {
        const double busy = random.chance(load) ? random.uniform(load, 1) : load / 4;
        const auto blocks =
            mapped(values(size / 12 + 1), [&](float) { return random.chance(busy) ? 1 : 0; });
        for (int block = 0; block < 14; ++block)
            made.add_block(size * (block % 7 == 0 ? 10 : 9) / 128, [&](int k) {
                const int place = (k + made.used + (block % 7 == 4 ? 3 : 0)) % 6;
                if (k == 0 ||
                    (duplexed && !made.x.empty() &&
                     (subframe % 5 == 2 || (subframe % 5 == 1 && block > 2)) && size < 512))
                    return cfloat();
                if ((block % 7 == 0 || block % 7 == 4) && place % 3 == 0)
                    return reference() * (place == 0 ? 1 : second_port);
                const bool broadcast = std::abs(k) <= 36 && subframe % 5 == 0 && block >= 5 &&
                                       block < (subframe % 10 == 0 ? 11 : 7);
                const bool control = block == 0 && random.chance(0.1 + busy / 2);
                return broadcast || control || blocks[(k + made.used) / 12] > 0 ? symbol()
                                                                                : cfloat();
            });
    }
    return {made.x, made.width(), 0, 2};
}

} // namespace

waveform ofdm(const order& wanted)
{
    if (wanted.random.chance(wanted.packet ? 0.7 : 0.05))
        return packets(wanted);
    return !wanted.packet && wanted.random.chance(0.45) ? cell(wanted) : broadcast(wanted);
}

/// LoRa's shifted chirps, a radar's sweeps and pulses, or a single sweep.
waveform chirps(const order& wanted)
{
    random_source& random = wanted.random;
    const double width = random.log_uniform(0.08, 0.85), direction = random.chance(0.5) ? 1 : -1;
    const int kind = random.below(8);
    const bool lora = kind >= 4;
    const double chips = lora ? 32 << random.below(8) : random.log_uniform(24, 2000);
    const auto count = static_cast<std::size_t>(
        symbols_in(std::max(wanted.length, kind == 0 ? 200 : chips * random.uniform(6, 40)),
                   1 / width) /
        width);
    const double period = kind == 0 ? count : chips / width,
                 duty = kind == 1 ? random.uniform(0.1, 0.6) : 1;
    const double preamble = lora && random.chance(0.7) ? 6 + random.below(7) : -9;
    series message(count);
    double start = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const double symbol = std::floor(i / period), phase = i / period - symbol;
        if (lora && phase * period < 1)
            start = symbol < preamble + 2 ? 0 : random.uniform();
        const bool falls = (symbol >= preamble && symbol < preamble + 2) ||
                           (kind == 2 && std::fmod(symbol, 2) > 0);
        message[i] =
            (falls ? -direction : direction) * (std::fmod(start + phase / duty, 1.0) - 0.5);
    }
    series x = frequency_modulated(message, width);
    for (std::size_t i = 0; i < count && duty < 1; ++i)
        x[i] *= std::fmod(i, period) < duty * period ? 1.0F : 0.0F;
    return {x, width};
}

waveform hops(const order& wanted)
{
    random_source& random = wanted.random;
    const double width = random.log_uniform(0.08, 0.6), dwell = random.log_uniform(4, 300) / width;
    series message(static_cast<std::size_t>(
        symbols_in(std::max(wanted.length, 60 * dwell * width), 1 / width) / width));
    for (std::size_t i = 0; i < message.size(); ++i)
        message[i] = std::fmod(i, dwell) < 1 ? cfloat(random.uniform(-0.5, 0.5)) : message[i - 1];
    return {frequency_modulated(message, width), width, 0, 6};
}

} // namespace gr::gpudsp::classify
