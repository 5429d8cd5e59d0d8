// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/spectrum.h>

#include "spectrum/bin_statistics.h"

namespace gr::gpudsp {

/// Cuts a stream's frames into outputs, by their count or by the clock, and each output into short
/// blocks that are kept or left out one by one. An output's last block takes what is left over.
class block_schedule
{
public:
    struct step {
        frame_run run{};    ///< Its rows are blocks of one output.
        gathering blocks{}; ///< But for the limits and the growth.
        row_batch closed;   ///< Has a row if the output ends here.
    };

    /// `config` must outlive it.
    explicit block_schedule(const spectrum_config& config);

    /// Takes some of the `frames` that begin at `first`, for at most `most_blocks` whole blocks.
    /// `ends` says that no frame will follow them.
    step next(std::uint64_t first, std::size_t frames, std::size_t most_blocks, bool ends);

    /// Positions count anew, from a sample so far after the one from which they counted.
    void move_origin(std::uint64_t received, std::uint64_t elapsed);

    void drop_output() { d_frames = d_in_block = 0; }
    void restart();

private:
    void open_output(std::int64_t first);
    std::int64_t frames_left(std::int64_t first) const;
    row_batch close_output(std::int64_t end);

    const spectrum_config& d_config;
    std::int64_t d_hop, d_block;
    std::int64_t d_origin = 0; ///< Of the positions, in samples of the clock.

    // The output in progress.
    std::int64_t d_frames = 0, d_in_block = 0;
    std::int64_t d_averages = 0;
    std::int64_t d_first = 0; ///< Its first frame's position, which is negative after a gap.
    double d_begin = 0;       ///< On the clock.
    std::int64_t d_end = 0;   ///< On the clock. Its frames begin before this.
};

} // namespace gr::gpudsp
