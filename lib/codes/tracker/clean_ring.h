// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/second_search.h"
#include "codes/tracker/sample_ring.h"
#include "codes/tracker/tracker_plan.h"
#include "dsp/dc_estimator.h"

namespace gr::gpudsp {

/// A ring that hands out pieces of its samples without their DC offset and their carriers.
///
/// Those two are measured only when a piece is asked for, or when their samples would be
/// overwritten. So a short append() costs one copy.
class clean_ring
{
public:
    clean_ring(device& on, const tracker_plan& plan, sample_format format);

    std::int64_t capacity() const { return d_ring.capacity(); }
    interval held() const { return d_ring.held(); }
    non_finite_counter& watch() { return d_ring.watch(); }

    /// Takes samples from the host's or the back end's memory, and waits until they are copied.
    void append(const void* samples, std::int64_t count);

    /// No more samples come.
    void finish();

    /// The samples below this can be cleaned.
    std::int64_t known() const;

    /// Queues a copy of samples that are held. It lasts until the next call.
    held_input stage(const interval& wanted);

    /// The same for `size` samples from each origin, end to end from position 0 on.
    held_input stage(const std::vector<std::int64_t>& origins, std::int64_t size);

    stream_view view_of(const held_input& staged) const
    {
        return {staged.data[0], staged.decoded ? sample_format::cf32 : d_format, staged.held};
    }

    /// It leaves what stage() has copied as it is.
    sample_source source()
    {
        return [this](const interval& wanted, cfloat* to, excision how) { clean(wanted, to, how); };
    }

    void reset();

private:
    std::int64_t oldest_unmeasured() const;
    void follow();
    void measure_up_to(std::int64_t end);
    held_input gather(const std::vector<std::int64_t>& origins, std::int64_t size);
    void clean(const interval& wanted, cfloat* to, excision how = excision::surveyed);

    device& d_device;
    sample_format d_format;
    carrier_plan d_plan;
    sample_ring d_ring;
    dc_estimator d_dc;
    carrier_survey d_survey;
    carrier_remover d_remover;
    std::int64_t d_followed = 0; ///< The DC offset and the survey have seen the stream up to here.
    bool d_finished = false;

    buffer<char> d_staged;
    buffer<std::int64_t> d_origins;
    buffer<kernel_complex> d_staged_offsets;
};

} // namespace gr::gpudsp
