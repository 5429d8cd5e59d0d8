// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/buffer_reader.h>

namespace gr::gpudsp {

/// Items that wait for `reader` in its own buffer.
std::uint64_t unread_items(gr::buffer_reader& reader);

/// Items that `reader` would get from what waits before the blocks upstream of it, as far back as
/// those have a fixed rate. The flowgraph must stand still.
std::uint64_t items_under_way(gr::buffer_reader& reader);

} // namespace gr::gpudsp
