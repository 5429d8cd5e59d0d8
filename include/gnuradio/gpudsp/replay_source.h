// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/sync_block.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace gr::gpudsp {

/// A source for benchmarks: repeats `pattern` until `count` items have gone out.
///
/// Unless `copy` is set, it writes its buffer once and from then on only declares the items new,
/// so that it costs as little as a digitizer that writes by DMA. That needs a pattern whose length
/// divides the buffer's; any other is copied.
class replay_source : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<replay_source>;

    static sptr make(std::vector<char> pattern, std::size_t item_size, std::uint64_t count,
                     bool copy);

    /// When the reader was first seen to have taken items, in seconds of the monotonic clock, and
    /// how many. If it never was, when the source started, and 0. Ask after the run.
    virtual std::pair<double, std::uint64_t> first_progress() const = 0;
};

} // namespace gr::gpudsp
