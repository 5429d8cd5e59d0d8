// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/grow.h"
#include "dsp/stream_view.h"

namespace gr::gpudsp {

/// The latest stretch of a stream of cf32, contiguous in the back end's memory. Any change may move
/// it, in the order of the compute stream.
class stream_window
{
public:
    explicit stream_window(device& on) : d_device(on) {}

    const interval& held() const { return d_held; }
    const cfloat* from(std::int64_t position) const
    {
        return d_values.data() + (position - d_held.begin);
    }
    stream_view view() const { return {d_values.data(), sample_format::cf32, d_held}; }

    void reserve(std::size_t values) { grow(d_device, d_values, values); }

    /// Returns where the values up to `end` are to be written.
    cfloat* extend_to(std::int64_t end)
    {
        const std::int64_t known = d_held.size();
        make_hold(d_device, d_values, end - d_held.begin);
        d_held.end = end;
        return d_values.data() + known;
    }

    /// Lets go of the values before `position`, once they are half of those held.
    void forget_before(std::int64_t position)
    {
        if (2 * (position - d_held.begin) < d_held.size())
            return;
        d_device.copy(d_values.data(), from(position), (d_held.end - position) * sizeof(cfloat),
                      stream_id::compute);
        d_held.begin = position;
    }

    /// With 0 for what is not held. This waits for the back end.
    std::vector<cfloat> download(const interval& wanted) const
    {
        std::vector<cfloat> values(wanted.size());
        if (const interval present = wanted.within(d_held); present.size() > 0)
            d_device.copy(&values[present.begin - wanted.begin], from(present.begin),
                          present.size() * sizeof(cfloat), stream_id::compute);
        d_device.synchronize();
        return values;
    }

    void reset() { d_held = {}; }

private:
    device& d_device;
    buffer<cfloat> d_values;
    interval d_held;
};

} // namespace gr::gpudsp
