// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/slice.h"

#include <optional>

namespace gr::gpudsp::classify {

/// A slice's power density in equal cells, beside what it would be without the signals sought.
struct density {
    band range;
    double looks = 1; ///< Independent bins in a cell.
    values level;
    values floor;
    values ratio; ///< level / floor, with only its significant steps left.

    double step() const { return range.width() / level.size(); }
    double edge(std::size_t cell) const { return range.low + cell * step(); }
    std::size_t cell_of(double frequency) const;
    double floor_in(const band& part) const;
};

/// Against a floor that follows the spectrum itself, under anything narrower than `widest`.
density density_over_own_floor(const slice& spectrum, band range, double widest);

/// Raises the floor within `part` to lie under anything narrower than `widest`.
density with_raised_floor(density spectrum, band part, double widest);

/// Against `background`, which covers `range` in equal cells.
density density_over(const slice& spectrum, band range, const values& background);

/// A signal's place in a spectrum.
struct occupied_band {
    band extent;             ///< Holds 96% of its power, not counting a carrier.
    std::vector<band> parts; ///< All that belongs to it, far side lobes and harmonics too.
    double power = 0;
    double peak = 0; ///< The frequency of its highest cell.
};

/// Finds the humps of a density and joins those of one signal. With `seed`, only the signal at
/// that frequency is returned; otherwise all, strongest first.
std::vector<occupied_band> find_bands(const density& spectrum, slicer& slices, span time,
                                      std::optional<double> seed = {});

/// All that stands above the floor within `part`, as one signal.
occupied_band all_within(const density& spectrum, band part);

/// If `place` is a hump of noise that carries a narrower signal, the density with that hump as
/// its floor.
std::optional<density> over_pedestal(const density& spectrum, const occupied_band& place,
                                     slicer& slices, span time);

/// The hump of the floor itself, which is a signal that fills most of the band, or shaped noise.
std::optional<occupied_band> floor_hump(const density& spectrum);

} // namespace gr::gpudsp::classify
