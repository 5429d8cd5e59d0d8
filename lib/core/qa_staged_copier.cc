// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/qa_support.h"
#include "core/staged_copier.h"

#include <numeric>

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(long_copies);

TEST_P(long_copies, pageable_memory_arrives_whole_and_is_free_on_return)
{
    constexpr std::size_t least = staged_copier::fewest_bytes / sizeof(std::uint32_t);
    constexpr std::size_t slot = staged_copier::slot_bytes / sizeof(std::uint32_t);
    const auto memory = device::open(options(), "test");
    std::uint32_t first = 0;
    for (const std::size_t count : {least - 1, least, slot, slot + 1, 4 * slot + 12345}) {
        std::vector<std::uint32_t> wanted(count);
        std::iota(wanted.begin(), wanted.end(), first += 1000);
        std::vector<std::uint32_t> host = wanted;
        host.push_back(0);
        const auto resident = memory->allocate<std::uint32_t>(count);
        memory->copy(resident.data(), host.data(), resident.bytes(), stream_id::upload);
        std::fill(host.begin(), host.end(), 7);

        // On another stream, so that only the slots' own events keep the upload's last ones safe.
        const auto other = memory->allocate<char>(staged_copier::slot_bytes * 2);
        memory->zero(other.data(), other.bytes(), stream_id::download);
        std::vector<char> zeros(other.size(), 1);
        memory->copy(zeros.data(), other.data(), other.bytes(), stream_id::download);
        EXPECT_TRUE(zeros == std::vector<char>(other.size(), 0));

        memory->copy(host.data(), resident.data(), resident.bytes(), stream_id::upload);
        wanted.push_back(7);
        EXPECT_TRUE(host == wanted) << count;
    }
}

} // namespace
} // namespace gr::gpudsp
