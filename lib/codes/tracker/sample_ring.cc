// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/sample_ring.h"

#include "core/grow.h"

namespace gr::gpudsp {

sample_ring::sample_ring(device& on, sample_format format, std::size_t capacity, bool on_host)
    : d_device(on), d_format(format), d_item_size(static_cast<std::int64_t>(item_size(format))),
      d_capacity(static_cast<std::int64_t>(capacity)),
      d_bytes(on_host ? on.allocate_host<char>(capacity * d_item_size)
                      : on.allocate<char>(capacity * d_item_size))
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
        d_device.copy(own, static_cast<const char*>(samples) + done, bytes, stream_id::compute);
        if (d_non_finite)
            d_non_finite->look_at(own, bytes / d_item_size);
    });
    d_end += count;
}

non_finite_counter& sample_ring::watch()
{
    if (!d_non_finite)
        d_non_finite = make_for_backend<non_finite_counter>(d_device, d_format);
    return *d_non_finite;
}

void sample_ring::copy(const interval& wanted, void* to) const
{
    const interval present = wanted.within(held());
    if (present.size() < wanted.size())
        d_device.zero(to, wanted.size() * d_item_size, stream_id::compute);
    const std::int64_t absent = (present.begin - wanted.begin) * d_item_size;
    for_each_piece(present, [&](const char* own, std::int64_t done, std::size_t bytes) {
        d_device.copy(static_cast<char*>(to) + absent + done, own, bytes, stream_id::compute);
    });
}

stream_view sample_ring::view(const interval& wanted)
{
    const std::int64_t place = wanted.begin % d_capacity;
    if (place + wanted.size() <= d_capacity)
        return {d_bytes.data() + place * d_item_size, d_format, wanted};
    make_hold(d_device, d_unwrapped, wanted.size() * d_item_size);
    copy(wanted, d_unwrapped.data());
    return {d_unwrapped.data(), d_format, wanted};
}

} // namespace gr::gpudsp
