// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/slice.h"

namespace gr::gpudsp::classify {

namespace {

constexpr std::size_t slices_kept = 6;

/// The share of a slice at each end that is faded, to keep a strong signal's leakage near it.
constexpr double faded_share = 0.015;

class cpu_wide_transform final : public wide_transform
{
    series run(series x) override
    {
        const std::size_t size = x.size();
        return transformed(std::move(x), size);
    }
};

} // namespace

std::unique_ptr<wide_transform> wide_transform::make(cpu_device&, std::size_t)
{
    return std::make_unique<cpu_wide_transform>();
}

series slice::extract(const std::vector<band>& parts, double centre, std::size_t size) const
{
    series moved(size);
    const std::ptrdiff_t middle = bin_of(centre);
    const auto gain = static_cast<float>(std::sqrt(1.0 * time.size()) / bins.size());
    for (const band& part : parts)
        for (std::ptrdiff_t k = bin_of(part.low), end = bin_of(part.high); k < end; ++k)
            moved[wrapped(k - middle, size)] = bins[wrapped(k, bins.size())] * gain;
    series x = inverse_transformed(std::move(moved));
    x.resize(size * time.size() / bins.size());
    return x;
}

std::shared_ptr<const slice> slicer::of(span time)
{
    for (const auto& kept : d_kept)
        if (kept->time.begin == time.begin && kept->time.end == time.end)
            return kept;
    const std::size_t count = time.size();
    series x(transform_size(count));
    const auto gain = static_cast<float>(1 / std::sqrt(count));
    for (std::size_t i = 0; i < count; ++i)
        x[i] = d_samples[time.begin + i] * gain;
    const auto faded = static_cast<std::size_t>(faded_share * count);
    for (std::size_t i = 0; i < faded; ++i) {
        const auto weight = static_cast<float>(0.5 - 0.5 * std::cos(pi * (i + 0.5) / faded));
        x[i] *= weight;
        x[count - 1 - i] *= weight;
    }
    if (d_kept.size() == slices_kept)
        d_kept.pop_front();
    return d_kept.emplace_back(std::make_shared<slice>(slice{time, d_transform.run(std::move(x))}));
}

std::shared_ptr<const slice> slicer::middle_of(span time, double width, std::size_t most)
{
    std::size_t count = time.size();
    while (count * width > most)
        count /= 2;
    const std::size_t begin = time.begin + (time.size() - count) / 2;
    return of({begin, begin + count});
}

} // namespace gr::gpudsp::classify
