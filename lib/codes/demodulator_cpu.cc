// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/demodulator.h"

#include "correlate/simd.h"
#include "dsp/overlap_save.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr std::int64_t size = demod_framing::size;

class cpu_demod final : public demod_kernels
{
public:
    cpu_demod(cpu_device& cpu, const demod_framing& framing, const std::vector<cfloat>& responses)
        : d_pool(cpu.pool()), d_framing(framing), d_responses(cpu.upload(responses)),
          d_frames(size), d_scratch(cpu.allocate<cfloat>(d_pool.size() * scratch_rows * size))
    {
    }

    void run(const demod_task& task, sample_format format) override
    {
        const interval frames = d_framing.frames_for(task.outputs);
        d_pool.for_each(frames.size(), [&](std::size_t index, std::size_t worker) {
            run_frame(task, format, frames.begin + index,
                      d_scratch.data() + worker * scratch_rows * size);
        });
    }

private:
    static constexpr std::size_t scratch_rows = 4;

    void run_frame(const demod_task& task, sample_format format, std::int64_t frame,
                   cfloat* scratch) const
    {
        cfloat* work = scratch;
        cfloat* spectrum = scratch + size;
        cfloat* tones = scratch + 2 * size;
        const std::int64_t begin = d_framing.first_input(frame);
        stream_view{task.samples, format, task.inputs}.read({begin, begin + size}, work, task.dc);
        const float scale = correlate_simd::normalise(work, size);
        d_frames.transform(work, spectrum);
        for (const int bit : {0, 1})
            d_frames.filter(spectrum, d_responses.data() + bit * size, work, tones + bit * size);
        auto* d = reinterpret_cast<float*>(work);
        float* u = d + size;
        correlate_simd::discriminate(tones, tones + size, scale, demod_framing::silence, d, u,
                                     size);

        const std::int64_t first = d_framing.first_output(frame);
        const interval kept = task.outputs.within({first + d_framing.overlap, first + size});
        const std::int64_t to = kept.begin - task.outputs.begin;
        std::copy_n(d + (kept.begin - first), kept.size(), task.d + to);
        std::copy_n(u + (kept.begin - first), kept.size(), task.u + to);
    }

    thread_pool& d_pool;
    demod_framing d_framing;
    buffer<cfloat> d_responses;
    overlap_save d_frames;
    buffer<cfloat> d_scratch;
};

} // namespace

std::unique_ptr<demod_kernels> demod_kernels::make(cpu_device& cpu, const demod_framing& framing,
                                                   const std::vector<cfloat>& responses)
{
    return std::make_unique<cpu_demod>(cpu, framing, responses);
}

} // namespace gr::gpudsp
