// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/mimo_detector.h>

#include "blocks/adapter/row_adapter.h"

namespace gr::gpudsp {

namespace {

constexpr const char* mimo_detector_name = "mimo_detector";
constexpr double subframes_a_second = 1e3;

class mimo_detector_impl final : public mimo_detector, public row_adapter
{
public:
    mimo_detector_impl(const mimo_config& config, const block_options& given)
        : gr::block(mimo_detector_name, no_ports(), no_ports()),
          row_adapter(given, subframes_a_second, sample_format::cf32),
          d_engine(make_mimo_detector(config, options()))
    {
        std::vector<std::size_t> vectors = d_engine->row_sizes();
        vectors.push_back(d_engine->info().last_item_size / sizeof(float));
        for (const std::size_t floats : vectors)
            refuse_exploding_vector(mimo_detector_name, "subcarriers", config.subcarriers, floats);
        adopt(d_engine, config.layers);
    }

    void set_noise_variance(double variance) override { d_engine->set_noise_variance(variance); }

private:
    bool input_is_samples() const override { return false; }

    std::shared_ptr<mimo_engine> d_engine;
};

} // namespace

mimo_detector::sptr mimo_detector::make(const mimo_config& config, const block_options& options)
{
    return gnuradio::make_block_sptr<mimo_detector_impl>(config, options);
}

} // namespace gr::gpudsp
