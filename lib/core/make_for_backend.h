// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cpu_device.h"

namespace gr::gpudsp {

class cuda_device;

cuda_device& as_cuda(device& on);

/// A job's arithmetic for the back end `on`: Kernels::make(cpu_device&, ...), defined in the job's
/// *_cpu.cc, or Kernels::make(cuda_device&, ...), defined in its *_cuda.cu.
template <class Kernels, class... Arguments>
std::unique_ptr<Kernels> make_for_backend(device& on, const Arguments&... arguments)
{
#ifdef GPUDSP_WITH_CUDA
    if (on.is_gpu())
        return Kernels::make(as_cuda(on), arguments...);
#endif
    return Kernels::make(dynamic_cast<cpu_device&>(on), arguments...);
}

} // namespace gr::gpudsp
