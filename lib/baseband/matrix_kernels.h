// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/mimo.h>

#include "baseband/ports.h"
#include "core/make_for_backend.h"

#include <algorithm>

namespace gr::gpudsp {

/// Subframes laid out as for a mimo_engine. Each channel matrix is a unit of work.
struct detection_task {
    mimo_config config;
    std::size_t subframes;
    ports<const cfloat> received;
    const cfloat* channel;
    ports<cfloat> layers;
    float* sinr;

    GPUDSP_INLINE std::size_t count() const { return subframes * config.subcarriers; }
    int largest_side() const { return config.antennas; }
};

/// out = a b, for row-major matrices that lie end to end.
struct product_task {
    std::size_t matrices;
    int rows, inner, columns;
    const cfloat *a, *b;
    cfloat* out;

    GPUDSP_INLINE std::size_t count() const { return matrices; }
    int largest_side() const { return std::max({rows, inner, columns}); }
};

/// The left inverse of each matrix, which has no more columns than rows.
struct inverse_task {
    std::size_t matrices;
    int rows, columns;
    const cfloat* in;
    cfloat* out;

    GPUDSP_INLINE std::size_t count() const { return matrices; }
    int largest_side() const { return rows; }
};

/// Many complex matrices of up to 8 by 8, in the back end's memory.
class matrix_kernels
{
public:
    virtual ~matrix_kernels() = default;

    virtual void run(const detection_task& task) = 0;
    virtual void run(const product_task& task) = 0;
    virtual void run(const inverse_task& task) = 0;

    static std::unique_ptr<matrix_kernels> make(cpu_device& cpu);
    static std::unique_ptr<matrix_kernels> make(cuda_device& gpu);
};

} // namespace gr::gpudsp
