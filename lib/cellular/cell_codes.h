// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/complex.h"

#include <array>
#include <cstdint>
#include <vector>

/// The sequences of the specifications.
namespace gr::gpudsp::cell_codes {

/// The 1023 chips of a C/A code (IS-GPS-200), as 1 for a 0 and -1 for a 1. `prn` is 1 to 32.
std::vector<cfloat> gps(int prn);

/// The 38400 chips, each ±1 ± j, of a primary scrambling code (3GPP TS 25.213, 5.2.2).
/// `primary` is 0 to 511.
std::vector<cfloat> umts(int primary);

/// What those codes are cut from: bit 0 of each entry is the sequence x, and bit 1 is y.
const std::vector<std::uint8_t>& umts_sequences();

constexpr int umts_quadrature = 131072; ///< The sequences' advance for a chip's imaginary part.

GPUDSP_INLINE kernel_complex umts_chip(const std::uint8_t* sequences, int primary, int chip)
{
    const auto level = [&](int i) {
        return static_cast<float>(1 - 2 * ((sequences[i + 16 * primary] ^ sequences[i] >> 1) & 1));
    };
    return {level(chip), level(chip + umts_quadrature)};
}

/// Subcarriers -31 to -1 and 1 to 31.
constexpr int sync_carriers = 62;
using sync_values = std::array<cfloat, sync_carriers>;

constexpr int subcarrier_of(int place) { return place < 31 ? place - 31 : place - 30; }

/// The primary synchronisation signal (3GPP TS 36.211, 6.11.1) of a cell identity modulo 3.
sync_values lte_primary(int sector);

/// The secondary one (6.11.2), in the first or second half of a frame. `id` is 0 to 503.
const std::array<float, sync_carriers>& lte_secondary(int id, int half);

} // namespace gr::gpudsp::cell_codes
