// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/segment.h"

namespace gr::gpudsp::classify {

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

/// Parts of a slice, moved down by `middle` bins into a transform of `size` points, of whose
/// samples `length` lie in the slice's time.
struct band_cut {
    complex_view bins;
    view<basic_interval<int>> parts;
    int middle, size, length;
    float gain;
};

/// The spectrum of an interval of samples, in the back end's memory. White noise of power 1 gives
/// bins of power 1.
struct slice {
    segment* source;
    span time;
    kernel_complex* bins;
    std::size_t size;

    std::ptrdiff_t bin_of(double frequency) const { return std::lround(frequency * size); }

    /// The mean powers of `count` cells of `joined` bins, from bin `first` on.
    values powers(std::ptrdiff_t first, std::size_t count, std::size_t joined = 1) const;

    /// What lies in `parts`, moved down by `centre`, at a rate of `points / size`.
    series extract(const std::vector<band>& parts, double centre, std::size_t points) const;

    /// The same for a task to do. It replaces the cut before, but for that one's first `kept`
    /// parts.
    band_cut cut(const std::vector<band>& parts, double centre, std::size_t points,
                 std::size_t kept = 0) const;
};

/// Makes slices of one segment, and keeps those that it has room for, since signals often share
/// them. A slice is valid until the next is asked for.
class slicer
{
public:
    explicit slicer(segment& samples) : d_source(samples) { reset(); }

    segment& source() const { return d_source; }

    /// Call it when the segment has changed.
    void reset();

    slice of(span time);

    /// The middle of `time`, cut so that a band of `width` has `most` bins at most.
    slice middle_of(span time, double width, std::size_t most);

private:
    segment& d_source;
    buffer<kernel_complex> d_bins;
    std::size_t d_used = 0;
    std::vector<slice> d_kept;
};

} // namespace gr::gpudsp::classify
