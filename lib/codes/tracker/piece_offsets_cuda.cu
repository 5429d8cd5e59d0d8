// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/piece_offsets.h"

#include "dsp/passes.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const piece_offsets_pass&, int, int);

} // namespace gr::gpudsp
