// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>

#include "core/numbers.h"
#include "core/stored_sample.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <random>

namespace gr::gpudsp::qa {

using cdouble = std::complex<double>;

/// Runs a test on the CPU and on the GPU. Without a GPU the second is skipped, or fails if
/// GPUDSP_REQUIRE_CUDA=1.
class on_each_backend : public testing::TestWithParam<const char*>
{
protected:
    void SetUp() override
    {
        if (options().backend == "cpu" || cuda_unavailable_reason().empty())
            return;
        const char* required = std::getenv("GPUDSP_REQUIRE_CUDA");
        ASSERT_FALSE(required != nullptr && std::string(required) == "1")
            << cuda_unavailable_reason();
        GTEST_SKIP() << cuda_unavailable_reason();
    }

    static engine_options options(int threads = 1) { return {GetParam(), threads}; }
};

#define GPUDSP_ON_EACH_BACKEND(suite)                                                              \
    using suite = gr::gpudsp::qa::on_each_backend;                                                 \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("cpu", "cuda"),                              \
                             [](const auto& test) { return std::string(test.param); })

inline constexpr std::array all_formats = {
    sample_format::cf32, sample_format::ci16, sample_format::ci8, sample_format::cu8,
    sample_format::rf32, sample_format::ri16, sample_format::ri8};

/// A signal as an engine reads it, and the exact values that those bytes stand for.
struct stored_signal {
    std::vector<char> bytes;
    std::vector<cdouble> values;

    samples view() const { return {{bytes.data()}, values.size()}; }
};

inline stored_signal store(const std::vector<cdouble>& signal, sample_format format)
{
    stored_signal stored;
    with_stored_type(format, [&](auto type) {
        using component = typename decltype(type)::component;
        const auto put = [&](double value) {
            if constexpr (std::is_integral_v<component>) {
                const double scale = sizeof(component) == 2 ? 32768 : 128;
                const double zero = std::is_signed_v<component> ? 0 : 127.5;
                const auto code = static_cast<component>(std::clamp<double>(
                    std::round(value * scale + zero), std::numeric_limits<component>::min(),
                    std::numeric_limits<component>::max()));
                stored.bytes.insert(stored.bytes.end(), reinterpret_cast<const char*>(&code),
                                    reinterpret_cast<const char*>(&code + 1));
                return (code - zero) / scale;
            } else {
                const auto code = static_cast<float>(value);
                stored.bytes.insert(stored.bytes.end(), reinterpret_cast<const char*>(&code),
                                    reinterpret_cast<const char*>(&code + 1));
                return static_cast<double>(code);
            }
        };
        for (const cdouble& value : signal) {
            const double real = put(value.real());
            stored.values.emplace_back(real, type.complex ? put(value.imag()) : 0.0);
        }
    });
    return stored;
}

/// Gaussian noise with standard deviation `sigma` in each component.
inline std::vector<cdouble> noise(std::size_t count, unsigned seed, double sigma = 0.2)
{
    std::mt19937 random(seed);
    std::normal_distribution<double> normal(0.0, sigma);
    std::vector<cdouble> signal(count);
    for (cdouble& value : signal)
        value = {normal(random), normal(random)};
    return signal;
}

/// `frequency` is in cycles a sample.
inline std::vector<cdouble> tone(std::size_t count, double frequency, double amplitude = 1.0)
{
    std::vector<cdouble> signal(count);
    for (std::size_t i = 0; i < count; ++i)
        signal[i] = std::polar(amplitude, 2 * pi * frequency * static_cast<double>(i));
    return signal;
}

/// The DFT in double, of any length, sharing nothing with the code under test.
inline std::vector<cdouble> dft(const std::vector<cdouble>& x)
{
    const std::size_t size = x.size();
    if (size == 1)
        return x;
    std::size_t radix = 2;
    while (size % radix != 0)
        ++radix;
    std::vector<cdouble> spectrum(size);
    std::vector<cdouble> part(size / radix);
    for (std::size_t r = 0; r < radix; ++r) {
        for (std::size_t i = 0; i < part.size(); ++i)
            part[i] = x[i * radix + r];
        const std::vector<cdouble> transformed = dft(part);
        for (std::size_t k = 0; k < size; ++k)
            spectrum[k] += transformed[k % part.size()] *
                           std::polar(1.0, -2 * pi * static_cast<double>(r * k % size) /
                                               static_cast<double>(size));
    }
    return spectrum;
}

/// The norm of the error over the norm; infinite if the lengths differ.
template <class Got, class Wanted>
double relative_error(const std::vector<Got>& got, const std::vector<Wanted>& wanted)
{
    if (got.size() != wanted.size())
        return std::numeric_limits<double>::infinity();
    double error = 0;
    double norm = 0;
    for (std::size_t i = 0; i < got.size(); ++i) {
        error += std::norm(cdouble(got[i]) - cdouble(wanted[i]));
        norm += std::norm(cdouble(wanted[i]));
    }
    return std::sqrt(error / norm);
}

/// Runs a whole stream through `job`. A `cut_seed` other than 0 cuts it at random places.
template <class Result, class Sink>
void run(engine<Result>& job, samples input, Sink&& sink, unsigned cut_seed = 0)
{
    std::mt19937 random(cut_seed);
    std::uniform_real_distribution<double> exponent(0.0, 1.0);
    const auto total = static_cast<double>(input.count);
    while (input.count > 0) {
        samples piece = input;
        if (cut_seed != 0)
            piece.count = std::min(
                input.count, static_cast<std::size_t>(std::pow(total / 4 + 1, exponent(random))));
        feed(job, piece, sink);
        input = input.after(piece.count, job.info());
    }
    finish(job, sink);
    job.reset();
}

/// Every plane of a run's rows, end to end.
inline std::vector<std::vector<float>> run_rows(row_engine& job, const samples& input,
                                                unsigned cut_seed = 0)
{
    const std::vector<std::size_t> sizes = job.row_sizes();
    std::vector<std::vector<float>> planes(sizes.size());
    const auto keep = [&](const row_batch& batch) {
        for (std::size_t i = 0; i < sizes.size(); ++i)
            planes[i].insert(planes[i].end(), batch.planes[i],
                             batch.planes[i] + batch.rows * sizes[i]);
    };
    run(job, input, keep, cut_seed);
    return planes;
}

/// The message of the std::invalid_argument that `attempt` throws.
template <class Attempt>
std::string refusal(Attempt&& attempt)
{
    try {
        attempt();
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
    return "nothing was refused";
}

} // namespace gr::gpudsp::qa
