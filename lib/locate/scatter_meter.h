// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/archive.h"

namespace gr::gpudsp {

/// Measures by how much each station's times scatter beyond what it states, from differences of a
/// sender's successive packets. Wrong times and steps, which are rare and large, are passed over.
class scatter_meter
{
public:
    /// Two combinations of a station's times, in metres, whose product is its variance on average.
    /// A length that all stations share may be added to either.
    struct reading {
        std::size_t station;
        double first, second, stated_variance;
    };

    /// A blunder's energy is over `blunder_ratio` times what an eighth of the samples are below.
    explicit scatter_meter(std::size_t memory = 64, double blunder_ratio = 220)
        : d_memory(memory), d_blunder_ratio(blunder_ratio)
    {
    }

    /// Of two stations or more.
    void add(const std::vector<reading>& readings);

    /// In m^2. It is 0 unless chance cannot explain it.
    double excess(std::size_t station) const;

    /// The readings behind it.
    double count(std::size_t station) const;

    void serialize(archive& kept) { kept(d_samples, d_estimates); }

private:
    struct part {
        std::uint32_t station;
        float excess, stated;
    };
    struct sample {
        float energy = 0; ///< Of the two combinations' sum, relative to the stated variances.
        std::vector<part> parts;

        void serialize(archive& kept) { kept(energy, parts); }
    };
    struct estimate {
        double excess = 0, stated = 0, count = 0;
    };

    void update();

    std::size_t d_memory;
    double d_blunder_ratio;
    std::deque<sample> d_samples;
    std::vector<estimate> d_estimates;
};

} // namespace gr::gpudsp
