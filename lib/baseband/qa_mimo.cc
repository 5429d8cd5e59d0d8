// SPDX-License-Identifier: GPL-3.0-or-later
#include "baseband/qa_baseband.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(mimo_on_each_backend);

using signals = std::vector<std::vector<qa::cdouble>>;

std::vector<qa::cdouble> unit_noise(std::size_t count, unsigned seed, double variance = 1)
{
    return qa::store(qa::noise(count, seed, std::sqrt(variance / 2)), sample_format::cf32).values;
}

signals random_inputs(const mimo_config& config, std::size_t subframes)
{
    signals inputs;
    for (int antenna = 0; antenna < config.antennas; ++antenna)
        inputs.push_back(unit_noise(subframes * config.symbols * config.subcarriers, antenna));
    inputs.push_back(
        unit_noise(subframes * config.subcarriers * config.antennas * config.layers, 99));
    return inputs;
}

void expect_float64(const mimo_config& config, const engine_options& options, double tolerance)
{
    constexpr std::size_t subframes = 5;
    const std::size_t width = config.subcarriers;
    const signals inputs = random_inputs(config, subframes);
    const auto got = qa::run_ports(*make_mimo_detector(config, options), inputs, subframes,
                                   sample_format::cf32, 1);
    for (std::size_t i = 0; i < inputs[0].size(); ++i) {
        const std::size_t matrix = i / (config.symbols * width) * width + i % width;
        std::vector<qa::cdouble> y, x;
        for (int antenna = 0; antenna < config.antennas; ++antenna)
            y.push_back(inputs[antenna][i]);
        const qa::detected wanted =
            qa::detect(&inputs.back()[matrix * config.antennas * config.layers], y, config);
        for (int layer = 0; layer < config.layers; ++layer) {
            x.emplace_back(got[layer][2 * i], got[layer][2 * i + 1]);
            ASSERT_NEAR(got.back()[matrix * config.layers + layer] / wanted.sinr[layer], 1,
                        10 * tolerance);
        }
        ASSERT_LT(qa::relative_error(x, wanted.x), tolerance) << i;
    }
}

TEST_P(mimo_on_each_backend, every_shape_matches_float64_for_each_vector)
{
    for (int antennas = 1; antennas <= 8; ++antennas)
        for (int layers = std::max(antennas - 1, 1); layers <= antennas; ++layers) {
            SCOPED_TRACE(testing::Message() << antennas << 'x' << layers);
            const int subcarriers = layers % 2 == 0 ? 37 : 1;
            expect_float64({antennas, layers, 0.05, mimo_method::mmse, subcarriers, 3}, options(),
                           1e-5);
            expect_float64({antennas, layers, 0.05, mimo_method::zero_forcing, subcarriers, 3},
                           options(), 1e-4);
        }
}

TEST_P(mimo_on_each_backend, a_singular_channel_gives_finite_output_and_no_sinr)
{
    for (const mimo_method method : {mimo_method::mmse, mimo_method::zero_forcing})
        for (const double gain : {1e-12, 1.0, 1e12}) {
            const mimo_config config{4, 4, 0.01 * gain * gain, method, 3, 2};
            signals inputs = random_inputs(config, 1);
            std::vector<qa::cdouble>& h = inputs.back();
            for (std::size_t i = 0; i < 16; ++i) {
                h[i] = 0;
                h[16 + i] = gain;
                h[32 + i] = i % 4 == 1 ? h[32 + i - 1] : gain * h[32 + i]; // Two layers alike.
            }
            const auto got = qa::run_ports(*make_mimo_detector(config, options()), inputs, 1);
            for (const auto& plane : got)
                for (const float value : plane)
                    ASSERT_TRUE(std::isfinite(value)) << gain;
            for (std::size_t i = 0; i < 12; ++i)
                EXPECT_EQ(got.back()[i] > 1.001, i >= 10) << i << ' ' << got.back()[i];
        }
}

TEST_P(mimo_on_each_backend, a_nan_spoils_only_its_own_subcarrier)
{
    const mimo_config config{2, 2, 0.1, mimo_method::mmse, 20, 1};
    signals inputs = random_inputs(config, 1);
    inputs[0][3] = inputs[2][4 * 7 + 1] = std::nan("");
    const auto got = qa::run_ports(*make_mimo_detector(config, options()), inputs, 1);
    for (std::size_t k = 0; k < 20; ++k) {
        EXPECT_EQ(std::isnan(got[0][2 * k]), k == 3 || k == 7) << k;
        EXPECT_EQ(std::isnan(got[2][2 * k]), k == 7) << k;
    }
}

/// QPSK through the modulator, two echoes and noise, the demodulator and the detector.
class link
{
public:
    static constexpr std::size_t width = 72, elements = 14 * width, samples = 1920;

    link(const mimo_config& config, std::size_t subframes, const engine_options& options)
        : d_config(config), d_subframes(subframes),
          d_taps(unit_noise(subframes * config.antennas * config.layers * 2, 5, 0.5))
    {
        for (int layer = 0; layer < config.layers; ++layer)
            for (qa::cdouble& value :
                 d_sent.emplace_back(qa::noise(subframes * elements, 10 + layer)))
                value = {std::copysign(M_SQRT1_2, value.real()),
                         std::copysign(M_SQRT1_2, value.imag())};
        const auto x =
            qa::run_ports(*make_ofdm_modulator({128, config.layers}, options), d_sent, subframes);
        signals inputs;
        for (const auto& grid :
             qa::run_ports(*make_ofdm_demodulator({128, config.antennas}, options), received(x),
                           subframes * samples))
            inputs.push_back(qa::as_complex(grid));
        inputs.push_back(channel());
        d_got = qa::run_ports(*make_mimo_detector(config, options), inputs, subframes);
    }

    double bit_error_rate() const
    {
        double errors = 0;
        for (int layer = 0; layer < d_config.layers; ++layer)
            for (std::size_t i = 0; i < d_sent[layer].size(); ++i)
                errors += int{d_got[layer][2 * i] * d_sent[layer][i].real() < 0} +
                          int{d_got[layer][2 * i + 1] * d_sent[layer][i].imag() < 0};
        return errors / (2 * d_config.layers * d_subframes * elements);
    }

    /// What the SINRs foretell, if the interference is as good as Gaussian.
    double foretold_rate() const
    {
        double rate = 0;
        for (const float sinr : d_got.back())
            rate += std::erfc(std::sqrt(sinr / 2)) / 2 / d_got.back().size();
        return rate;
    }

private:
    static constexpr std::size_t echo = 7; ///< Samples, within the prefix.

    const qa::cdouble* taps(std::size_t subframe, int antenna, int layer) const
    {
        return &d_taps[((subframe * d_config.antennas + antenna) * d_config.layers + layer) * 2];
    }

    signals received(const std::vector<std::vector<float>>& sent) const
    {
        signals all;
        for (int antenna = 0; antenna < d_config.antennas; ++antenna) {
            auto& y = all.emplace_back(
                unit_noise(d_subframes * samples, 20 + antenna, d_config.noise_variance));
            for (int layer = 0; layer < d_config.layers; ++layer) {
                const auto x = qa::as_complex(sent[layer]);
                for (std::size_t n = echo; n < y.size(); ++n) {
                    const qa::cdouble* h = taps(n / samples, antenna, layer);
                    y[n] += h[0] * x[n] + h[1] * x[n - echo];
                }
            }
        }
        return all;
    }

    std::vector<qa::cdouble> channel() const
    {
        std::vector<qa::cdouble> h;
        for (std::size_t subframe = 0; subframe < d_subframes; ++subframe)
            for (int k = -36; k <= 36; k += k == -1 ? 2 : 1)
                for (int pair = 0; pair < d_config.antennas * d_config.layers; ++pair) {
                    const qa::cdouble* own = taps(subframe, 0, pair);
                    h.push_back(own[0] + own[1] * std::polar(1.0, -2 * pi * k * echo / 128));
                }
        return h;
    }

    mimo_config d_config;
    std::size_t d_subframes;
    std::vector<qa::cdouble> d_taps;
    signals d_sent;
    std::vector<std::vector<float>> d_got;
};

TEST_P(mimo_on_each_backend, a_whole_link_errs_as_rayleigh_theory_says)
{
    // Zero forcing leaves a diversity of antennas - layers + 1 (Winters, Salz and Gitlin, 1994).
    constexpr double variance = 0.3;
    const double single = (1 - std::sqrt(1 / (1 + 2 * variance))) / 2;
    const link square({2, 2, variance, mimo_method::zero_forcing, 72, 14}, 150, options());
    EXPECT_NEAR(square.bit_error_rate() / single, 1, 0.06);
    EXPECT_NEAR(square.bit_error_rate() / square.foretold_rate(), 1, 0.02);

    const link tall({4, 3, variance, mimo_method::zero_forcing, 72, 14}, 100, options());
    EXPECT_NEAR(tall.bit_error_rate() / (single * single * (3 - 2 * single)), 1, 0.1);

    const link mmse({4, 4, variance, mimo_method::mmse, 72, 14}, 30, options());
    EXPECT_NEAR(mmse.bit_error_rate() / mmse.foretold_rate(), 1, 0.04);
    EXPECT_LT(mmse.bit_error_rate(), single / 2);
}

} // namespace
} // namespace gr::gpudsp
