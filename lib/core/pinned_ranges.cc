// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/pinned_ranges.h"

#include "core/arguments.h"

namespace gr::gpudsp {

std::shared_ptr<void> pinned_ranges::hold(const void* data, std::size_t bytes,
                                          const std::function<bool()>& lock,
                                          std::function<void()> unlock)
{
    const auto begin = reinterpret_cast<std::uintptr_t>(data);
    std::unique_lock guard(d_mutex);
    for (const auto& [first, held] : d_ranges) {
        const bool overlaps = first < begin + bytes && begin < first + held.bytes;
        if (overlaps && (first != begin || held.bytes != bytes))
            throw std::runtime_error(text("gpudsp: ", bytes, " bytes cannot be pinned, since they ",
                                          "overlap another ", held.bytes, " that still are"));
    }
    if (bytes == 0 || (d_ranges.count(begin) == 0 && !lock()))
        return nullptr;
    ++d_ranges.try_emplace(begin, range{bytes, 0, std::move(unlock)}).first->second.holders;
    guard.unlock();
    return {const_cast<void*>(data), [this, begin](void*) { release(begin); }};
}

void pinned_ranges::release(std::uintptr_t begin)
{
    const std::lock_guard guard(d_mutex);
    const auto held = d_ranges.find(begin);
    if (--held->second.holders > 0)
        return;
    held->second.unlock();
    d_ranges.erase(held);
}

} // namespace gr::gpudsp
