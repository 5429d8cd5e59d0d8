// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace cuda_emulator {

/// Work that runs as late as CUDA allows: when the host or another stream waits for it. So a
/// missing wait reads what is not yet written, or overwrites what is still to be read.
class stream
{
public:
    static std::shared_ptr<stream> make();

    /// Finishes the work of every stream, as CUDA does before it frees memory.
    static void finish_all();

    void queue(std::function<void()> work);
    std::uint64_t queued() const { return d_queued; }

    /// Returns once the first `count` pieces of work are done. A lost GPU skips them.
    void finish(std::uint64_t count);
    void finish() { finish(queued()); }

private:
    std::mutex d_running;
    std::mutex d_mutex; ///< For d_work.
    std::deque<std::function<void()>> d_work;
    std::atomic<std::uint64_t> d_queued{0}, d_done{0};
};

} // namespace cuda_emulator
