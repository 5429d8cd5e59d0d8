// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <sstream>
#include <string>

namespace gr::gpudsp {

/// The parts end to end, for a message.
template <class... Parts>
std::string text(const Parts&... parts)
{
    std::ostringstream out;
    out.precision(12);
    (out << ... << parts);
    return out.str();
}

} // namespace gr::gpudsp
