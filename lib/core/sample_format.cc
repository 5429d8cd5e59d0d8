// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/sample_format.h>

#include "core/arguments.h"
#include "core/stored_sample.h"

namespace gr::gpudsp {

namespace {
const std::initializer_list<const char*> names = {"cf32", "ci16", "ci8", "cu8",
                                                  "rf32", "ri16", "ri8"};
}

sample_format parse_sample_format(const std::string& name)
{
    return static_cast<sample_format>(argument_check("gpudsp").choice("format", name, names));
}

std::string to_string(sample_format format) { return names.begin()[static_cast<int>(format)]; }

std::size_t item_size(sample_format format)
{
    return with_stored_type(format, [](auto sample) { return sizeof(sample); });
}

} // namespace gr::gpudsp
