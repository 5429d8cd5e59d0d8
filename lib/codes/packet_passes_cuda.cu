// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/packet_passes.h"

#include "dsp/passes.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const sent_packet_pass&, int, int);
template void launch_pass(cuda_device&, const mix_down_pass&, int, int);
template void launch_pass(cuda_device&, const chunk_correlation_pass&, int, int);
template void launch_pass(cuda_device&, const channel_pass&, int, int);
template void launch_pass(cuda_device&, const gain_pass&, int, int);
template void launch_pass(cuda_device&, const add_model_pass&, int, int);

} // namespace gr::gpudsp
