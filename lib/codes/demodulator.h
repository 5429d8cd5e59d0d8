// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fsk_waveform.h"
#include "core/make_for_backend.h"
#include "dsp/stream_view.h"

namespace gr::gpudsp {

/// Overlap-save frames. They lie on a grid fixed to the stream, so that a value of d does not
/// depend on which call computed it.
struct demod_framing {
    static constexpr int size = 4096;

    /// Below this part of a frame's largest sample, the filters' output is rounding, and d is 0.
    static constexpr float silence = 1e-6F;

    int overlap; ///< Points at the front of a transformed frame that wrap around.
    int delay;   ///< Of the filters.

    GPUDSP_INLINE int hop() const { return size - overlap; }

    /// The output position that point 0 of a transformed frame stands for.
    GPUDSP_INLINE std::int64_t first_output(std::int64_t frame) const
    {
        return frame * hop() - overlap;
    }
    GPUDSP_INLINE std::int64_t first_input(std::int64_t frame) const
    {
        return first_output(frame) + delay;
    }

    /// The frames that give `outputs`, which begin at 0 or later.
    interval frames_for(const interval& outputs) const
    {
        return {outputs.begin / hop(), ceil_div<std::int64_t>(outputs.end, hop())};
    }
    interval inputs_for(const interval& outputs) const
    {
        const interval frames = frames_for(outputs);
        return {first_input(frames.begin), first_input(frames.end - 1) + size};
    }
};

/// One call of the demodulator. Samples outside `inputs` count as 0.
struct demod_task {
    const void* samples;
    interval inputs;
    float* d;
    float* u;
    interval outputs;
    dc_view dc{}; ///< Is subtracted from the samples.
};

class demod_kernels
{
public:
    virtual ~demod_kernels() = default;
    virtual void run(const demod_task& task, sample_format format) = 0;

    /// `responses` holds overlap_save_response() for the filter of a 0, then of a 1.
    static std::unique_ptr<demod_kernels> make(cpu_device& cpu, const demod_framing& framing,
                                               const std::vector<cfloat>& responses);
    static std::unique_ptr<demod_kernels> make(cuda_device& gpu, const demod_framing& framing,
                                               const std::vector<cfloat>& responses);
};

/// Computes any interval of d and u from the samples around it. It keeps no state.
class demodulator
{
public:
    demodulator(device& on, const fsk_signal& signal);

    const demod_framing& framing() const { return d_framing; }
    void run(const demod_task& task) { d_kernels->run(task, d_format); }

    /// The same for samples that have been decoded to cf32.
    void run_decoded(const demod_task& task) { d_kernels->run(task, sample_format::cf32); }

    /// d of a whole stream of cf32 samples, with a 0 on either side. Only for the CPU.
    std::vector<float> padded_d(const std::vector<cfloat>& stream);

private:
    sample_format d_format;
    demod_framing d_framing;
    std::unique_ptr<demod_kernels> d_kernels;
};

} // namespace gr::gpudsp
