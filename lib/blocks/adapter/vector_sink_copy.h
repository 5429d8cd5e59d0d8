// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block_detail.h>

#include <vector>

namespace gr::gpudsp {

/// Makes GNU Radio's QT GUI Vector Sink show a block's newest vector.
///
/// That sink draws the second vector of its input, even when it was given only one. It then reads
/// the buffer's next free place, which is blank, or as old as the buffer is long. So on an output
/// that it reads, a copy of the newest vector is left there. No reader is ever given that copy.
class vector_sink_copy
{
public:
    /// Finds the outputs that such a sink reads. Call in start().
    void attach(gr::block_detail& block);

    /// Call when work has written `items` to each of `outputs`, before it returns.
    void leave(const gr_vector_void_star& outputs, std::size_t items) const;

private:
    struct output {
        int port;
        std::size_t item_size;
    };

    std::vector<output> d_outputs;
};

} // namespace gr::gpudsp
