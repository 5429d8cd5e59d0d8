// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/complex.h"
#include "dsp/host_fft.h"
#include "dsp/simd.h"

namespace gr::gpudsp {

/// conj(H) / size, for `taps` that are advanced by `advance` samples. A forward transform of
/// conj(X H) gives the filtered frame's conjugate, so no back end needs an inverse transform.
inline std::vector<cfloat> overlap_save_response(const std::vector<cdouble>& taps, std::size_t size,
                                                 std::size_t advance = 0)
{
    host_fft fft(fft_kind::forward, size);
    std::fill_n(fft.in(), size, cfloat());
    for (std::size_t k = 0; k < taps.size(); ++k)
        fft.in()[(size + advance - k) % size] =
            cfloat(std::conj(taps[k]) / static_cast<double>(size));
    const cfloat* response = fft.run();
    return {response, response + size};
}

/// Filters frames of `size` samples on the CPU. Any number of threads may use it at once.
class overlap_save
{
public:
    /// It decimates by `folds`, a power of two, by folding the spectrum.
    explicit overlap_save(std::size_t size, std::size_t folds = 1)
        : d_size(size), d_outputs(size / folds), d_first(fft_kind::forward, size),
          d_second(fft_kind::forward, d_outputs)
    {
    }

    void transform(const cfloat* frame, cfloat* spectrum) const { d_first.run(frame, spectrum); }

    /// Writes the conjugate of the filtered frame to `out`, which may be `spectrum`.
    void filter(const cfloat* spectrum, const cfloat* response, cfloat* scratch, cfloat* out) const
    {
        if (d_outputs == d_size)
            simd::multiply_conjugate(spectrum, response, scratch, d_size);
        else
            simd::multiply_and_fold(spectrum, response, d_size, scratch, d_outputs);
        d_second.run(scratch, out);
    }

private:
    std::size_t d_size, d_outputs;
    cpu_fft d_first, d_second;
};

} // namespace gr::gpudsp
