// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/non_finite.h"

#include "core/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/non_finite_cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::non_finite_simd::HWY_NAMESPACE {

/// A plain loop, which the compiler vectorises for each of Highway's targets.
bool all_finite(const float* values, std::size_t count)
{
    // Only an exponent of all ones carries into the sign.
    std::uint32_t carries = 0;
    for (std::size_t i = 0; i < count; ++i) {
        std::uint32_t bits = 0;
        std::memcpy(&bits, values + i, sizeof(bits));
        carries |= (bits & 0x7f800000U) + 0x00800000U;
    }
    return carries >> 31 == 0;
}

} // namespace gr::gpudsp::non_finite_simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::gpudsp {

namespace non_finite_simd {

HWY_EXPORT(all_finite);

std::size_t count_in(const float* values, std::size_t count, std::size_t parts)
{
    if (HWY_DYNAMIC_DISPATCH(all_finite)(values, count * parts))
        return 0;
    std::size_t found = 0;
    for (const float* sample = values; sample < values + count * parts; sample += parts)
        found += std::isfinite(sample[0]) && std::isfinite(sample[parts - 1]) ? 0 : 1;
    return found;
}

} // namespace non_finite_simd

namespace {

class cpu_counter final : public non_finite_counter
{
public:
    cpu_counter(cpu_device& cpu, sample_format format)
        : d_pool(cpu.pool()), d_parts(is_complex(format) ? 2 : 1)
    {
    }

    void look_at(const void* stored, std::size_t count) override
    {
        constexpr std::size_t piece = 1 << 16;
        const auto look = [&](std::size_t index, std::size_t) {
            const std::size_t first = index * piece;
            d_found +=
                non_finite_simd::count_in(static_cast<const float*>(stored) + first * d_parts,
                                          std::min(piece, count - first), d_parts);
        };
        if (count <= piece)
            look(0, 0);
        else
            d_pool.for_each(ceil_div(count, piece), look);
    }

    std::uint64_t take() override { return d_found.exchange(0); }

private:
    thread_pool& d_pool;
    std::size_t d_parts;
    std::atomic<std::uint64_t> d_found{0};
};

} // namespace

std::unique_ptr<non_finite_counter> non_finite_counter::make(cpu_device& cpu, sample_format format)
{
    return std::make_unique<cpu_counter>(cpu, format);
}

} // namespace gr::gpudsp
#endif
