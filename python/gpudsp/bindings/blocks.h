// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "configs.h"

namespace gr::gpudsp::bindings {

void bind_job_blocks(py::module_& module);
void bind_recordings(py::module_& module);

} // namespace gr::gpudsp::bindings
