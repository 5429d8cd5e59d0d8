// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "streams.h"

#include <cstddef>

namespace cuda_emulator {

enum class memory_kind { pageable, pinned, device };

void declare_memory(const void* begin, std::size_t bytes, memory_kind kind);
void forget_memory(const void* begin);
memory_kind kind_of(const void* address);

/// As cudaMemcpyAsync: pageable memory has been read or written on return, and other memory has
/// not. Tests read the totals through the C functions cuda_emulator_bytes_uploaded() and
/// cuda_emulator_bytes_downloaded().
void copy(void* to, const void* from, std::size_t bytes, stream& in);

} // namespace cuda_emulator
