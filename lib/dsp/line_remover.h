// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/host_fft.h"

namespace gr::gpudsp {

/// Takes carriers and other spectral lines out of a stream, on the CPU. In frames that overlap by
/// half, a bin far above its neighbourhood is brought down to it. Nothing is delayed or turned.
class line_remover
{
public:
    /// `frame` is a power of two, 1024 or more. A neighbourhood is 128 of its bins.
    explicit line_remover(std::size_t frame);

    /// Appends to `out` what is finished: all of the input but its last frame, or less.
    void push(const cfloat* in, std::size_t count, std::vector<cfloat>& out);

    /// Appends the rest, and starts a new stream.
    void flush(std::vector<cfloat>& out);

    void reset();

    /// A whole stream at once.
    std::vector<cfloat> operator()(const std::vector<cfloat>& in);

private:
    void finish_frame(std::vector<cfloat>& out);

    std::size_t d_frame;
    host_fft d_forward;
    cpu_fft d_inverse;
    std::vector<float> d_window;
    std::vector<cfloat> d_input;   ///< The frame that is filling.
    std::vector<cfloat> d_overlap; ///< The last frame's second half; empty before the first.
};

} // namespace gr::gpudsp
