// SPDX-License-Identifier: GPL-3.0-or-later
// What the host tells the coherent fit, which runs on either back end.
//
// The fit is written once, for a `Group`: one CPU thread, or one block of a GPU. Its members share
// their *rooms* and their scratch memory, and write to them only within these calls.
//   Group::each(count, work)   calls work(0) to work(count - 1), in any order.
//   Group::once(work)          calls work() once.
//   Group::sum(count, term)    gives every member the sum of a few terms. It writes nothing.
//   Group::tabulate(rows, count, term_of, keep)
//                              calls keep(row, sum) with the sum of term_of(row)(i), in double.
//                              `count` is even.
//   Group::sums(chunks, term, out)
//                              sets out[k] to the sum of term(n) over chunk k.
//   Group::correlate(a, b, chunks, lags, out)
//                              sets out[k * lags + l] to the sum of a[n + l] conj(b[n]) over
//                              chunk k. `lags` is a multiple of lag_tile.
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include "core/make_for_backend.h"
#include "dsp/phasor.h"
#include "dsp/stream_view.h"
#include "dsp/thread_group.h"

/// For long steps with several callers, whose copies would take a minute to compile for a GPU.
#define GPUDSP_COLLECTIVE_CALL GPUDSP_COLLECTIVE __attribute__((noinline))

namespace gr::gpudsp {

constexpr int lag_tile = 32;
constexpr int most_chunks = 256;
constexpr int most_fine_lags = 128;
constexpr int coarse_lags = 64;

/// `length` places from `first` on, in `count` nearly equal parts.
struct chunking {
    int first, length, count;

    GPUDSP_INLINE int begin(int chunk) const
    {
        return first + static_cast<int>(std::int64_t{length} * chunk / count);
    }

    /// Of a chunk's centre, from -0.5 to 0.5.
    GPUDSP_INLINE float time(int chunk) const { return (chunk + 0.5F) / count - 0.5F; }
};

struct fit_code {
    int bits;
    const std::int16_t* balance; ///< The sum of the levels on the air before each bit, and of all.
    const kernel_complex* recorded; ///< With an RMS of 1. Null if the bits make the packet.
    int recorded_length;
};

/// A *lobe* is about the width of the correlation's peak: a bit, or less with a wide deviation. The
/// fit works on two grids, a fine one of up to 14 points to a lobe and a coarse one of about 2.
struct fit_plan {
    static constexpr int corner_reach = 4, corner_steps = 128;

    /// With fewer points to a lobe, the tones lie in the top of the band, which the paths leave
    /// out.
    static constexpr float narrowest_lobe = 1.5F;

    keying modulation;
    double sample_rate, samples_per_bit;
    double offset;     ///< Cycles a sample.
    double index;      ///< Turns of the phase in a bit.
    float bit_blur;    ///< Standard deviation of GFSK's filter, in bits.
    float max_carrier; ///< Cycles a sample by which a packet may miss its peak's carrier.
    bool can_clip;     ///< The receiver gave integers.
    int fine_step;     ///< Samples
    int coarse_step;   ///< Fine points
    float lobe;        ///< Fine points
    int fine_lags;
    int guard; ///< Samples on either side of a peak's packet that may be read.
    int pad;   ///< Points on either side of a packet in each array.
    std::size_t array_size, work_size;

    /// What a Gaussian filter adds to a ramp, in steps of its standard deviation from the corner.
    const float* corner;

    /// Three arrays and a work area.
    GPUDSP_INLINE std::size_t scratch_size() const { return 3 * array_size + work_size; }
};

/// What is known of a transmitter before the fit. A `sigma` is a standard deviation.
struct transmitter_prior {
    float frequency = 0; ///< Hz from the peak's carrier.
    float deviation_error = 0, deviation_sigma = 0;
    float rate_error = 0, rate_sigma = 0;
};

constexpr float unknown_deviation_sigma = 0.1F, unknown_rate_sigma = 0.01F;

/// A packet that is looked for coherently, within `reach` samples of its peak's lag.
struct faint_look {
    static constexpr int chunks = 32, frequencies = 33;

    /// The chunks are added coherently in 1, 4 and 32 segments, and the segments' powers in turn.
    static constexpr int splits = 3;
    GPUDSP_INLINE static constexpr int segments(int split)
    {
        return split == 0 ? 1 : split == 1 ? 4 : chunks;
    }

    transmitter_prior prior;
    int reach = 0;
    float thresholds[splits] = {}; ///< In units of a segment's noise.
};

struct fit_job {
    fit_plan plan;
    const fit_code* codes;
    stream_view samples;
    dc_view dc;
    code_peak* peaks;
    const std::uint32_t* count; ///< Of the peaks.

    /// One for each peak, or null if the demodulator found them. A look with no reach is a packet
    /// that another coherent search has found.
    const faint_look* looks;
};

/// Queues the fit of a job's peaks.
class fit_kernels
{
public:
    virtual ~fit_kernels() = default;

    /// In the compute stream.
    virtual void run(const fit_job& job) = 0;

    /// After the compute stream's work so far, and before the download stream's from now on. A few
    /// such jobs run at once.
    virtual void run_aside(const fit_job& job) { run(job); }

    static std::unique_ptr<fit_kernels> make(cpu_device& cpu, const fit_plan& plan);
    static std::unique_ptr<fit_kernels> make(cuda_device& gpu, const fit_plan& plan);
};

/// exp(j 2 pi turns) for a few turns at most. It is several times faster than phasor().
GPUDSP_INLINE kernel_complex turned(float turns)
{
    // Taylor's series for a quarter of the angle, which is then doubled twice.
    constexpr float rounder = 3 << 22; // Adding it leaves no bits for a fraction.
    const float x = static_cast<float>(pi / 2) * (turns - ((turns + rounder) - rounder));
    const float q = x * x;
    const float s =
        x * (1 + q * (-1.0F / 6 + q * (1.0F / 120 + q * (-1.0F / 5040 + q * (1.0F / 362880)))));
    const float c = 1 + q * (-0.5F + q * (1.0F / 24 + q * (-1.0F / 720 + q * (1.0F / 40320))));
    const float sine = 2 * s * c, cosine = 1 - 2 * s * s;
    return {1 - 2 * sine * sine, 2 * sine * cosine};
}

/// The same for up to 2^31 turns.
GPUDSP_INLINE kernel_complex turned_far(double turns)
{
    return turned(static_cast<float>(turns - static_cast<int>(turns)));
}

GPUDSP_INLINE float turns_of(kernel_complex a)
{
    return atan2f(a.y, a.x) * static_cast<float>(0.5 / pi);
}
GPUDSP_INLINE float squared(kernel_complex a) { return a.x * a.x + a.y * a.y; }
GPUDSP_INLINE kernel_complex minus(kernel_complex a, kernel_complex b)
{
    return {a.x - b.x, a.y - b.y};
}

template <class T>
GPUDSP_INLINE T limited(T value, T low, T high)
{
    return value < low ? low : value > high ? high : value;
}

/// The place of the largest value from `first` to before `end`, or `preferred` if none is larger.
GPUDSP_INLINE int place_of_largest(const float* values, int first, int end, int preferred)
{
    float largest = values[preferred];
    for (int i = first; i < end; ++i)
        if (values[i] > largest) {
            largest = values[i];
            preferred = i;
        }
    return preferred;
}

} // namespace gr::gpudsp
