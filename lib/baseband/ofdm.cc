// SPDX-License-Identifier: GPL-3.0-or-later
#include "baseband/ofdm_kernels.h"
#include "core/arguments.h"
#include "core/pipelined_engine.h"

#include <algorithm>
#include <map>

namespace gr::gpudsp {

namespace {

class demodulator final : public pipelined_rows<ofdm_demodulator_engine>
{
public:
    demodulator(const ofdm_config& valid, const engine_options& options)
        : pipelined_rows(options, "ofdm_demodulator"), d_layout(valid),
          d_symbols(valid.subframe_symbols()), d_samples(valid.subframe_samples()),
          d_most(subframes_in_batch(valid, backend())),
          d_kernels(make_for_backend<ofdm_kernels>(backend(), valid, d_most * d_symbols))
    {
        open_pipeline({item_size(valid.format), static_cast<std::size_t>(valid.antennas), d_samples,
                       d_most * d_samples, d_most * row_bytes()});
    }

    std::vector<std::size_t> row_sizes() const override
    {
        return std::vector<std::size_t>(d_layout.antennas, 2 * d_symbols * d_layout.subcarriers);
    }

    void set_start(std::uint64_t sample) override { d_start = sample; }

private:
    step_outcome step(const step_input& input) override
    {
        if (input.first < d_start)
            return {std::min<std::size_t>(input.count, d_start - input.first)};
        const std::size_t whole = std::min(input.count / d_samples, d_most);
        const bool unfinished = whole == 0 && input.last;
        const std::size_t symbols =
            unfinished ? d_layout.symbols_in(input.count) : whole * d_symbols;
        if (symbols == 0)
            return {};
        const std::size_t rows = unfinished ? 1 : whole;
        const std::size_t bytes = announce(input, {rows, {}, input.first, d_samples});
        if (unfinished)
            backend().zero(input.result, bytes, stream_id::compute);
        d_kernels->demodulate(ports_of<char>(input.data, d_layout.antennas),
                              rows_of(static_cast<cfloat*>(input.result), d_layout.antennas,
                                      rows * d_symbols * d_layout.subcarriers),
                              symbols);
        return {unfinished ? input.count : whole * d_samples, bytes};
    }

    void restart() override {}

    ofdm_layout d_layout;
    std::size_t d_symbols, d_samples; ///< In a subframe.
    std::size_t d_most;               ///< Subframes in a step.
    std::unique_ptr<ofdm_kernels> d_kernels;
    std::uint64_t d_start = 0;
};

/// A result is one subframe, so that a block knows where each subframe's tags belong.
class modulator final : public pipelined_row_engine
{
public:
    modulator(const ofdm_config& valid, const engine_options& options)
        : pipelined_rows(options, "ofdm_modulator"), d_antennas(valid.antennas),
          d_symbols(valid.subframe_symbols()), d_samples(valid.subframe_samples()),
          d_kernels(make_for_backend<ofdm_kernels>(backend(), valid, d_symbols))
    {
        open_pipeline({d_symbols * valid.subcarriers * sizeof(cfloat), d_antennas, 1,
                       subframes_in_batch(valid, backend()), d_samples * row_bytes()});
    }

    std::vector<std::size_t> row_sizes() const override
    {
        return std::vector<std::size_t>(d_antennas, 2);
    }

private:
    step_outcome step(const step_input& input) override
    {
        if (input.count == 0)
            return {};
        d_kernels->modulate(ports_of<cfloat>(input.data, d_antennas),
                            rows_of(static_cast<cfloat*>(input.result), d_antennas, d_samples),
                            d_symbols);
        return {1, announce(input, {d_samples, {}, input.first, 0, 0, 1})};
    }

    void restart() override {}

    std::size_t d_antennas, d_symbols, d_samples;
    std::unique_ptr<ofdm_kernels> d_kernels;
};

} // namespace

cyclic_prefix parse_cyclic_prefix(const std::string& name, const std::string& owner)
{
    return static_cast<cyclic_prefix>(
        argument_check(owner).choice("prefix", name, {"normal", "extended"}));
}

ofdm_config validated(ofdm_config config, const std::string& owner)
{
    const std::map<int, int> subcarriers{{128, 72},   {256, 180},  {512, 300},
                                         {1024, 600}, {1536, 900}, {2048, 1200}};
    const argument_check check(owner);
    check.that(subcarriers.count(config.fft_size) == 1, "fft_size", config.fft_size,
               "128, 256, 512, 1024, 1536 or 2048");
    check.within("antennas", config.antennas, 1, most_antennas);
    if (config.subcarriers == 0)
        config.subcarriers = subcarriers.at(config.fft_size);
    check.that(config.subcarriers > 0 && config.subcarriers < config.fft_size &&
                   config.subcarriers % 2 == 0,
               "subcarriers", config.subcarriers, text("even, from 2 to ", config.fft_size - 2));
    check.that(is_complex(config.format), "format", "real", "complex: cf32, ci16, ci8 or cu8");
    return config;
}

std::unique_ptr<ofdm_demodulator_engine> make_ofdm_demodulator(const ofdm_config& config,
                                                               const engine_options& options)
{
    return std::make_unique<demodulator>(validated(config, "ofdm_demodulator"), options);
}

std::unique_ptr<row_engine> make_ofdm_modulator(const ofdm_config& config,
                                                const engine_options& options)
{
    return std::make_unique<modulator>(validated(config, "ofdm_modulator"), options);
}

} // namespace gr::gpudsp
