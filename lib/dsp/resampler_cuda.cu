// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/resampler.h"

#include "dsp/passes.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const resample_pass&, int, int);

} // namespace gr::gpudsp
