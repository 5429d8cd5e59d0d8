// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>

#include "codes/demodulator.h"

namespace gr::gpudsp {

/// The newest samples of a stream, in host memory from which the back end copies at full speed.
class sample_ring
{
public:
    sample_ring(device& on, std::size_t item_size, std::size_t capacity);

    std::int64_t capacity() const { return d_capacity; }
    interval held() const { return {std::max<std::int64_t>(d_end - d_capacity, 0), d_end}; }

    /// Overwrites the oldest samples. `count` is at most the capacity.
    void append(const void* samples, std::int64_t count);
    void clear() { d_end = 0; }

    /// Queues a copy into the back end's memory, with zero bytes for what is not held.
    void stage(const interval& wanted, void* to, stream_id in) const;

    /// The same into host memory, at once.
    void read(const interval& wanted, void* to) const;

private:
    /// Calls visit(byte in the ring, bytes from the beginning of `part`, size) once or twice.
    template <class Visitor>
    void for_each_piece(const interval& part, Visitor&& visit) const;

    void copy_out(device& by, const interval& wanted, void* to, stream_id in) const;

    device& d_device;
    std::int64_t d_item_size, d_capacity;
    buffer<char> d_bytes;
    std::int64_t d_end = 0;
};

} // namespace gr::gpudsp
