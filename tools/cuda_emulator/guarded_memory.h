// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>

namespace cuda_emulator {

/// Memory that ends at a forbidden page, so that an overrun crashes here as it might on a GPU.
/// It is filled with NaN, so that a read of what was never written shows. Null if there is none.
void* allocate_guarded(std::size_t bytes);

void free_guarded(void* memory);

} // namespace cuda_emulator
