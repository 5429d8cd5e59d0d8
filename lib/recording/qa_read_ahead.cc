// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/recording.h>

#include "recording/read_ahead.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>
#include <system_error>

namespace gr::gpudsp {

namespace {

using item = std::uint32_t;
constexpr std::size_t ring_items = 1 << 21, stream_items = 3 * ring_items + 12345;

/// Each item is its own position. Reads are short, and fail from `bad` on.
read_ahead::reader counter(std::uint64_t bad)
{
    return [bad](std::uint64_t position, std::size_t most, char* out) {
        if (position >= bad)
            throw std::runtime_error("bad sector");
        const std::size_t count = std::min<std::uint64_t>({most, 50001, bad - position});
        std::iota(reinterpret_cast<item*>(out), reinterpret_cast<item*>(out) + count, position);
        return count;
    };
}

/// Takes `stream` from `taken` on, with space that comes and goes. Counts what was right when
/// taken.
void take_all(read_ahead& ahead, std::vector<item>& stream, std::size_t& taken)
{
    std::mt19937 random(1);
    while (taken < stream.size()) {
        const std::size_t space = std::min(stream.size() - taken, 1 + random() % ring_items);
        const std::size_t most = 1 + random() % space;
        const std::size_t count = ahead.take(reinterpret_cast<char*>(&stream[taken]), most, space);
        ASSERT_TRUE(count >= 1 && count <= most);
        for (const std::size_t end = taken + count; taken < end; ++taken)
            if (stream[taken] != taken)
                FAIL() << "item " << taken << " is " << stream[taken];
    }
}

TEST(read_ahead, gives_the_stream_in_order_on_any_number_of_threads)
{
    for (const int threads : {0, 1, 2, 4}) {
        std::vector<item> stream(stream_items);
        read_ahead ahead(counter(stream_items), 7, sizeof(item), ring_items, threads);
        std::size_t taken = 7;
        take_all(ahead, stream, taken);
        EXPECT_EQ(taken, stream_items);
    }
}

TEST(read_ahead, gives_every_item_before_a_failure)
{
    for (const int threads : {1, 4}) {
        std::vector<item> stream(stream_items);
        read_ahead ahead(counter(1234567), 0, sizeof(item), ring_items, threads);
        std::size_t taken = 0;
        EXPECT_THROW(take_all(ahead, stream, taken), std::runtime_error);
        EXPECT_EQ(taken, 1234567);
    }
}

TEST(read_ahead, goes_on_reading_between_calls)
{
    std::mutex mutex;
    std::condition_variable progress;
    std::size_t read = 0;
    const auto count = [&](std::uint64_t, std::size_t most, char*) {
        const std::lock_guard lock(mutex);
        read += most;
        progress.notify_one();
        return most;
    };
    std::vector<item> ring(ring_items);
    read_ahead ahead(count, 0, sizeof(item), ring_items, 4);
    EXPECT_EQ(ahead.take(reinterpret_cast<char*>(ring.data()), 1, ring_items), 1);
    std::unique_lock lock(mutex);
    EXPECT_TRUE(
        progress.wait_for(lock, std::chrono::minutes(1), [&] { return read == ring_items; }));
}

TEST(recording_reader, needs_only_a_path_and_a_format)
{
    recording_layout layout;
    layout.path = testing::TempDir() + "recording_reader" + std::to_string(getpid());
    layout.format = sample_format::ci8;
    std::ofstream(layout.path) << "aAbBcCd";
    const auto reader = recording_reader::open(layout);
    std::remove(layout.path.c_str());
    std::string out(4, ' ');
    EXPECT_EQ(reader->layout().samples, 3);
    EXPECT_EQ(reader->read(1, 2, out.data()), 2);
    EXPECT_EQ(out, "bBcC");
    EXPECT_THROW(recording_reader::open(layout), std::system_error);
}

TEST(recording_reader, refuses_a_wrong_layout)
{
    std::vector<recording_layout> wrong(7);
    wrong[0].channel = 1;
    wrong[1].segments.clear();
    wrong[2].segments[0].start = 1;
    wrong[3].segments[0].sample_rate = 0;
    wrong[4].encoding = {number_kind::floating_point, 3};
    wrong[5].encoding = {number_kind::signed_integer, 4};
    wrong[5].format = sample_format::ci16;
    wrong[6].segments.resize(3);
    wrong[6].segments[1].start = 5;
    for (const recording_layout& layout : wrong)
        EXPECT_THROW(recording_reader::open(layout), std::invalid_argument);
}

} // namespace

} // namespace gr::gpudsp
