// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/carrier_excision.h"

#include "core/qa_support.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(carrier_excision);

TEST_P(carrier_excision, a_carrier_lasts_to_the_stream_s_end_and_fills_no_missing_sample)
{
    const auto on = device::open(options(), "test");
    const carrier_plan plan = plan_excision({8e6, 1e6, 380e3}, {0}, 8192, 1 << 16);
    ASSERT_GT(plan.ahead, 0);
    // The stream ends within a survey.
    const interval all{0, plan.survey_inputs(8).end - 100};
    std::vector<qa::cdouble> x = qa::noise(all.size(), 1, 0.01);
    const std::vector<qa::cdouble> carrier = qa::tone(x.size(), 0.0475);
    std::transform(x.begin(), x.end(), carrier.begin(), x.begin(), std::plus());
    constexpr std::int64_t missing = 50'000;
    x[missing] = NAN;
    const buffer<char> stored = on->upload(qa::store(x, sample_format::cf32).bytes);
    const stream_view input{stored.data(), sample_format::cf32, all};

    carrier_survey survey(*on, plan, all.size());
    survey.measure(input, {}, all.end);
    survey.decide(all.end);
    const buffer<cfloat> out = on->allocate<cfloat>(2);
    carrier_remover remover(*on, plan);
    remover.run(input, {}, survey.view(), {missing, missing + 2}, out.data());
    std::array<cfloat, 2> cleaned{};
    std::array<band_set, 9> bands{};
    on->copy(cleaned.data(), out.data(), out.bytes(), stream_id::compute);
    on->copy(bands.data(), survey.view().values, sizeof bands, stream_id::compute);
    on->synchronize();
    EXPECT_FALSE(std::abs(cleaned[0]) > 0);
    EXPECT_LT(std::abs(cleaned[1]), 0.1);
    for (const band_set lasting : bands)
        EXPECT_EQ(lasting >> 3 & 1, 1U); // 0.0475 cycles a sample, in 64 bands.
}

} // namespace
} // namespace gr::gpudsp
