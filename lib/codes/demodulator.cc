// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/demodulator.h"

#include "core/pipelined_engine.h"
#include "dsp/dc_estimator.h"
#include "dsp/overlap_save.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr std::size_t frame_size = demod_framing::size;

demod_framing framing_for(const fsk_signal& signal)
{
    const int overlap = static_cast<int>(filter_length(signal)) - 1;
    return {overlap, overlap / 2};
}

std::vector<cfloat> filter_responses(const fsk_signal& signal)
{
    // FFTW reuses a measured plan once it has one. Measuring first keeps a process's first
    // demodulator from rounding its responses differently from the later ones.
    const cpu_fft measured(fft_kind::forward, frame_size);
    std::vector<cfloat> responses = overlap_save_response(tone_filter(signal, 0), frame_size);
    const std::vector<cfloat> of_one = overlap_save_response(tone_filter(signal, 1), frame_size);
    responses.insert(responses.end(), of_one.begin(), of_one.end());
    return responses;
}

class fsk_demodulator final : public pipelined_row_engine
{
public:
    fsk_demodulator(const fsk_signal& signal, const engine_options& options)
        : pipelined_row_engine(options, "fsk_demod"), d_demodulator(backend(), signal),
          d_most_frames(backend().is_gpu() ? 256 : 16 * options.threads), d_format(signal.format),
          d_dc(backend(), plan_dc(signal), (d_most_frames + 1) * demod_framing::size)
    {
        const std::size_t batch = d_most_frames * d_demodulator.framing().hop();
        open_pipeline({item_size(signal.format), 1, 2 * frame_size + d_dc.opening(), batch,
                       batch * row_bytes()});
    }

    std::vector<std::size_t> row_sizes() const override { return {1, 1}; }

private:
    step_outcome step(const step_input& input) override
    {
        const demod_framing& framing = d_demodulator.framing();
        const interval held = interval_of(input);
        const std::int64_t hop = framing.hop();
        const std::int64_t ready =
            input.last ? held.end : (d_dc.knowable(held.end) - framing.delay) / hop * hop;
        const interval outputs{d_done, std::min(ready, d_done + d_most_frames * hop)};
        if (outputs.size() <= 0)
            return {};
        auto* d = static_cast<float*>(input.result);
        d_dc.advance({input.data[0], d_format, held}, framing.inputs_for(outputs).end);
        d_demodulator.run({input.data[0], held, d, d + outputs.size(), outputs, d_dc.view()});
        d_done = outputs.end;

        const std::int64_t kept =
            std::max(std::min(framing.first_input(d_done / hop), d_dc.next_input()), held.begin);
        return {static_cast<std::size_t>(kept - held.begin),
                announce(input, {static_cast<std::size_t>(outputs.size()),
                                 {},
                                 static_cast<std::uint64_t>(outputs.begin),
                                 1})};
    }

    void restart() override
    {
        d_done = 0;
        d_dc.reset();
    }

    demodulator d_demodulator;
    std::int64_t d_most_frames;
    sample_format d_format;
    dc_estimator d_dc;
    std::int64_t d_done = 0;
};

} // namespace

demodulator::demodulator(device& on, const fsk_signal& signal)
    : d_format(signal.format), d_framing(framing_for(signal)),
      d_kernels(make_for_backend<demod_kernels>(on, d_framing, filter_responses(signal)))
{
}

std::vector<float> demodulator::padded_d(const std::vector<cfloat>& stream)
{
    const interval all{0, static_cast<std::int64_t>(stream.size())};
    std::vector<float> d(stream.size() + 2), u(stream.size());
    run({stream.data(), all, &d[1], u.data(), all});
    return d;
}

std::unique_ptr<row_engine> make_fsk_demodulator(const fsk_signal& signal,
                                                 const engine_options& options)
{
    return std::make_unique<fsk_demodulator>(validated_for_samples(signal, "fsk_demod"), options);
}

} // namespace gr::gpudsp
