// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/sample_ring.h"

#include <algorithm>
#include <cstring>

namespace gr::gpudsp {

sample_ring::sample_ring(device& on, std::size_t item_size, std::size_t capacity)
    : d_device(on), d_item_size(static_cast<std::int64_t>(item_size)),
      d_capacity(static_cast<std::int64_t>(capacity)),
      d_bytes(on.allocate_host<char>(capacity * item_size))
{
}

template <class Visitor>
void sample_ring::for_each_piece(const interval& part, Visitor&& visit) const
{
    for (std::int64_t position = part.begin; position < part.end;) {
        const std::int64_t place = position % d_capacity;
        const std::int64_t count = std::min(part.end - position, d_capacity - place);
        visit(d_bytes.data() + place * d_item_size, (position - part.begin) * d_item_size,
              count * d_item_size);
        position += count;
    }
}

void sample_ring::append(const void* samples, std::int64_t count)
{
    for_each_piece({d_end, d_end + count}, [&](char* own, std::int64_t done, std::size_t bytes) {
        std::memcpy(own, static_cast<const char*>(samples) + done, bytes);
    });
    d_end += count;
}

void sample_ring::copy_out(device& by, const interval& wanted, void* to, stream_id in) const
{
    const interval present = wanted.within(held());
    if (present.size() < wanted.size())
        by.zero(to, wanted.size() * d_item_size, in);
    const std::int64_t absent = (present.begin - wanted.begin) * d_item_size;
    for_each_piece(present, [&](const char* own, std::int64_t done, std::size_t bytes) {
        by.copy(static_cast<char*>(to) + absent + done, own, bytes, in);
    });
}

void sample_ring::stage(const interval& wanted, void* to, stream_id in) const
{
    copy_out(d_device, wanted, to, in);
}

void sample_ring::read(const interval& wanted, void* to) const
{
    cpu_device host(1);
    copy_out(host, wanted, to, stream_id::compute);
}

} // namespace gr::gpudsp
