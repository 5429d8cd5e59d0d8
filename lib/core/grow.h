// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>

namespace gr::gpudsp {

/// Room for `size` things and some more, so that adding them one by one moves an array rarely.
inline std::size_t with_spare(std::size_t size) { return size + size / 8; }

/// Makes `array` hold at least `size` values, and keeps those that it has. If it must move, this
/// waits for the back end's queued work.
template <class T>
void grow(device& on, buffer<T>& array, std::size_t size)
{
    if (size <= array.size())
        return;
    buffer<T> larger = on.allocate<T>(size);
    on.copy(larger.data(), array.data(), array.bytes(), stream_id::compute);
    on.synchronize();
    array = std::move(larger);
}

/// The same with spare room, unless this is its first allocation.
template <class T>
void make_hold(device& on, buffer<T>& array, std::size_t size)
{
    if (size > array.size())
        grow(on, array, array.size() == 0 ? size : with_spare(size));
}

/// Copies `values` into the back end's memory after its queued work, complete on return.
template <class T>
void copy_into(device& on, T* to, const std::vector<T>& values)
{
    on.copy(to, values.data(), values.size() * sizeof(T), stream_id::compute);
    on.synchronize();
}

} // namespace gr::gpudsp
