// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cuda_fft.cuh"
#include "spectrum/frame_accumulator.cuh"

namespace gr::gpudsp {

struct frame_shape {
    int hop, fft_size, taps_per_channel, inputs;
    int points;  ///< Complex points that are transformed.
    bool packed; ///< Each point is two real samples, so that the bins come of untangle().
};

/// Windows and transforms frames of any size, and leaves them in the GPU's memory as
/// [frame][input][point].
class frame_spectra
{
public:
    /// Holds about `bytes` of them.
    frame_spectra(cuda_device& gpu, const spectrum_layout& layout, std::size_t bytes);

    const frame_shape& shape() const { return d_shape; }
    std::size_t most_frames() const { return d_most_frames; }

    /// For untangle().
    const float2* turns() const { return d_turns.data(); }

    /// The run's spectra, until the next call. Counts its clipped samples in `sums`.
    const float2* transform(const step_input& input, const frame_run& run, const row_sums& sums);

private:
    using fused_kernel = void (*)(step_input, sample_format, const float*, frame_shape, frame_run,
                                  row_sums, float2*);

    template <int Size>
    void choose_kernel();

    cuda_device& d_gpu;
    sample_format d_format;
    frame_shape d_shape;
    std::size_t d_most_frames;
    buffer<float> d_window;
    buffer<float2> d_turns, d_spectra;
    fused_kernel d_fused = nullptr;
    launch_shape d_fused_shape;
    std::optional<cuda_fft> d_fft; ///< For the sizes that have no fused kernel.
};

/// A complex sample, or two real ones. Those among the first `counted` add to `clipped`.
template <class Sample>
__device__ __forceinline__ float2 point_of(const Sample* frame, int point, int counted,
                                           unsigned& clipped)
{
    if constexpr (Sample::complex) {
        const Sample sample = frame[point];
        clipped += sample.clipped() && point < counted;
        return {sample.real(), sample.imag()};
    } else {
        const Sample one = frame[2 * point];
        const Sample two = frame[2 * point + 1];
        clipped +=
            (one.clipped() && 2 * point < counted) + (two.clipped() && 2 * point + 1 < counted);
        return {one.real(), two.real()};
    }
}

template <bool Real>
__device__ __forceinline__ float2 weights_of(const float* window, int point)
{
    return Real ? reinterpret_cast<const float2*>(window)[point]
                : float2{window[point], window[point]};
}

} // namespace gr::gpudsp
