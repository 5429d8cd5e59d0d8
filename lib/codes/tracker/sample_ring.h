// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/non_finite.h"
#include "dsp/stream_view.h"

namespace gr::gpudsp {

/// The newest samples of a stream, where the back end's kernels read them. All work goes to the
/// compute stream.
class sample_ring
{
public:
    /// A ring `on_host` lies in pinned memory, which a GPU reads across the link.
    sample_ring(device& on, sample_format format, std::size_t capacity, bool on_host);

    std::int64_t capacity() const { return d_capacity; }
    interval held() const { return {std::max<std::int64_t>(d_end - d_capacity, 0), d_end}; }

    /// Queues a copy from any memory over the oldest samples. `count` is at most the capacity.
    void append(const void* samples, std::int64_t count);
    void clear() { d_end = 0; }

    /// From now on, shows every new sample to the counter returned.
    non_finite_counter& watch();

    /// Queues a copy into the back end's memory, with zero bytes for what is not held.
    void copy(const interval& wanted, void* to) const;

    /// Samples that are held: in place, or a copy that lasts until the next call if they wrap.
    stream_view view(const interval& wanted);

private:
    /// Calls visit(byte in the ring, bytes from the beginning of `part`, size) once or twice.
    template <class Visitor>
    void for_each_piece(const interval& part, Visitor&& visit) const;

    device& d_device;
    sample_format d_format;
    std::int64_t d_item_size, d_capacity;
    buffer<char> d_bytes, d_unwrapped;
    std::unique_ptr<non_finite_counter> d_non_finite;
    std::int64_t d_end = 0;
};

} // namespace gr::gpudsp
