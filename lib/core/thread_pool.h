// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gr::gpudsp {

/// The cores that this process may run on.
int usable_cores();

/// Threads that share out numbered tasks. The caller is worker 0, so a pool of 1 starts none.
class thread_pool
{
public:
    using task = std::function<void(std::size_t index, std::size_t worker)>;

    explicit thread_pool(int threads);
    ~thread_pool();
    thread_pool(const thread_pool&) = delete;
    thread_pool& operator=(const thread_pool&) = delete;

    std::size_t size() const { return d_threads.size() + 1; }

    /// Runs `work` for every index below `count`, returns when all are done, and rethrows what
    /// one of them threw.
    void for_each(std::size_t count, const task& work);

private:
    void serve(std::size_t worker);
    void take_tasks(std::size_t worker);
    void stop();

    std::vector<std::thread> d_threads;
    std::mutex d_mutex;
    std::condition_variable d_started, d_finished;
    const task* d_work = nullptr;
    std::size_t d_count = 0;
    std::atomic<std::size_t> d_next{0};
    std::size_t d_running = 0;
    std::uint64_t d_round = 0;
    bool d_stopping = false;
    std::exception_ptr d_failure;
};

} // namespace gr::gpudsp
