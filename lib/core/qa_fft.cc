// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cpu_device.h"
#include "core/fft_providers.h"
#include "core/qa_support.h"

#include <dlfcn.h>

namespace gr::gpudsp {
namespace {

class fft_provider : public testing::TestWithParam<const char*>
{
protected:
    void SetUp() override
    {
        if (GetParam() == std::string("mkl") && !mkl_unavailable_reason().empty()) {
            EXPECT_THROW(set_fft_provider("mkl"), std::runtime_error);
            GTEST_SKIP() << mkl_unavailable_reason();
        }
        d_before = set_fft_provider(GetParam());
    }
    void TearDown() override
    {
        if (!d_before.empty())
            set_fft_provider(d_before);
    }

private:
    std::string d_before;
};
INSTANTIATE_TEST_SUITE_P(, fft_provider, testing::Values("fftw", "mkl"),
                         [](const auto& named) { return std::string(named.param); });

TEST_P(fft_provider, every_kind_of_transform_matches_the_dft_in_its_last_row)
{
    constexpr std::size_t rows = 3;
    cpu_device host(1);
    for (const std::size_t size : {45, 128, 1536}) {
        const auto in = host.allocate<cfloat>(rows * size);
        const auto out = host.allocate<cfloat>(rows * size);
        const auto reals = host.allocate<float>(rows * size);
        const auto plan = [&](fft_kind kind) {
            return cpu_fft(kind, size, rows, fft_planning::at_once);
        };
        const auto last_row = [&](const auto& all, std::size_t length, float scale = 1) {
            std::vector<qa::cdouble> row;
            for (std::size_t i = (rows - 1) * length; i < rows * length; ++i)
                row.emplace_back(all.data()[i] * scale);
            return row;
        };
        const auto x = qa::noise(rows * size, size);
        for (std::size_t i = 0; i < x.size(); ++i)
            reals.data()[i] = (in.data()[i] = cfloat(x[i])).real();

        auto row = last_row(in, size);
        plan(fft_kind::forward).run(in.data(), out.data());
        EXPECT_LT(qa::relative_error(last_row(out, size), qa::dft(row)), 5e-7);
        plan(fft_kind::inverse).run(out.data(), in.data());
        EXPECT_LT(qa::relative_error(last_row(in, size, 1.0F / size), row), 5e-7);

        row = last_row(reals, size);
        auto bins = qa::dft(row);
        bins.resize(size / 2 + 1);
        plan(fft_kind::real_forward).run(reals.data(), out.data());
        EXPECT_LT(qa::relative_error(last_row(out, bins.size()), bins), 5e-7);
        plan(fft_kind::real_inverse).run(out.data(), reals.data());
        EXPECT_LT(qa::relative_error(last_row(reals, size, 1.0F / size), row), 5e-7);
    }
}

TEST_P(fft_provider, leaves_fftw_s_functions_to_fftw)
{
    const cpu_fft planned(fft_kind::forward, 1024, 1, fft_planning::at_once);
    // MKL has functions of FFTW's names, so it must stay out of the global scope.
    EXPECT_EQ(dlsym(RTLD_DEFAULT, "DftiComputeForward"), nullptr);
    for (const char* name : {"fftw_execute", "fftwf_execute"}) {
        Dl_info found{};
        ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, name), &found), 0);
        EXPECT_NE(std::string(found.dli_fname).find("libfftw3"), std::string::npos);
    }
}

} // namespace
} // namespace gr::gpudsp
