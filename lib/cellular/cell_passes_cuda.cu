// SPDX-License-Identifier: GPL-3.0-or-later
#include "cellular/lte_survey_passes.h"
#include "cellular/umts_passes.h"

#include "dsp/passes.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const lte::square_scores&, int, int);
template void launch_pass(cuda_device&, const lte::average_halves&, int, int);
template void launch_pass(cuda_device&, const lte::keep_best_drift&, int, int);
template void launch_pass(cuda_device&, const lte::read_symbols&, int, int);
template void launch_pass(cuda_device&, const lte::weigh_symbols&, int, int);
template void launch_pass(cuda_device&, const lte::sum_halves&, int, int);
template void launch_pass(cuda_device&, const lte::correlate_groups&, int, int);
template void launch_pass(cuda_device&, const lte::choose_group&, int, int);
template void launch_pass(cuda_device&, const umts::despread&, int, int);
template void launch_pass(cuda_device&, const umts::sum_symbols&, int, int);

} // namespace gr::gpudsp
