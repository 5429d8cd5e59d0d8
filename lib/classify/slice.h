// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/series.h"
#include "core/make_for_backend.h"
#include "dsp/interval.h"

#include <deque>

namespace gr::gpudsp::classify {

/// Samples of a segment.
using span = basic_interval<std::size_t>;

/// Frequencies in cycles a sample.
struct band {
    double low = 0, high = 0;

    double width() const { return high - low; }
    double centre() const { return (low + high) / 2; }
    bool holds(double frequency) const { return frequency >= low && frequency <= high; }
    double overlap(const band& other) const
    {
        return std::min(high, other.high) - std::max(low, other.low);
    }
    band joined(const band& other) const
    {
        return {std::min(low, other.low), std::max(high, other.high)};
    }
    band within(const band& other) const
    {
        return {std::max(low, other.low), std::min(high, other.high)};
    }
    band moved(double by) const { return {low + by, high + by}; }
    band widened(double margin) const { return {low - margin, high + margin}; }
};

inline span hull(const span& a, const span& b)
{
    return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// The forward transform of full-rate samples, which the back end does.
class wide_transform
{
public:
    virtual ~wide_transform() = default;
    virtual series run(series x) = 0;

    static std::unique_ptr<wide_transform> make(cpu_device& cpu, std::size_t longest);
    static std::unique_ptr<wide_transform> make(cuda_device& gpu, std::size_t longest);
};

/// The spectrum of an interval of samples. White noise of power 1 gives bins of power 1.
struct slice {
    span time;
    series bins;

    std::ptrdiff_t bin_of(double frequency) const { return std::lround(frequency * bins.size()); }

    /// What lies in `parts`, moved down by `centre`, at a rate of `size / bins.size()`.
    series extract(const std::vector<band>& parts, double centre, std::size_t size) const;
};

/// Makes slices of one segment, and keeps the last few, since signals often share them.
class slicer
{
public:
    slicer(const series& samples, wide_transform& transform)
        : d_samples(samples), d_transform(transform)
    {
    }

    const series& samples() const { return d_samples; }

    std::shared_ptr<const slice> of(span time);

    /// The middle of `time`, cut so that a band of `width` has `most` bins at most.
    std::shared_ptr<const slice> middle_of(span time, double width, std::size_t most);

private:
    const series& d_samples;
    wide_transform& d_transform;
    std::deque<std::shared_ptr<const slice>> d_kept;
};

} // namespace gr::gpudsp::classify
