// SPDX-License-Identifier: GPL-3.0-or-later
#include "baseband/qa_baseband.h"

#include <sched.h>

#include <cstring>

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define GPUDSP_COUNTS_ALLOCATIONS

namespace {
thread_local std::size_t allocations = 0;
}

// These stand in front of the C library's, for C++ and for FFTW alike.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);

void* malloc(std::size_t bytes) noexcept
{
    ++allocations;
    return __libc_malloc(bytes);
}

void* memalign(std::size_t alignment, std::size_t bytes) noexcept
{
    ++allocations;
    return __libc_memalign(alignment, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
#endif

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(front_end_on_each_backend);

TEST_P(front_end_on_each_backend, each_run_detects_what_is_in_its_buffer_then)
{
    const front_end_config config{
        {128, 3, cyclic_prefix::extended, 72, sample_format::ci16}, 2, 0.01, mimo_method::mmse, 2};
    const mimo_config mimo{3, 2, 0.01};
    constexpr std::size_t elements = 12 * 72;
    const auto front_end = lte_front_end::make(config, options());
    for (unsigned run = 0; run < 3; ++run) {
        const subframe_buffer& own = front_end->buffer(run % 2);
        std::vector<std::vector<qa::cdouble>> grids;
        for (unsigned antenna = 0; antenna < 3; ++antenna) {
            grids.push_back(qa::noise(elements, 10 * run + antenna));
            const auto stored =
                qa::store(qa::ofdm_signal(grids.back(), config.ofdm), sample_format::ci16);
            std::memcpy(static_cast<char*>(own.samples) + antenna * stored.bytes.size(),
                        stored.bytes.data(), stored.bytes.size());
        }
        const auto h = qa::noise(72 * 6, run + 100);
        std::transform(h.begin(), h.end(), own.channel,
                       [](qa::cdouble value) { return cfloat(value); });
        front_end->process(run % 2);

        std::vector<qa::cdouble> wanted(2 * elements);
        for (std::size_t i = 0; i < elements; ++i) {
            const auto one =
                qa::detect(&h[i % 72 * 6], {grids[0][i], grids[1][i], grids[2][i]}, mimo);
            wanted[i] = one.x[0];
            wanted[elements + i] = one.x[1];
            ASSERT_NEAR(own.sinr[i % 72 * 2 + 1] / one.sinr[1], 1, 1e-5);
        }
        EXPECT_LT(qa::relative_error(
                      std::vector<qa::cdouble>(own.symbols, own.symbols + 2 * elements), wanted),
                  1e-4);
    }
    EXPECT_THROW(front_end->process(2), std::out_of_range);
}

#ifdef GPUDSP_COUNTS_ALLOCATIONS
TEST(front_end, allocates_nothing_once_it_is_made)
{
    for (const int size : {128, 1536, 2048}) {
        const std::size_t at_first = allocations;
        const auto front_end = lte_front_end::make({{size, 4}, 4, 0.01}, {"cpu"});
        const std::size_t when_made = allocations;
        ASSERT_GT(when_made, at_first);
        for (std::size_t run = 0; run < 4; ++run)
            front_end->process(run % 2);
        EXPECT_EQ(allocations, when_made) << size;
    }
}
#endif

TEST(low_latency_scope, holds_its_thread_to_a_core_until_it_ends)
{
    const auto cores = [] {
        cpu_set_t allowed;
        sched_getaffinity(0, sizeof allowed, &allowed);
        return CPU_COUNT(&allowed);
    };
    const int before = cores();
    {
        const int core = sched_getcpu();
        const low_latency_scope scope(core);
        EXPECT_EQ(cores(), 1);
        EXPECT_EQ(sched_getcpu(), core);
    }
    EXPECT_EQ(cores(), before);
    EXPECT_THROW(low_latency_scope{-1}, std::invalid_argument);
    EXPECT_THROW(low_latency_scope{1000}, std::invalid_argument);
}

} // namespace
} // namespace gr::gpudsp
