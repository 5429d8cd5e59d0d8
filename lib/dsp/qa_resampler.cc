// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/qa_support.h"
#include "dsp/line_logic.h"
#include "dsp/line_remover.h"
#include "dsp/resampler.h"

namespace gr::gpudsp::qa {

namespace {

GPUDSP_ON_EACH_BACKEND(resampling);

TEST_P(resampling, a_tone_in_the_band_is_moved_and_one_beyond_it_is_gone)
{
    const auto on = device::open(options(), "test");
    for (const double ratio : {0.37, 1.0, 15.9}) {
        constexpr double shift = -0.21;
        const double cutoff = 0.3 / std::max(ratio, 1.0);
        const double inside = 0.75 * cutoff;
        std::vector<cdouble> x = tone(6000, shift + inside, 0.4);
        const std::vector<cdouble> beyond = tone(x.size(), shift - 1.25 * cutoff, 0.4);
        std::transform(x.begin(), x.end(), beyond.begin(), x.begin(), std::plus());
        const buffer<char> input = on->upload(store(x, sample_format::ci16).bytes);

        resampler filter(*on, low_pass(cutoff), ratio, shift, 300.25);
        const interval outputs{40, 240};
        ASSERT_LE(outputs.end, filter.outputs_within(6000));
        const buffer<cfloat> output = on->allocate<cfloat>(outputs.size());
        filter.run({input.data(), sample_format::ci16, {0, 6000}}, outputs, output.data());
        std::vector<cfloat> got(output.size());
        on->copy(got.data(), output.data(), output.bytes(), stream_id::compute);
        on->synchronize();
        for (std::int64_t j = outputs.begin; j < outputs.end; ++j) {
            const cdouble wanted = std::polar(0.4, 2 * pi * inside * (300.25 + j * ratio));
            ASSERT_LT(std::abs(cdouble(got[j - outputs.begin]) - wanted), 4e-3) << ratio;
        }
    }
}

TEST(line_removal, noise_stays_in_place_and_a_carrier_goes)
{
    const std::vector<cdouble> quiet = noise(20001, 1, 0.1);
    for (const double amplitude : {0.0, 3.0}) {
        const std::vector<cdouble> carrier = tone(quiet.size(), 0.1234, amplitude);
        std::vector<cfloat> x(quiet.size());
        std::transform(quiet.begin(), quiet.end(), carrier.begin(), x.begin(),
                       [](cdouble a, cdouble b) { return cfloat(a + b); });
        const std::vector<cfloat> cleaned = line_remover(4096)(x);
        ASSERT_EQ(cleaned.size(), x.size());
        // A carrier that starts or stops is no line there.
        const std::size_t edge = amplitude > 0 ? 1000 : 0;
        double error = 0;
        for (std::size_t i = edge; i < x.size() - edge; ++i)
            error += std::norm(cdouble(cleaned[i]) - quiet[i]) / static_cast<double>(x.size());
        EXPECT_LT(error / 0.02, amplitude > 0 ? 0.1 : 0.005) << amplitude;
    }
}

TEST_P(resampling, lines_are_removed_in_pieces_as_from_a_whole_stream_on_the_host)
{
    const std::vector<cdouble> quiet = noise(9001, 1, 0.1), carrier = tone(9001, 0.1234);
    std::vector<cfloat> x(quiet.size());
    std::transform(quiet.begin(), quiet.end(), carrier.begin(), x.begin(),
                   [](cdouble a, cdouble b) { return cfloat(a + b); });
    const auto on = device::open(options(), "test");
    const buffer<cfloat> in = on->upload(x), out = on->allocate<cfloat>(x.size());
    const auto remover = make_for_backend<line_kernels>(*on);
    for (const interval wanted : {interval{0, 2048}, {2048, 6144}, {6144, 9001}})
        remover->run({in.data(), sample_format::cf32, {0, 9001}}, wanted,
                     out.data() + wanted.begin);
    std::vector<cfloat> cleaned(x.size());
    on->copy(cleaned.data(), out.data(), out.bytes(), stream_id::compute);
    on->synchronize();
    EXPECT_LT(relative_error(cleaned, line_remover(line_kernels::frame)(x)), 1e-4);
}

} // namespace

} // namespace gr::gpudsp::qa
