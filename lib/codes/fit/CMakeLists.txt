# SPDX-License-Identifier: GPL-3.0-or-later
gpudsp_engine_sources(fit_cpu.cc fit_cuda.cu)
