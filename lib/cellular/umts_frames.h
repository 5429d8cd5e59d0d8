// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cellular/cell_finder.h"
#include "cellular/umts_passes.h"

namespace gr::gpudsp {

/// The circular correlation of one frame with every primary scrambling code.
///
/// A frame is resampled to 65536 values, which hold its whole band and are a size of the bank.
class umts_frames
{
public:
    static constexpr int chips = umts::chips;
    static constexpr int size = 65536;
    static constexpr double rate = size * 100.0;
    static constexpr double bin = 100; ///< Hz between the frequencies that can be tried.

    struct peak {
        int id;
        double start;     ///< Of the frame, in frames from the first value.
        double frequency; ///< Hz
        float squared_score;
    };

    umts_frames(device& on, const cell_settings& settings);

    baseband_search& baseband() { return d_baseband; }

    /// Bins on each side of 0 Hz.
    int reach() const { return d_reach; }

    /// Each code's best peak in what is loaded, over every `stride`th bin from `first` to `last`.
    std::vector<peak> search(int first, int last, int stride = 1);

    /// The root-raised-cosine filter of a chip, at a harmonic of the frame.
    static float pulse(int harmonic);

private:
    std::vector<int> d_ids;
    int d_reach;
    baseband_search d_baseband;
};

} // namespace gr::gpudsp
