// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/slice.h"

#include "classify/slice_passes.h"

namespace gr::gpudsp::classify {

namespace {

/// The share of a slice at each end that is faded, to keep a strong signal's leakage near it.
constexpr double faded_share = 0.015;

} // namespace

values slice::powers(std::ptrdiff_t first, std::size_t count, std::size_t joined) const
{
    auto* levels = source->results<float>();
    run_pass(source->backend(),
             join_bins{{bins, static_cast<int>(size)},
                       static_cast<int>(wrapped(first, size)),
                       static_cast<int>(joined),
                       levels},
             1, static_cast<int>(count));
    source->wait();
    return {levels, levels + count};
}

band_cut slice::cut(const std::vector<band>& parts, double centre, std::size_t points,
                    std::size_t kept) const
{
    const auto bin = [&](double frequency) { return static_cast<int>(bin_of(frequency)); };
    auto* runs = source->arguments<basic_interval<int>>() + kept;
    std::transform(parts.begin(), parts.end(), runs, [&](const band& part) {
        return basic_interval<int>{bin(part.low), bin(part.high)};
    });
    return {{bins, static_cast<int>(size)},
            {runs, static_cast<int>(parts.size())},
            bin(centre),
            static_cast<int>(points),
            static_cast<int>(points * time.size() / size),
            static_cast<float>(std::sqrt(1.0 * time.size()) / size)};
}

series slice::extract(const std::vector<band>& parts, double centre, std::size_t points) const
{
    const extract_band task{cut(parts, centre, points), source->results<kernel_complex>()};
    source->run(task);
    return {source->results<cfloat>(), source->results<cfloat>() + task.cut.length};
}

void slicer::reset()
{
    // The whole segment and all its middles take twice its size.
    if (const std::size_t size = 3 * transform_size(d_source.size()); size > d_bins.size())
        d_bins = d_source.backend().allocate<kernel_complex>(size);
    d_kept.clear();
    d_used = 0;
}

slice slicer::of(span time)
{
    for (const slice& kept : d_kept)
        if (kept.time.begin == time.begin && kept.time.end == time.end)
            return kept;
    const std::size_t size = transform_size(time.size());
    if (d_used + size > d_bins.size())
        reset();
    device& on = d_source.backend();
    const auto count = static_cast<int>(time.size()), faded = static_cast<int>(faded_share * count);
    const complex_view x{d_source.scratch(), count};
    if (time.size() < size)
        on.zero(x.data + count, (size - count) * sizeof(kernel_complex), stream_id::compute);
    if (count > 0)
        run_pass(on,
                 copy_scaled{d_source.samples() + time.begin, x.data,
                             static_cast<float>(1 / std::sqrt(count))},
                 1, count);
    if (faded > 0)
        run_pass(on, fade_ends{x, faded}, 1, faded);
    const slice made{&d_source, time, d_bins.data() + d_used, size};
    d_source.transform_scratch(made.bins, size);
    d_used += round_up<std::size_t>(size, 8);
    return d_kept.emplace_back(made);
}

slice slicer::middle_of(span time, double width, std::size_t most)
{
    std::size_t count = time.size();
    while (count * width > most)
        count /= 2;
    const std::size_t begin = time.begin + (time.size() - count) / 2;
    return of({begin, begin + count});
}

} // namespace gr::gpudsp::classify
