// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/row_averager.h"

#include "dsp/passes.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const mark_spoilt_rows&, int, int);
template void launch_pass(cuda_device&, const averaging_step&, int, int);

} // namespace gr::gpudsp
