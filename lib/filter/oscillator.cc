// SPDX-License-Identifier: GPL-3.0-or-later
#include "filter/oscillator.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

/// The fraction of `turns`, in units of 2^-96.
__int128_t fixed_point(double turns)
{
    return static_cast<__int128_t>(std::ldexp(turns - std::round(turns), 96));
}

} // namespace

oscillator oscillator::tuned_to(double frequency, double sample_rate)
{
    const double aliased = std::fmod(frequency, sample_rate);
    const double ratio = aliased / sample_rate;
    const double rest = std::fma(-ratio, sample_rate, aliased) / sample_rate;
    const auto step = static_cast<__uint128_t>(fixed_point(ratio) + fixed_point(rest));
    return {0, static_cast<std::uint64_t>(step >> 32), static_cast<std::uint32_t>(step)};
}

std::uint64_t oscillator::phase_of(double turns)
{
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(fixed_point(turns)) >> 32);
}

std::complex<double> oscillator::phasor(std::uint64_t phase)
{
    return std::polar(1.0, pi * 0x1p-63 * static_cast<double>(static_cast<std::int64_t>(phase)));
}

} // namespace gr::gpudsp
