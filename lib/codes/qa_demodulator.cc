// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/qa_fsk.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(demodulator_on_each_backend);

TEST_P(demodulator_on_each_backend, every_format_matches_the_definition_however_it_is_cut)
{
    const double samples_per_bit[] = {8, 2, 7.5, 25, 100.3, 3.7, 1000};
    for (std::size_t i = 0; i < qa::all_formats.size(); ++i) {
        const fsk_signal signal{1e6, 1e6 / samples_per_bit[i], 0.4e6 / samples_per_bit[i], 210e3,
                                qa::all_formats[i]};
        const auto x = qa::store(qa::noise(8000 + i, i), signal.format);
        const auto job = make_fsk_demodulator(signal, options(2));
        const auto got = qa::run_rows(*job, x.view());
        const auto wanted = qa::demodulated(x.values, signal);
        EXPECT_LT(qa::relative_error(got[0], wanted[0]), 1e-5) << i;
        EXPECT_LT(qa::relative_error(got[1], wanted[1]), 1e-5) << i;
        EXPECT_EQ(qa::run_rows(*job, x.view(), i + 1), got);
    }
}

TEST_P(demodulator_on_each_backend, gives_one_value_for_each_sample_of_a_short_stream)
{
    const auto job = make_fsk_demodulator(qa::design_case, options());
    for (const std::size_t count : {0, 1, 103, 3890, 3891, 3993}) {
        const auto x = qa::store(qa::noise(count, 1), sample_format::cf32);
        EXPECT_EQ(qa::run_rows(*job, x.view())[0].size(), count);
    }
}

TEST_P(demodulator_on_each_backend, a_sample_that_is_not_finite_counts_as_zero)
{
    const auto job = make_fsk_demodulator(qa::design_case, options());
    const auto with = [&](qa::cdouble value) {
        auto x = qa::noise(5000, 1);
        x[1234] = value;
        return qa::run_rows(*job, qa::store(x, sample_format::cf32).view());
    };
    EXPECT_EQ(with({NAN, 1}), with(0));
    EXPECT_EQ(with({1, -INFINITY}), with(0));
}

TEST(demodulator, refusals_name_the_argument_and_its_range)
{
    const auto refusal = [](const fsk_signal& signal) {
        return qa::refusal([&] { make_fsk_demodulator(signal, {"cpu"}); });
    };
    EXPECT_EQ(refusal({6e6, 4e6, 1e5}), "fsk_demod: bit_rate is 4000000, but must be from 2000 to "
                                        "3000000 (a bit lasts 2 to 3000 samples)");
    EXPECT_EQ(refusal({1e6, 1e4, 1e4, 6e5}),
              "fsk_demod: offset is 600000, but must be from -500000 to 500000");
    EXPECT_EQ(refusal({NAN, 1e4, 1e4}).find("fsk_demod: sample_rate is nan"), 0U);
    EXPECT_EQ(refusal({1e6, 1e4, 0}).find("fsk_demod: deviation is 0"), 0U);
    EXPECT_EQ(refusal({1e6, 1e4, 1e4, 0, sample_format::ri16}).find("fsk_demod: offset is 0"), 0U);
}

} // namespace
} // namespace gr::gpudsp
