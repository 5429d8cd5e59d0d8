// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace gr::gpudsp {

/// The page-locked ranges of host memory, and how many hold each. CUDA refuses to lock a range
/// twice, and blocks that share an upstream buffer all ask.
class pinned_ranges
{
public:
    /// Calls `lock` for a range's first holder, and `unlock` after its last. Null if `lock` fails.
    /// The result must not outlive this object.
    ///
    /// Throws std::runtime_error if the range overlaps a held one without being the same. That one
    /// may have been unmapped since, and CUDA would still copy through its old pages, also for a
    /// caller that was told that nothing is pinned.
    std::shared_ptr<void> hold(const void* data, std::size_t bytes,
                               const std::function<bool()>& lock, std::function<void()> unlock);

private:
    struct range {
        std::size_t bytes;
        int holders;
        std::function<void()> unlock;
    };

    void release(std::uintptr_t begin);

    std::mutex d_mutex;
    std::map<std::uintptr_t, range> d_ranges; ///< By their first address.
};

} // namespace gr::gpudsp
