// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/training.h>

#include "classify/meter.h"
#include "classify/simulator/simulator.h"
#include "core/qa_support.h"

namespace gr::gpudsp::qa {
namespace {

GPUDSP_ON_EACH_BACKEND(classifier_meter);

TEST_P(classifier_meter, features_and_odds_of_simulated_signals_are_those_of_one_cpu_thread)
{
    using namespace classify;
    const model trained = model::load("");
    finder search(256, 0, false, {"cpu"});
    std::vector<candidate> found;
    for (std::uint64_t seed = 0; found.size() < 12; ++seed)
        if (scene made = simulate(seed, false); !made.real)
            search.run(std::move(made.samples),
                       [&](candidate each) { found.push_back(std::move(each)); });
    // Each factor that a transform's size can have, and the shortest and longest signals.
    for (const std::size_t size : {32, 5000, 6000, 7000, 49152}) {
        const std::vector<cdouble> x = noise(size, size, std::sqrt(0.5));
        found.push_back(found.front());
        found.back().signal = {{x.begin(), x.end()}, 1, 0.31, 3, {x.begin(), x.end()}};
    }
    const auto on = device::open(options(2), "test");
    const auto got = make_for_backend<meter>(*on, trained)->measure(found);
    const auto wanted = make_for_backend<meter>(search.backend(), trained)->measure(found);
    // Rounding can tip a choice between two equal lines, and with it some features.
    int differing = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
        for (int k = 0; k < feature_count; ++k) {
            ASSERT_TRUE(std::isfinite(got[i].features[k])) << i << ' ' << k;
            differing += std::abs(got[i].features[k] - wanted[i].features[k]) > 0.01 ? 1 : 0;
        }
        for (std::size_t k = 0; k < trained.labels.size(); ++k)
            EXPECT_NEAR(got[i].odds[k], wanted[i].odds[k], 0.02) << i << ' ' << k;
    }
    EXPECT_LT(differing, found.size() * feature_count / 200);
}

TEST(classifier_training, examples_are_finite_and_do_not_depend_on_threads)
{
    const auto one = training::simulate_examples(7, 26, classify::built_in_model, 1);
    EXPECT_GE(one.answers.size(), 20U);
    EXPECT_TRUE(std::isfinite(classify::mean_of(one.features)));
    EXPECT_EQ(one.features,
              training::simulate_examples(7, 26, classify::built_in_model, 3).features);
}

} // namespace
} // namespace gr::gpudsp::qa
