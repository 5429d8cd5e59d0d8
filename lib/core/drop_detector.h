// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

namespace gr::gpudsp {

/// Finds the samples that a radio's driver drops without saying so, from when the others arrive.
///
/// A sample's *lag* is the host's time at its arrival, less the duration of the samples up to it.
/// Buffers and a busy host raise the lag for a while. Only a drop raises it for good.
class drop_detector
{
public:
    /// A shorter drop cannot be told from the host's jitter. A Pluto's buffer is longer.
    static constexpr double shortest_seconds = 0.01;

    struct drop {
        std::uint64_t position; ///< The earliest sample that can be the first after it.
        double seconds;
    };

    /// The first sample to arrive is `position`.
    drop_detector(double sample_rate, std::uint64_t position);

    /// The samples before `end` had arrived at `now`, in seconds of a steady clock. The caller
    /// must read as fast as the driver delivers. Returns the drops that are now certain, in order.
    std::vector<drop> arrived(std::uint64_t end, double now);

    /// No drop will be found before this position.
    std::uint64_t settled() const { return d_suspects.empty() ? d_last.end : d_suspects[0].begin; }

private:
    struct delivery {
        std::uint64_t begin, end;
        double time, lag;
    };

    /// A lag at which the driver ran empty several times in a row.
    struct plateau {
        double lag;
        int pauses;
    };

    void note_pause_after(const delivery& last);

    /// The drop that has raised the floor to `lag`.
    drop raise_floor(double lag);

    /// The lag at which the driver has now run empty for long enough, if it is clearly raised.
    std::optional<double> raised_lag() const;

    double d_rate;
    std::uint64_t d_origin;
    delivery d_last;
    std::optional<double> d_floor; ///< The lag of a sample that nothing has delayed.

    /// Since the lag was last near the floor: the stretches of samples in which it was no lower
    /// than it has been ever since, and the latest deliveries that a pause followed.
    std::deque<delivery> d_suspects, d_pauses;
    std::deque<plateau> d_plateaus; ///< Since then too. They part drops that follow closely.
};

} // namespace gr::gpudsp
