// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>

#include "core/stored_sample.h"
#include "cyclo/ordered_sum.h"
#include "dsp/complex.h"

namespace gr::gpudsp {

/// Keeps the stretch of a stream that has most energy, in the back end's memory and without
/// waiting for it. The stretches lie end to end, but the last one ends with the stream.
class excerpt
{
public:
    static constexpr int longest = 1 << 20;

    excerpt(device& on, sample_format format);

    void add(const void* input, std::size_t count);

    /// Queues the copy of the stretch to `out`, and returns its length.
    std::size_t finish(kernel_complex* out);

    void clear() { d_added = 0; }

private:
    void keep_if_strongest();

    device& d_device;
    sample_format d_format;
    buffer<kernel_complex> d_ring, d_kept;
    buffer<double> d_sums;
    std::uint64_t d_added = 0;
};

namespace excerpt_passes {

/// Decodes samples. A NaN or an infinity becomes 0.
struct store {
    sample_format format;
    const void* input;
    kernel_complex* out;
    GPUDSP_INLINE void operator()(int, int n) const
    {
        const kernel_complex value = with_stored_type(format, [&](auto type) {
            const auto sample = static_cast<const decltype(type)*>(input)[n];
            return kernel_complex{sample.real(), sample.imag()};
        });
        out[n] = value.is_finite() ? value : kernel_complex{0, 0};
    }
};

/// The energy of a stretch is added up in three passes, each of which sums runs of this length.
constexpr int run = 128;

struct sum_powers {
    const kernel_complex* samples;
    double* out;
    GPUDSP_INLINE void operator()(int, int i) const
    {
        out[i] = ordered_sum(0, i * run, (i + 1) * run, [&](int n) { return samples[n].power(); });
    }
};

struct sum_runs {
    const double* in;
    double* out;
    GPUDSP_INLINE void operator()(int, int i) const
    {
        out[i] = ordered_sum(0, i * run, (i + 1) * run, [&](int n) { return in[n]; });
    }
};

/// `record` holds the highest energy so far, and whether this stretch has it.
struct compare {
    const double* in;
    bool first;
    double* record;
    GPUDSP_INLINE void operator()(int, int) const
    {
        const double energy =
            ordered_sum(0, 0, excerpt::longest / run / run, [&](int n) { return in[n]; });
        const bool strongest = first || energy > record[0];
        record[0] = strongest ? energy : record[0];
        record[1] = strongest ? 1 : 0;
    }
};

struct keep {
    const double* record;
    const kernel_complex* ring;
    int oldest;
    kernel_complex* out;
    GPUDSP_INLINE void operator()(int, int n) const
    {
        if (record[1] != 0)
            out[n] = ring[(oldest + n) % excerpt::longest];
    }
};

} // namespace excerpt_passes

} // namespace gr::gpudsp
