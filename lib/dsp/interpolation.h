// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace gr::gpudsp {

/// Where a parabola has its vertex, from a point that it passes through. It is higher than that
/// point by `before` at `-step`, and by `after` at `step`.
template <class Real>
GPUDSP_INLINE Real parabola_vertex(Real before, Real after, Real step = 1)
{
    return Real{0.5} * step * (before - after) / (before + after);
}

/// The parabola through three heights, at -1, 0 and 1.
struct parabola {
    double before, at, after;

    double curvature() const { return 2 * at - before - after; }
    double vertex() const { return parabola_vertex(before - at, after - at); }
    /// The vertex of heights that may be no peak: from -1 to 1, and 0 unless it is a maximum.
    double bounded_vertex() const { return curvature() > 0 ? std::clamp(vertex(), -1.0, 1.0) : 0; }
    /// The height of the peak, given one of those two vertices.
    double height_at(double peak) const { return at + (after - before) / 4 * peak; }
};

/// The fractional index of the highest of three or more `heights`, the two ends aside.
inline double interpolated_peak(const std::vector<double>& heights)
{
    const auto best = std::max_element(heights.begin() + 1, heights.end() - 1);
    return static_cast<double>(best - heights.begin()) +
           parabola{best[-1], best[0], best[1]}.bounded_vertex();
}

inline double sinc(double angle) { return angle == 0 ? 1 : std::sin(angle) / angle; }

/// A low-pass filter's impulse response, under a Hamming window that ends at `reach`. Both that
/// and `t` are in samples from the centre, and `cutoff` is in cycles a sample.
inline double windowed_sinc(double t, double cutoff, double reach)
{
    return 2 * cutoff * (0.54 + 0.46 * std::cos(pi * t / reach)) * sinc(2 * pi * cutoff * t);
}

} // namespace gr::gpudsp
