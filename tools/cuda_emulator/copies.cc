// SPDX-License-Identifier: GPL-3.0-or-later
#include "copies.h"

#include <cstring>
#include <map>
#include <vector>

namespace cuda_emulator {

namespace {

struct declared_range {
    std::size_t bytes;
    memory_kind kind;
};

struct memory_map {
    std::mutex mutex;
    std::map<std::uintptr_t, declared_range, std::greater<>> ranges;
};

/// Never destroyed, since static objects may free their memory later.
memory_map& declared()
{
    static auto* const instance = new memory_map;
    return *instance;
}

std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

std::atomic<std::uint64_t> uploaded{0}, downloaded{0};

} // namespace

void declare_memory(const void* begin, std::size_t bytes, memory_kind kind)
{
    const std::lock_guard lock(declared().mutex);
    declared().ranges[number(begin)] = {bytes, kind};
}

void forget_memory(const void* begin)
{
    const std::lock_guard lock(declared().mutex);
    declared().ranges.erase(number(begin));
}

memory_kind kind_of(const void* address)
{
    const std::lock_guard lock(declared().mutex);
    const auto below = declared().ranges.lower_bound(number(address));
    if (below == declared().ranges.end() || number(address) - below->first >= below->second.bytes)
        return memory_kind::pageable;
    return below->second.kind;
}

void copy(void* to, const void* from, std::size_t bytes, stream& in)
{
    const memory_kind source = kind_of(from);
    const memory_kind target = kind_of(to);
    if ((source == memory_kind::device) != (target == memory_kind::device))
        (source == memory_kind::device ? downloaded : uploaded) += bytes;
    if (source == memory_kind::pageable) {
        const auto* first = static_cast<const char*>(from);
        in.queue([to, kept = std::vector<char>(first, first + bytes)] {
            std::memcpy(to, kept.data(), kept.size());
        });
    } else {
        in.queue([=] { std::memcpy(to, from, bytes); });
    }
    if (target == memory_kind::pageable)
        in.finish();
}

extern "C" std::uint64_t cuda_emulator_bytes_uploaded() { return uploaded; }
extern "C" std::uint64_t cuda_emulator_bytes_downloaded() { return downloaded; }

} // namespace cuda_emulator
