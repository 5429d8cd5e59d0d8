// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cpu_fft.h"
#include "core/cuda_device.cuh"

#include <cufft.h>

namespace gr::gpudsp {

/// cuFFT on the compute stream, for any number of rows up to `most_rows`, laid out as for cpu_fft.
///
/// A cuFFT plan has a fixed batch and is slow to make, so a few are made at construction and a
/// call is rounded up to one of them, or split. Both arrays must have room for `most_rows` rows;
/// rows past `rows` are overwritten with rubbish. Complex transforms may work in place.
class cuda_fft
{
public:
    cuda_fft(cuda_device& gpu, fft_kind kind, std::size_t size, std::size_t most_rows);

    void run(void* in, void* out, std::size_t rows) const;

private:
    struct plan {
        std::size_t rows;
        std::shared_ptr<cufftHandle> handle;
    };

    void execute(const plan& chosen, void* in, void* out) const;

    fft_kind d_kind;
    std::size_t d_in_row_bytes, d_out_row_bytes;
    std::vector<plan> d_plans; ///< Largest first.
    buffer<char> d_workspace;
};

} // namespace gr::gpudsp
