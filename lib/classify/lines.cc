// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/lines.h"

#include <numeric>

namespace gr::gpudsp::classify {

namespace {

/// The mean of each `block` bins without their lines.
values continuum(const values& power, std::size_t block)
{
    values levels;
    for (std::size_t first = 0; first < power.size(); first += block) {
        const std::size_t end = std::min(first + block, power.size());
        float limit = 1;
        for (int round = 0; round < 4; ++round) {
            float sum = 0;
            for (std::size_t i = end - block; i < end; ++i)
                sum += std::min(power[i], limit);
            limit = 4 * sum / block;
        }
        levels.push_back(limit / 4 + 2e-4F / power.size());
    }
    return levels;
}

} // namespace

line_spectrum::line_spectrum(series x, bool folded, std::size_t padding) : d_padding(padding)
{
    if (folded)
        remove_mean(x);
    const std::size_t size = transform_size(std::max<std::size_t>(x.size() * padding, 64));
    d_power = mapped(transformed(std::move(x), size), power_of);
    if (folded)
        for (std::size_t k = 1; k < size / 2; ++k)
            d_power[k] = d_power[size - k] = d_power[k] + d_power[size - k];
    const auto gain = static_cast<float>(1 / (mean_of(d_power) * size + 1e-30));
    for (float& power : d_power)
        power *= gain;

    const std::size_t block = std::min(std::max(24 * padding, size / 128), size / 2);
    const values levels = continuum(d_power, block);
    d_strength = d_power;
    for (std::size_t i = 0; i < levels.size(); ++i) {
        const float beside =
            (levels[(i + 1) % levels.size()] + levels[(i + levels.size() - 1) % levels.size()]) / 2;
        const float scale = 1 / std::max(levels[i], (levels[i] + 2 * beside) / 3);
        for (std::size_t k = i * block; k < std::min((i + 1) * block, size); ++k)
            d_strength[k] *= scale;
    }
}

float line_spectrum::strength_at(double frequency) const
{
    const std::size_t size = d_strength.size();
    const std::ptrdiff_t bin = std::lround(frequency * size);
    return std::max({d_strength[wrapped(bin - 1, size)], d_strength[wrapped(bin, size)],
                     d_strength[wrapped(bin + 1, size)]});
}

line line_spectrum::line_at(std::ptrdiff_t bin) const
{
    const std::size_t size = d_power.size();
    const auto power = [&](std::ptrdiff_t offset) { return d_power[wrapped(bin + offset, size)]; };
    const auto reach = static_cast<std::ptrdiff_t>(d_padding);
    line found;
    for (std::ptrdiff_t offset = -reach; offset <= reach; ++offset)
        found.power += power(offset);
    const double pull = (power(1) - power(-1)) / (power(-1) + power(0) + power(1) + 1e-30);
    found.frequency = (bin + pull) / size;
    found.strength = d_strength[wrapped(bin, size)];
    return found;
}

std::vector<line> line_spectrum::strongest(std::size_t count, double low, double high) const
{
    const std::size_t size = d_strength.size();
    std::vector<std::pair<float, std::ptrdiff_t>> peaks;
    for (std::ptrdiff_t k = std::lround(low * size), end = std::lround(high * size); k < end; ++k)
        if (const float strength = d_strength[wrapped(k, size)]; strength > 2.5F)
            peaks.emplace_back(strength, k);
    std::make_heap(peaks.begin(), peaks.end());
    std::vector<line> lines;
    for (; !peaks.empty() && lines.size() < count; peaks.pop_back()) {
        std::pop_heap(peaks.begin(), peaks.end());
        const std::ptrdiff_t bin = peaks.back().second;
        const auto beside = [&](const line& other) {
            return std::abs(other.frequency * size - bin) < 3.5 * d_padding + size / 1000.0;
        };
        if (std::none_of(lines.begin(), lines.end(), beside))
            lines.push_back(line_at(bin));
    }
    lines.resize(count);
    return lines;
}

double line_spectrum::share(double low, double high) const
{
    const std::size_t size = d_power.size();
    double sum = 0;
    for (std::ptrdiff_t k = std::lround(low * size), end = std::lround(high * size); k < end; ++k)
        sum += d_power[wrapped(k, size)];
    return sum;
}

double refined_frequency(series x, double guess)
{
    constexpr std::size_t runs = 16, padded = 512;
    const std::size_t length = x.size() / runs;
    if (length == 0)
        return guess;
    remove_mean(x);
    shift(x, -guess);
    series sums(runs);
    for (std::size_t i = 0; i < runs * length; i += length)
        sums[i / length] = std::accumulate(x.begin() + i, x.begin() + i + length, cfloat());
    const series fine = transformed(sums, padded);
    constexpr std::ptrdiff_t reach = padded / runs;
    std::ptrdiff_t best = 0;
    for (std::ptrdiff_t k = -reach; k <= reach; ++k)
        if (power_of(fine[wrapped(k, padded)]) > power_of(fine[wrapped(best, padded)]))
            best = k;
    return guess + 1.0 * best / (padded * length);
}

} // namespace gr::gpudsp::classify
