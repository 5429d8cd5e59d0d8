// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/gpu.h"

#include <stdexcept>

namespace gr::gpudsp::gpu {

device_list find_all() { return {{}, "this build of gr-gpudsp has no CUDA support"}; }

std::unique_ptr<device> open(int) { throw std::runtime_error(find_all().problem); }

int select(int) { throw std::runtime_error(find_all().problem); }

bool page_lock(int, const void*, std::size_t) { return false; }

void page_unlock(int, const void*) {}

} // namespace gr::gpudsp::gpu
