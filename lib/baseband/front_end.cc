// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/baseband_arrays.h>
#include <gnuradio/gpudsp/engine/low_latency.h>

#include "baseband/ofdm_kernels.h"
#include "core/arguments.h"
#include "core/nvtx_range.h"
#include "core/work_graph.h"

#include <cstring>

namespace gr::gpudsp {

namespace {

constexpr const char* owner = "lte_front_end";

/// A subframe's input and its output each lie in one piece, so that each crosses the link in one
/// copy. On the CPU the kernels work on the user's buffers themselves.
class front_end final : public lte_front_end
{
public:
    front_end(const front_end_config& valid, const engine_options& options)
        : d_config(valid),
          d_mimo(validated(mimo_config{valid.ofdm.antennas, valid.layers, valid.noise_variance,
                                       valid.method, valid.ofdm.subcarriers,
                                       valid.ofdm.subframe_symbols()},
                           owner)),
          d_device(device::open(options, owner)),
          d_ofdm(
              make_for_backend<ofdm_kernels>(*d_device, valid.ofdm, std::size_t(d_mimo.symbols))),
          d_matrices(*d_device), d_grid(d_device->allocate<cfloat>(d_mimo.antennas * elements()))
    {
        if (d_device->is_gpu()) {
            d_input = d_device->allocate<char>(input_bytes());
            d_output = d_device->allocate<char>(output_bytes());
        }
        for (int index = 0; index < valid.buffers; ++index)
            add_subframe();
    }

    const front_end_config& config() const override { return d_config; }
    const subframe_buffer& buffer(std::size_t index) const override { return at(index).view; }

    void process(std::size_t index) override
    {
        const nvtx_range profiled("lte_front_end");
        d_device->activate();
        at(index).work->run();
    }

private:
    using bytes = gpudsp::buffer<char>;

    struct subframe {
        bytes input, output;
        subframe_buffer view;
        std::unique_ptr<work_graph> work;
    };

    const subframe& at(std::size_t index) const
    {
        if (index >= d_subframes.size())
            throw std::out_of_range(
                text(owner, ": there is no buffer ", index, " among ", d_subframes.size()));
        return d_subframes[index];
    }

    std::size_t elements() const
    {
        return static_cast<std::size_t>(d_mimo.symbols) * d_mimo.subcarriers;
    }
    std::size_t sinr_count() const
    {
        return static_cast<std::size_t>(d_mimo.subcarriers) * d_mimo.layers;
    }
    std::size_t antenna_bytes() const
    {
        return d_config.ofdm.subframe_samples() * item_size(d_config.ofdm.format);
    }
    std::size_t channel_at() const { return d_mimo.antennas * antenna_bytes(); }
    std::size_t sinr_at() const { return d_mimo.layers * elements() * sizeof(cfloat); }
    std::size_t input_bytes() const
    {
        return channel_at() + sinr_count() * d_mimo.antennas * sizeof(cfloat);
    }
    std::size_t output_bytes() const { return sinr_at() + sinr_count() * sizeof(float); }

    void compute(const char* input, char* output)
    {
        d_ofdm->demodulate(rows_of(input, d_mimo.antennas, antenna_bytes()),
                           rows_of(d_grid.data(), d_mimo.antennas, elements()), d_mimo.symbols);
        d_matrices.detect(
            d_mimo, 1, d_grid.data(), reinterpret_cast<const cfloat*>(input + channel_at()),
            reinterpret_cast<cfloat*>(output), reinterpret_cast<float*>(output + sinr_at()));
    }

    void queue(const char* input, char* output)
    {
        if (!d_device->is_gpu())
            return compute(input, output);
        d_device->copy(d_input.data(), input, d_input.bytes(), stream_id::compute);
        compute(d_input.data(), d_output.data());
        d_device->copy(output, d_output.data(), d_output.bytes(), stream_id::compute);
    }

    void add_subframe()
    {
        subframe added{d_device->allocate_host<char>(input_bytes()),
                       d_device->allocate_host<char>(output_bytes()),
                       {},
                       {}};
        char* input = added.input.data();
        char* output = added.output.data();
        std::memset(input, 0, input_bytes());
        added.view = {input, reinterpret_cast<cfloat*>(input + channel_at()),
                      reinterpret_cast<const cfloat*>(output),
                      reinterpret_cast<const float*>(output + sinr_at())};
        added.work = make_for_backend<work_graph>(
            *d_device, std::function<void()>([this, input, output] { queue(input, output); }));
        d_subframes.push_back(std::move(added));
    }

    front_end_config d_config;
    mimo_config d_mimo;
    std::unique_ptr<device> d_device;
    std::unique_ptr<ofdm_kernels> d_ofdm;
    small_matrices d_matrices;
    gpudsp::buffer<cfloat> d_grid;
    bytes d_input, d_output; ///< On a GPU.
    std::vector<subframe> d_subframes;
};

} // namespace

std::unique_ptr<lte_front_end> lte_front_end::make(const front_end_config& config,
                                                   const engine_options& options)
{
    front_end_config valid = config;
    valid.ofdm = validated(config.ofdm, owner);
    argument_check(owner).within("buffers", config.buffers, 1, 256);
    return std::make_unique<front_end>(valid, options);
}

} // namespace gr::gpudsp
