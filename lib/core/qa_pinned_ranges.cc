// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/pinned_ranges.h"
#include "core/qa_support.h"

namespace gr::gpudsp {
namespace {

class pins : public testing::Test
{
protected:
    std::shared_ptr<void> hold(std::size_t first, std::size_t bytes, bool allowed = true)
    {
        const auto lock = [&] {
            locked += allowed ? bytes : 0;
            return allowed;
        };
        return d_ranges.hold(&d_memory.at(first), bytes, lock, [this, bytes] { locked -= bytes; });
    }

    std::size_t locked = 0;

private:
    std::array<char, 400> d_memory{};
    pinned_ranges d_ranges;
};

TEST_F(pins, a_range_is_locked_once_and_until_its_last_holder_has_gone)
{
    auto first = hold(100, 100), second = hold(100, 100);
    EXPECT_EQ(locked, 100U);
    first.reset();
    EXPECT_EQ(locked, 100U);
    second.reset();
    EXPECT_EQ(locked, 0U);
    const auto larger = hold(100, 200);
    EXPECT_EQ(locked, 200U);
}

TEST_F(pins, another_range_never_passes_for_one_that_it_overlaps)
{
    const auto held = hold(100, 100);
    for (const auto& [first, bytes] :
         {std::pair(100, 200), {100, 50}, {120, 10}, {199, 10}, {91, 10}, {0, 400}})
        EXPECT_THROW(hold(first, bytes), std::runtime_error) << first << ' ' << bytes;
    const auto before = hold(0, 100), after = hold(200, 100);
    EXPECT_EQ(locked, 300U);
}

TEST_F(pins, a_refusal_leaves_nothing_behind)
{
    EXPECT_EQ(hold(0, 100, false), nullptr);
    const auto held = hold(0, 200);
    EXPECT_EQ(locked, 200U);
}

GPUDSP_ON_EACH_BACKEND(pinning);

TEST_P(pinning, only_a_gpu_pins_and_its_holders_share)
{
    const std::string backend = resolve_backend(options().backend);
    const std::vector<char> memory(4 * mebibyte);
    for (const std::size_t bytes : {mebibyte, 4 * mebibyte}) {
        const auto first = pin_host_memory(backend, memory.data(), bytes);
        const auto second = pin_host_memory(backend, memory.data(), bytes);
        EXPECT_EQ(first != nullptr, backend != "cpu");
        EXPECT_EQ(first, second);
    }
}

} // namespace
} // namespace gr::gpudsp
