// SPDX-License-Identifier: GPL-3.0-or-later
// What the host makes of a packet's sums, to subtract it.
#pragma once

#include "dsp/complex.h"

#include <vector>

namespace gr::gpudsp {

/// The correlation of each chunk of a packet with its replica, at the lags from -reach to reach.
struct chunk_correlations {
    std::vector<cfloat> sums; ///< [chunk][lag]
    int reach;

    int lags() const { return 2 * reach + 1; }
    int chunks() const { return static_cast<int>(sums.size()) / lags(); }
    const cfloat& at(int chunk, int lag) const { return sums[chunk * lags() + reach + lag]; }

    /// Where the chunk's middle lies, from -0.5 to 0.5.
    double place(int chunk) const { return (chunk + 0.5) / chunks() - 0.5; }
};

/// A path lies at `lag + drift * place`.
struct path_line {
    double lag, drift;
};

/// The strongest path, with a drift of up to `most_drift`. Phases do not matter to this.
path_line strongest_path(const chunk_correlations& received, double most_drift);

/// A channel that holds for the whole packet, but for a phase in each chunk.
struct channel_fit {
    std::vector<cfloat> taps;   ///< At all lags but the outermost two. The largest is 1, or all 0.
    std::vector<cdouble> gains; ///< [chunk]: its correlation with the channel's output.
    path_line rest;             ///< Of the path at lag 0. The drift is 0 unless it is certain.
};

/// By least squares. `own` is the replica's autocorrelation from lag 0 on, one for each tap.
channel_fit fit_channel(const chunk_correlations& received, const std::vector<cdouble>& own);

struct straight_line {
    double mean, slope; ///< The slope is 0 unless it stands out of the scatter.
    double mean_of_x;
};

straight_line fit_line(const std::vector<double>& x, const std::vector<double>& y);

struct smoothed_gains {
    std::vector<cfloat> gains;
    std::size_t width; ///< Pieces over which a weight falls to 1/e.
};

/// The gain of a model in each piece, from the pieces' correlations with it and its energies.
/// They are smoothed as much as predicts each piece best from those some bits away.
smoothed_gains smooth_gains(const std::vector<cfloat>& correlations,
                            const std::vector<cfloat>& energies, std::size_t least_width);

} // namespace gr::gpudsp
