// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/tracker/sample_ring.h"
#include "dsp/dc_estimator.h"

#include <functional>

namespace gr::gpudsp {

/// The DC offset of the samples in a ring. It is followed on the CPU, since the back end sees only
/// the pieces that tasks copy out.
class tracker_dc
{
public:
    tracker_dc(const dc_plan& plan, sample_format format, std::int64_t capacity);

    /// Call this at least once for every half of the ring's capacity.
    void follow(const sample_ring& ring, bool last);

    /// The offsets of the samples below this are known.
    std::int64_t known() const { return d_known; }

    /// The offsets of pieces that were copied to the positions `copied`, from the positions in the
    /// stream that `origin_of` gives. They lie in host memory until the next call.
    dc_view of_pieces(const interval& copied,
                      const std::function<std::int64_t(std::int64_t)>& origin_of);

    void reset();

private:
    sample_format d_format;
    cpu_device d_host{1};
    dc_estimator d_estimator;
    std::vector<char> d_block;
    std::vector<kernel_complex> d_offsets;
    std::int64_t d_known = 0; ///< Samples
};

} // namespace gr::gpudsp
