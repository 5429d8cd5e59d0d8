// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/classifier.h>
#include <gnuradio/gpudsp/engine/training.h>

#include "classify/features.h"
#include "classify/simulator.h"
#include "classify/training.h"

namespace gr::gpudsp::training {

model_format current_format()
{
    return {classify::model::version, classify::feature_count, classify::simulated_labels};
}

examples simulate_examples(std::uint64_t first, std::size_t count,
                           const std::optional<std::string>& model, int threads)
{
    const auto parsed = model ? classify::model::parse(*model, "gpudsp") : classify::model{};
    auto made =
        classify::simulate_examples(first, count, model ? &parsed.ranker : nullptr, threads);
    const std::size_t width = model ? classify::feature_count : classify::cycles::guess_features;
    if (made.features.size() != made.answers.size() * width)
        throw std::logic_error("gpudsp: the features are not as many as the model's format says");
    return {width, std::move(made.features), std::move(made.answers)};
}

feature_meter make_feature_meter(const std::string& model, bool real_input)
{
    return [ranker = classify::model::parse(model, "gpudsp").ranker,
            search = std::make_shared<classify::finder>(classifier_config().fft_size, 0, real_input,
                                                        engine_options{"cpu"})](
               classify::series samples, std::size_t begin, std::size_t end, double low,
               double high) -> std::optional<classify::values> {
        const auto found =
            classify::find_known(*search, std::move(samples), {begin, end}, {low, high});
        if (!found)
            return {};
        return classify::measure(*found, ranker).features;
    };
}

} // namespace gr::gpudsp::training
