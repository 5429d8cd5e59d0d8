// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/second_search.h"
#include "codes/tracker/tracker_dc.h"
#include "codes/tracker/tracker_plan.h"
#include "codes/window_search.h"
#include "dsp/carrier_excision.h"

namespace gr::gpudsp {

/// Hands the back end pieces of a ring's samples, without their DC offset and their carriers. The
/// survey of carriers runs on the CPU, which sees the whole stream.
class clean_ring
{
public:
    clean_ring(device& on, const tracker_plan& plan, sample_format format, const sample_ring& ring);

    /// Call this at least once for every half of the ring's capacity.
    void follow(bool last);

    /// The samples below this can be cleaned.
    std::int64_t known() const { return d_known; }

    /// Queues a copy of `size` samples from each origin, end to end from the position `first` on.
    /// The copy holds until the next call.
    held_input stage(const std::vector<std::int64_t>& origins, std::int64_t size,
                     std::int64_t first = 0);

    stream_view view_of(const held_input& staged) const
    {
        return {staged.data[0], staged.decoded ? sample_format::cf32 : d_format, staged.held};
    }

    /// It leaves what stage() has copied as it is.
    sample_source source()
    {
        return [this](const interval& wanted, cfloat* to) { clean(wanted, to); };
    }

    void reset();

private:
    bool has_carrier(const interval& samples) const;
    void clean(const interval& wanted, cfloat* to);
    dc_view upload(dc_view offsets, buffer<kernel_complex>& to);

    device& d_device;
    const sample_ring& d_ring;
    sample_format d_format;
    carrier_plan d_plan;
    tracker_dc d_dc;
    cpu_device d_host{1};
    carrier_survey d_survey;
    carrier_remover d_remover;
    std::vector<char> d_surveyed;
    std::int64_t d_known = 0;

    buffer<char> d_staged, d_piece;
    buffer<kernel_complex> d_staged_offsets, d_piece_offsets;
    buffer<band_set> d_bands;
};

} // namespace gr::gpudsp
