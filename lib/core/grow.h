// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/device.h"

namespace gr::gpudsp {

/// Makes `array` hold at least `size` values, and keeps those that it has. If it must move, this
/// waits for the back end's queued work.
template <class T>
void grow(device& on, buffer<T>& array, std::size_t size)
{
    if (size <= array.size())
        return;
    buffer<T> larger = on.allocate<T>(size);
    on.copy(larger.data(), array.data(), array.bytes(), lane::compute);
    on.synchronize();
    array = std::move(larger);
}

} // namespace gr::gpudsp
