// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

/// Marks code that a group runs together: one CPU thread, or several threads of a GPU.
#ifdef __CUDACC__
#define GPUDSP_COLLECTIVE __device__
#else
#define GPUDSP_COLLECTIVE
#endif
