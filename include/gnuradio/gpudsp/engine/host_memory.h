// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>

namespace gr::gpudsp {

/// Makes several threads touch the pages of new host memory, whose contents are then undefined.
/// The system clears a page when it is first written, which takes longer than a GPU's copy to it.
void prefault(void* memory, std::size_t bytes);

} // namespace gr::gpudsp
