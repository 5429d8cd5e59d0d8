// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

namespace gr::gpudsp {

constexpr int most_antennas = 8;

/// An array for each antenna or layer, in the back end's memory.
template <class T>
struct ports {
    T* of[most_antennas];
};

/// The ports of `count` arrays of `length` that lie end to end.
template <class T>
ports<T> rows_of(T* first, std::size_t count, std::size_t length)
{
    ports<T> rows{};
    for (std::size_t i = 0; i < count; ++i)
        rows.of[i] = first + i * length;
    return rows;
}

template <class T, class Pointers>
ports<const T> ports_of(const Pointers& inputs, std::size_t count)
{
    ports<const T> typed{};
    for (std::size_t i = 0; i < count; ++i)
        typed.of[i] = static_cast<const T*>(inputs[i]);
    return typed;
}

} // namespace gr::gpudsp
