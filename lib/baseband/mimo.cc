// SPDX-License-Identifier: GPL-3.0-or-later
#include "baseband/matrix_kernels.h"
#include "core/arguments.h"
#include "core/pipelined_engine.h"

#include <atomic>

namespace gr::gpudsp {

namespace {

constexpr const char* block_name = "mimo_detector";
constexpr std::int64_t most_elements = 1 << 24;

class detector final : public pipelined_rows<mimo_engine>
{
public:
    detector(const mimo_config& valid, const engine_options& options)
        : pipelined_rows(options, block_name), d_config(valid), d_variance(valid.noise_variance),
          d_elements(static_cast<std::size_t>(valid.symbols) * valid.subcarriers),
          d_kernels(make_for_backend<matrix_kernels>(backend()))
    {
        const std::size_t channel =
            static_cast<std::size_t>(valid.subcarriers) * valid.antennas * valid.layers;
        d_most = ceil_div<std::size_t>(backend().is_gpu() ? 1 << 20 : 1 << 16,
                                       d_elements * valid.antennas + channel);
        open_pipeline({d_elements * sizeof(cfloat), valid.antennas + std::size_t{1}, 1, d_most,
                       d_most * row_bytes(), channel * sizeof(cfloat)});
    }

    std::vector<std::size_t> row_sizes() const override
    {
        std::vector<std::size_t> sizes(d_config.layers, 2 * d_elements);
        sizes.push_back(static_cast<std::size_t>(d_config.subcarriers) * d_config.layers);
        return sizes;
    }

    void set_noise_variance(double variance) override
    {
        mimo_config changed = d_config;
        changed.noise_variance = variance;
        d_variance = validated(changed, block_name).noise_variance;
    }

private:
    step_outcome step(const step_input& input) override
    {
        const std::size_t rows = std::min(input.count, d_most);
        if (rows == 0)
            return {};
        auto* layers = static_cast<cfloat*>(input.result);
        detection_task task{d_config,
                            rows,
                            ports_of<cfloat>(input.data, d_config.antennas),
                            static_cast<const cfloat*>(input.data[d_config.antennas]),
                            rows_of(layers, d_config.layers, rows * d_elements),
                            reinterpret_cast<float*>(layers + d_config.layers * rows * d_elements)};
        task.config.noise_variance = d_variance;
        d_kernels->run(task);
        return {rows, announce(input, {rows, {}, input.first, 1})};
    }

    void restart() override {}

    const mimo_config d_config;
    std::atomic<double> d_variance;
    std::size_t d_elements; ///< In a subframe of one antenna.
    std::size_t d_most = 0; ///< Subframes in a step.
    std::unique_ptr<matrix_kernels> d_kernels;
};

} // namespace

mimo_method parse_mimo_method(const std::string& name, const std::string& owner)
{
    return static_cast<mimo_method>(argument_check(owner).choice("method", name, {"mmse", "zf"}));
}

const mimo_config& validated(const mimo_config& config, const std::string& owner)
{
    const argument_check check(owner);
    check.within("antennas", config.antennas, 1, most_antennas);
    check.that(config.layers >= 1 && config.layers <= config.antennas, "layers", config.layers,
               text("from 1 to the ", config.antennas, " antennas"));
    check.within("noise_variance", config.noise_variance, 1e-30, 1e30);
    check.within("subcarriers", config.subcarriers, 1, most_elements);
    check.within("symbols", config.symbols, 1, most_elements / config.subcarriers);
    return config;
}

std::unique_ptr<mimo_engine> make_mimo_detector(const mimo_config& config,
                                                const engine_options& options)
{
    return std::make_unique<detector>(validated(config, block_name), options);
}

} // namespace gr::gpudsp
