// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_format.h>

#include "core/numbers.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace gr::gpudsp {

GPUDSP_INLINE float to_unit(float value) { return value; }
GPUDSP_INLINE float to_unit(std::int16_t value) { return static_cast<float>(value) / 32768; }
GPUDSP_INLINE float to_unit(std::int8_t value) { return static_cast<float>(value) / 128; }
/// An RTL-SDR has no code for zero: it lies between 127 and 128.
GPUDSP_INLINE float to_unit(std::uint8_t value)
{
    return (static_cast<float>(value) - 127.5F) / 128;
}

/// An integer at either end of its range, or a float as large as a 16-bit converter's last step.
template <class T>
GPUDSP_INLINE bool at_full_scale(T value)
{
    if constexpr (std::is_integral_v<T>)
        return (value == std::numeric_limits<T>::min()) | (value == std::numeric_limits<T>::max());
    else
        return fabsf(value) >= 32767.0F / 32768;
}

/// One sample as it lies in memory. Kernels of both back ends are templates over these types.
/// A GPU loads a sample in one access, so there it is aligned to its size.
template <class T>
struct
#ifdef __CUDACC__
    alignas(2 * sizeof(T))
#endif
        stored_complex {
    using component = T;
    static constexpr bool complex = true;
    T i, q;
    GPUDSP_INLINE float real() const { return to_unit(i); }
    GPUDSP_INLINE float imag() const { return to_unit(q); }
    GPUDSP_INLINE bool clipped() const { return at_full_scale(i) | at_full_scale(q); }
};

template <class T>
struct stored_real {
    using component = T;
    static constexpr bool complex = false;
    T i;
    GPUDSP_INLINE float real() const { return to_unit(i); }
    GPUDSP_INLINE float imag() const { return 0.0F; }
    GPUDSP_INLINE bool clipped() const { return at_full_scale(i); }
};

/// Calls `visit` with a value of the type that stores `format`, on the host or in a kernel.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Visitor>
GPUDSP_INLINE decltype(auto) with_stored_type(sample_format format, Visitor&& visit)
{
    switch (format) {
    case sample_format::cf32:
        return visit(stored_complex<float>{});
    case sample_format::ci16:
        return visit(stored_complex<std::int16_t>{});
    case sample_format::ci8:
        return visit(stored_complex<std::int8_t>{});
    case sample_format::cu8:
        return visit(stored_complex<std::uint8_t>{});
    case sample_format::rf32:
        return visit(stored_real<float>{});
    case sample_format::ri16:
        return visit(stored_real<std::int16_t>{});
    case sample_format::ri8:
        break;
    }
    return visit(stored_real<std::int8_t>{});
}

/// Decodes on the CPU. Real samples get an imaginary part of 0.
inline void decode(sample_format format, const void* stored, std::size_t count, cfloat* out)
{
    with_stored_type(format, [&](auto type) {
        const auto* in = static_cast<const decltype(type)*>(stored);
        for (std::size_t i = 0; i < count; ++i)
            out[i] = {in[i].real(), in[i].imag()};
    });
}

} // namespace gr::gpudsp
