// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/features/workspace.h"

#include <array>

namespace gr::gpudsp::classify {

/// How well values keep to equally spaced levels: the highest of their characteristic function in
/// each of ten ranges of spacings. The first holds that of 2 levels, and the last that of 16.
using level_fits = std::array<float, 10>;

/// `x` has a mean of 0, and `deviation` is its root mean square.
template <class Work>
GPUDSP_SHARED_STEP level_fits fit_levels(Work& work, real_view x, float deviation)
{
    constexpr int bins = most_histogram_bins, size = 4 * bins;
    constexpr float step = 0.05F; ///< Deviations
    const typename Work::scope temporary(work);
    const real_view shares =
        work.shares(x, -step * deviation * bins / 2, step * deviation + 1e-20F, bins);
    const complex_view sums = work.transformed(work.mapped(shares,
                                                           [](float share) {
                                                               return kernel_complex{share, 0};
                                                           }),
                                               size);
    level_fits fits{};
    float edge = 0.42F * step * size;
    for (float& fit : fits) {
        for (int k = nearest(edge); k < nearest(1.3F * edge); ++k)
            fit = std::max(fit, norm_of(sums[k]));
        fit = sqrtf(fit);
        edge *= 1.3F;
    }
    return fits;
}

} // namespace gr::gpudsp::classify
