// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

/// Marks code that a group runs together: one CPU thread, or several threads of a GPU.
#ifdef __CUDACC__
#define GPUDSP_COLLECTIVE __device__
#else
#define GPUDSP_COLLECTIVE
#endif

namespace gr::gpudsp {

/// Values that a group adds up side by side.
template <class T, int Count>
struct terms {
    T of[Count];
};

} // namespace gr::gpudsp
