// SPDX-License-Identifier: GPL-3.0-or-later
#include "streams.h"

#include "scheduler.h"

#include <chrono>
#include <list>
#include <thread>

namespace cuda_emulator {

namespace {

struct stream_list {
    std::mutex mutex;
    std::list<std::weak_ptr<stream>> made;
};

/// Never destroyed, since static objects may free their memory later.
stream_list& streams()
{
    static auto* const instance = new stream_list;
    return *instance;
}

} // namespace

std::shared_ptr<stream> stream::make()
{
    auto made = std::make_shared<stream>();
    const std::lock_guard lock(streams().mutex);
    streams().made.remove_if([](const auto& old) { return old.expired(); });
    streams().made.emplace_back(made);
    return made;
}

void stream::finish_all()
{
    std::unique_lock lock(streams().mutex);
    const std::list<std::weak_ptr<stream>> all = streams().made;
    lock.unlock();
    for (const auto& each : all)
        if (const std::shared_ptr<stream> alive = each.lock())
            alive->finish();
}

void stream::queue(std::function<void()> work)
{
    const std::lock_guard lock(d_mutex);
    d_work.push_back(std::move(work));
    ++d_queued;
}

void stream::finish(std::uint64_t count)
{
    while (d_done < count) {
        // Another thread may run this stream past `count`, and there wait for the caller's.
        const std::unique_lock running(d_running, std::try_to_lock);
        if (!running) {
            std::this_thread::sleep_for(std::chrono::microseconds(50));
        } else if (d_done < count) {
            std::unique_lock lock(d_mutex);
            const std::function<void()> work = std::move(d_work.front());
            d_work.pop_front();
            lock.unlock();
            if (current_fault() != fault::lost)
                work();
            ++d_done;
        }
    }
}

} // namespace cuda_emulator
