// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/excerpt.h"

#include "dsp/passes.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const excerpt_passes::store&, int, int);
template void launch_pass(cuda_device&, const excerpt_passes::sum_powers&, int, int);
template void launch_pass(cuda_device&, const excerpt_passes::sum_runs&, int, int);
template void launch_pass(cuda_device&, const excerpt_passes::compare&, int, int);
template void launch_pass(cuda_device&, const excerpt_passes::keep&, int, int);

} // namespace gr::gpudsp
