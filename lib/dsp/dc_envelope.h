// SPDX-License-Identifier: GPL-3.0-or-later
// Finds the DC offset under an FSK or PSK transmitter that never falls silent. Its samples lie on a
// circle around the offset, so a cell's mean square is a linear function of the cell's mean, and
// the slope gives the centre. This is Kasa's circle fit (IEEE Trans. Instrum. Meas. 25, 1976).
#pragma once

#include "dsp/thread_group.h"

#include <cmath>

namespace gr::gpudsp {

/// With a whole modulation index, an FSK tone at 0 Hz always returns in the same phase.
enum class envelope_kind { unknown, psk, fsk, whole_index_fsk };

/// Moments of the means y of some cells.
struct cell_moments {
    double x, y;               ///< The mean m.
    double variance;           ///< The mean of |y - m|^2. Infinite if there are too many NaN.
    double pseudo_x, pseudo_y; ///< The mean of (y - m)^2, which is 0 for noise.
    double mean_square = 0;    ///< Of the samples, if their envelope is constant.

    GPUDSP_COLLECTIVE double power() const { return x * x + y * y; }
    GPUDSP_COLLECTIVE double pseudo() const
    {
        return sqrt(pseudo_x * pseudo_x + pseudo_y * pseudo_y);
    }

    /// False for a constant that fills a gap.
    GPUDSP_COLLECTIVE bool has_noise() const { return variance > 1e-10 * power(); }

    /// Whether the means move mostly along one line, as a tone that is keyed at 0 Hz makes them.
    GPUDSP_COLLECTIVE bool is_keyed() const { return has_noise() && 2 * pseudo() > variance; }
};

/// How the mean square p of a cell varies within a block.
struct envelope_moments {
    double variance = 0;
    double with_x = 0, with_y = 0; ///< The covariance of p and y.
};

/// Fits a circle to the busy blocks that it is given, through the level of the `quiet` ones.
class envelope_fit
{
public:
    struct centre {
        bool found;
        double x, y; ///< 0 if none is found, or if it is too small to matter.
    };

    /// `spread` is the variance of the quiet blocks' means, and `cell` is in samples.
    GPUDSP_COLLECTIVE envelope_fit(const cell_moments& quiet, double spread, int cell)
        : d_quiet(quiet), d_spread(spread), d_cell(cell),
          d_noise(quiet.variance - (quiet.is_keyed() ? quiet.pseudo() : 0))
    {
    }

    GPUDSP_COLLECTIVE void add(const cell_moments& block, const envelope_moments& envelope)
    {
        const double x = block.x - d_quiet.x, y = block.y - d_quiet.y;
        const double p = block.mean_square - d_quiet.mean_square;
        if (!(block.variance + x * x + y * y > 2 * d_noise && envelope.variance < HUGE_VAL))
            return;
        const double own[] = {1,
                              x,
                              y,
                              p,
                              (block.variance + block.pseudo_x) / 2 + x * x,
                              (block.variance - block.pseudo_x) / 2 + y * y,
                              block.pseudo_y / 2 + x * y,
                              envelope.with_x + p * x,
                              envelope.with_y + p * y,
                              envelope.variance + p * p};
        for (int i = 0; i < terms; ++i)
            d_mean[i] += own[i];
    }

    /// Call this once, with every member of the group. A block has `cells` cells.
    template <class Group>
    GPUDSP_COLLECTIVE centre solve(int cells, envelope_kind kind)
    {
        const double blocks = Group::sum(d_mean[one]);
        if (blocks == 0)
            return {};
        for (double& mean : d_mean)
            mean = Group::sum(mean) / blocks;
        return checked(regress(), blocks * cells, kind);
    }

private:
    /// Of a cell's mean (X, Y) and mean square P, each less that of the quiet blocks.
    enum term { one, X, Y, P, XX, YY, XY, PX, PY, PP, terms };

    GPUDSP_COLLECTIVE centre regress() const
    {
        const double* mean = d_mean;
        const double qx = d_quiet.x, qy = d_quiet.y;
        const double bx = (mean[PX] - d_noise * mean[X]) / 2 - qx * mean[XX] - qy * mean[XY];
        const double by = (mean[PY] - d_noise * mean[Y]) / 2 - qx * mean[XY] - qy * mean[YY];
        // With a whole modulation index the means lie on a line, and so does the centre. Raising
        // the smaller eigenvalue keeps noise from moving it across.
        const double half_gap = hypot((mean[XX] - mean[YY]) / 2, mean[XY]);
        const double large = (mean[XX] + mean[YY] - d_noise) / 2 + half_gap;
        const double small = fmax(large - 2 * half_gap, fmax(large / 16, d_noise / 2));
        const double angle = atan2(2 * mean[XY], mean[XX] - mean[YY]) / 2;
        const double ux = cos(angle), uy = sin(angle);
        const double along = (bx * ux + by * uy) / large, across = (by * ux - bx * uy) / small;
        return {true, qx + along * ux - across * uy, qy + along * uy + across * ux};
    }

    /// The mean square of 2 Re(conj(c) (X, Y)).
    GPUDSP_COLLECTIVE double square_along(double cx, double cy) const
    {
        return 4 * (cx * cx * d_mean[XX] + 2 * cx * cy * d_mean[XY] + cy * cy * d_mean[YY]);
    }

    /// How far the means go on the way from the quiet level to (cx, cy) from it. If their line ends
    /// there, that is 3/4 to 1, by how the bits lie in the cells.
    GPUDSP_COLLECTIVE double excursion(double cx, double cy) const
    {
        const double length = cx * cx + cy * cy;
        return (square_along(cx, cy) / 4 - length * d_noise / 2) /
               (length * (cx * d_mean[X] + cy * d_mean[Y]));
    }

    /// A packet on top of an offset fails this, since the quiet level is not on its circle.
    GPUDSP_COLLECTIVE centre checked(centre at, double cells, envelope_kind kind) const
    {
        const double* mean = d_mean;
        const double dx = at.x - d_quiet.x, dy = at.y - d_quiet.y, moved = dx * dx + dy * dy;
        const double carrier = d_quiet.is_keyed() ? 4 * d_quiet.pseudo() : moved + d_spread;
        // Other channels and a receiver's filter each make one of these two too large.
        const double wide =
            fmin(d_quiet.mean_square - d_quiet.power() - d_spread, d_noise * d_cell);
        const double noise = 2 * carrier * d_noise + wide * wide / d_cell;
        const double excess = mean[PP] - 4 * (at.x * mean[PX] + at.y * mean[PY]) +
                              square_along(at.x, at.y) - noise * (1 - 3 / sqrt(cells));
        if (d_quiet.is_keyed()) {
            at.found = kind == envelope_kind::whole_index_fsk && 16 * moved > carrier &&
                       1.6 * moved < carrier && 4 * excess < moved * carrier;
        } else {
            // A run of the tone at 0 Hz alone fits a circle of half the size, so the other must
            // show.
            const double steady = kind != envelope_kind::psk
                                      ? mean[XX] + mean[YY] - d_noise
                                      : mean[X] * mean[X] + mean[Y] * mean[Y];
            const double modulation =
                mean[P] - 2 * (d_quiet.x * mean[X] + d_quiet.y * mean[Y]) + d_spread - steady;
            const double explained = square_along(dx, dy) + 2 * d_spread * (mean[XX] + mean[YY]);
            at.found = carrier > d_noise && cells * modulation > 8 * carrier &&
                       excess < fmin(0.6 * modulation * carrier, explained / 6);
            // Tones of unequal strength fit a circle too. A centre beyond the line's end is taken
            // back. One short of it cannot be told from a packet on top of an offset.
            if (at.found && kind == envelope_kind::whole_index_fsk) {
                const double reached = excursion(dx, dy), kept = reached < 0.7 ? reached / 0.87 : 1;
                at = {reached > 0 && reached < 1.15, d_quiet.x + kept * dx, d_quiet.y + kept * dy};
            }
        }
        const bool is_harmless = at.x * at.x + at.y * at.y < carrier / 25 + d_noise;
        return at.found && !is_harmless ? at : centre{at.found, 0, 0};
    }

    const cell_moments d_quiet;
    const double d_spread;
    const double d_cell;
    const double d_noise; ///< The variance that noise gives a cell's mean.
    double d_mean[terms] = {};
};

} // namespace gr::gpudsp
