// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/archive.h"
#include "locate/multilateration.h"

namespace gr::gpudsp {

/// Finds a step of a clock that neither a beacon nor a spare station shows, or a sole beacon's move
/// that looks like one: the tags then leave their tracks together, each as if that station's time
/// were wrong by the same amount.
class clock_steps
{
public:
    explicit clock_steps(std::size_t stations) : d_clocks(stations) {}

    /// A transmission, and where its tag's track expected it.
    struct sighting {
        std::string code;
        double time, track_time; ///< The second is of the track's last fix.
        place_fit expected;
        bool is_refused; ///< By the track
    };
    void add(const sighting& seen, const arrivals& heard, const std::vector<std::size_t>& stations);

    /// A fix with a spare station has shown that this one's clock is right, or allowed for.
    void clear(std::size_t station) { d_clocks[station].sum = d_clocks[station].sum_before = {}; }

    /// Metres by which it has stepped ahead, or 0 if it has not or has stepped back.
    double step(std::size_t station) const { return d_clocks[station].sum.metres; }

    void serialize(archive& kept) { kept(d_clocks); }

private:
    struct length {
        double metres = 0, variance = 0;

        bool is_near(double other, double its_variance) const;
    };
    /// A step that some tags have shown.
    struct suspicion {
        length size;
        double time = 0;
        int votes = 0, against = 0;
        std::vector<std::string> codes;

        bool is_borne_out(const length& error) const;
        void serialize(archive& kept) { kept(size, time, votes, against, codes); }
    };
    struct clock {
        length sum, sum_before; ///< Of its steps, with the last and without it
        suspicion last, next;

        /// `error` is the station's, by the track. It may not explain all of the miss.
        void watch(const sighting& seen, const length& error, bool explains);
        void review(const length& error, bool explains);
        void serialize(archive& kept) { kept(sum, sum_before, last, next); }
    };

    std::vector<clock> d_clocks;
};

} // namespace gr::gpudsp
