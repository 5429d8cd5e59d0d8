// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/thread_pool.h"

#include <sched.h>

#include <utility>

namespace gr::gpudsp {

int usable_cores()
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? CPU_COUNT(&allowed)
               : static_cast<int>(std::thread::hardware_concurrency());
}

thread_pool::thread_pool(int threads)
{
    try {
        for (int worker = 1; worker < threads; ++worker)
            d_threads.emplace_back([this, worker] { serve(worker); });
    } catch (...) {
        stop();
        throw;
    }
}

thread_pool::~thread_pool() { stop(); }

void thread_pool::stop()
{
    {
        const std::lock_guard lock(d_mutex);
        d_stopping = true;
    }
    d_started.notify_all();
    for (auto& thread : d_threads)
        thread.join();
}

void thread_pool::for_each(std::size_t count, const task& work)
{
    if (count <= 1 || d_threads.empty()) {
        for (std::size_t index = 0; index < count; ++index)
            work(index, 0);
        return;
    }
    std::unique_lock lock(d_mutex);
    d_work = &work;
    d_count = count;
    d_next = 0;
    ++d_round;
    lock.unlock();
    d_started.notify_all();
    take_tasks(0);
    lock.lock();
    // A worker that wakes only now finds no round open, so nobody waits for a slow starter.
    d_finished.wait(lock, [this] { return d_running == 0; });
    d_work = nullptr;
    if (d_failure)
        std::rethrow_exception(std::exchange(d_failure, nullptr));
}

void thread_pool::serve(std::size_t worker)
{
    std::uint64_t served = 0;
    std::unique_lock lock(d_mutex);
    while (true) {
        d_started.wait(lock,
                       [&] { return d_stopping || (d_work != nullptr && d_round != served); });
        if (d_stopping)
            return;
        served = d_round;
        ++d_running;
        lock.unlock();
        take_tasks(worker);
        lock.lock();
        if (--d_running == 0)
            d_finished.notify_one();
    }
}

void thread_pool::take_tasks(std::size_t worker)
{
    try {
        for (std::size_t index = d_next++; index < d_count; index = d_next++)
            (*d_work)(index, worker);
    } catch (...) {
        const std::lock_guard lock(d_mutex);
        d_failure = std::current_exception();
    }
}

} // namespace gr::gpudsp
