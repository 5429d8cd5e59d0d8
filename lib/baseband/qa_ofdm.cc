// SPDX-License-Identifier: GPL-3.0-or-later
#include "baseband/qa_baseband.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(ofdm_on_each_backend);

TEST_P(ofdm_on_each_backend, both_directions_match_the_standard_at_every_size_and_prefix)
{
    for (const int size : {128, 256, 512, 1024, 1536, 2048})
        for (const cyclic_prefix prefix : {cyclic_prefix::normal, cyclic_prefix::extended}) {
            SCOPED_TRACE(size + int(prefix));
            const ofdm_config config = validated({size, 1, prefix}, "test");
            const auto grid = qa::noise(config.subframe_symbols() * config.subcarriers, size);
            const auto x = qa::ofdm_signal(grid, config);
            ASSERT_EQ(x.size(), 15U * size);
            const auto sent = qa::run_ports(*make_ofdm_modulator(config, options()), {grid}, 1);
            EXPECT_LT(qa::relative_error(qa::as_complex(sent[0]), x), 5e-7);
            const auto got =
                qa::run_ports(*make_ofdm_demodulator(config, options()), {x}, x.size());
            EXPECT_LT(qa::relative_error(qa::as_complex(got[0]), grid), 5e-7);
        }
}

TEST_P(ofdm_on_each_backend, antennas_formats_a_late_start_and_an_unfinished_end_survive_any_cuts)
{
    for (const sample_format format :
         {sample_format::cf32, sample_format::ci16, sample_format::cu8}) {
        const ofdm_config config{128, 8, cyclic_prefix::normal, 126, format};
        constexpr std::size_t start = 2500, symbols = 5 * 14 + 8;
        std::vector<std::vector<qa::cdouble>> grids, inputs;
        for (int antenna = 0; antenna < config.antennas; ++antenna) {
            grids.push_back(qa::noise(symbols * 126, antenna));
            inputs.push_back(qa::ofdm_signal(grids.back(), config));
            inputs.back().insert(inputs.back().begin(), start, 0.5);
            inputs.back().insert(inputs.back().end(), 136, 0.5); // A symbol less one sample.
            grids.back().resize(6 * 14 * 126);
        }
        const auto job = make_ofdm_demodulator(config, options());
        job->set_start(start);
        const auto whole = qa::run_ports(*job, inputs, inputs[0].size(), format);
        const auto cut = qa::run_ports(*job, inputs, inputs[0].size(), format, 3);
        for (int antenna = 0; antenna < config.antennas; ++antenna) {
            EXPECT_LT(qa::relative_error(qa::as_complex(whole[antenna]), grids[antenna]),
                      format == sample_format::cu8 ? 0.02 : 1e-4);
            EXPECT_LT(qa::relative_error(cut[antenna], whole[antenna]), 5e-7);
        }
    }
}

TEST(ofdm, a_wrong_argument_is_named)
{
    const auto refusal = [](const ofdm_config& config) {
        return qa::refusal([&] { make_ofdm_demodulator(config, {"cpu"}); });
    };
    EXPECT_EQ(refusal({1000}),
              "ofdm_demodulator: fft_size is 1000, but must be 128, 256, 512, 1024, 1536 or 2048");
    EXPECT_NE(refusal({128, 9}).find("antennas is 9"), std::string::npos);
    EXPECT_NE(refusal({128, 1, {}, 128}).find("subcarriers is 128"), std::string::npos);
    EXPECT_NE(refusal({128, 1, {}, 0, sample_format::rf32}).find("complex"), std::string::npos);
}

} // namespace
} // namespace gr::gpudsp
