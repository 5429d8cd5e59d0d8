// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/template_passes.h"

#include "dsp/passes.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const gather_pass&, int, int);
template void launch_pass(cuda_device&, const run_energy_pass&, int, int);
template void launch_pass(cuda_device&, const total_energy_pass&, int, int);
template void launch_pass(cuda_device&, const weight_pass&, int, int);
template void launch_pass(cuda_device&, const segment_pass&, int, int);

} // namespace gr::gpudsp
