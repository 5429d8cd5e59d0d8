// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/fit_job.h"

#include <map>

namespace gr::gpudsp {

/// What the coherent fits have shown of each tag: its carrier, deviation and bit rate.
class transmitters
{
public:
    /// A peak without a fit teaches nothing.
    void hear(const code_peak& peak);
    void forget(std::uint32_t code) { d_known.erase(code); }

    /// The rest needs this.
    bool knows(std::uint32_t code) const { return d_known.count(code) != 0; }

    int polarity(std::uint32_t code) const { return d_known.at(code).polarity; }

    /// For a look at `carrier`, in Hz from the signal's offset.
    transmitter_prior prior(std::uint32_t code, double carrier) const;

private:
    /// A value that walks at random, followed by a Kalman filter.
    struct estimate {
        double value, variance;

        void update(double measured, double sigma, double walk);
    };

    struct transmitter {
        int polarity;
        double frequency; ///< Hz from the signal's offset.
        estimate deviation, rate;
    };

    std::map<std::uint32_t, transmitter> d_known; ///< By code.
};

} // namespace gr::gpudsp
