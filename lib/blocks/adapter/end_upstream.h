// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/buffer_reader.h>

namespace gr::gpudsp {

/// Makes the block that writes to a finished reader's buffer end soon.
///
/// A block learns that its reader has ended only when it finds the buffer full, and a slow radio
/// would take minutes to fill one of ours. So this moves the reader until the buffer looks full.
void end_upstream(gr::buffer_reader& finished);

} // namespace gr::gpudsp
