// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/low_latency.h>

#include "core/arguments.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

namespace gr::gpudsp {

namespace {

std::shared_ptr<void> pin_thread(int core)
{
    cpu_set_t before, only;
    CPU_ZERO(&only);
    const pid_t thread = gettid();
    if (core >= 0 && core < CPU_SETSIZE)
        CPU_SET(core, &only);
    // A core that was isolated at boot is in no thread's mask, so only trying tells.
    const bool pinned = sched_getaffinity(thread, sizeof before, &before) == 0 &&
                        sched_setaffinity(thread, sizeof only, &only) == 0;
    argument_check("low_latency").that(pinned, "core", core, "one that this process may use");
    return {nullptr, [=](void*) { sched_setaffinity(thread, sizeof before, &before); }};
}

/// The lock is the whole process's, so it ends with the last scope. Pages are locked as they are
/// touched, since CUDA reserves far more addresses than there is memory.
std::shared_ptr<void> lock_memory(std::string& problem)
{
    static std::mutex mutex;
    static int holders = 0;
    const std::lock_guard counting(mutex);
    if (mlockall(MCL_CURRENT | MCL_ONFAULT) != 0) {
        problem = text("memory cannot be locked (", std::generic_category().message(errno),
                       "): raise the limit with ulimit -l unlimited");
        return nullptr;
    }
    ++holders;
    return {nullptr, [](void*) {
                const std::lock_guard uncounting(mutex);
                if (--holders == 0)
                    munlockall();
            }};
}

} // namespace

low_latency_scope::low_latency_scope(std::optional<int> core)
{
    if (core)
        d_pin = pin_thread(*core);
    d_lock = lock_memory(d_lock_problem);
}

low_latency_scope::~low_latency_scope() = default;

} // namespace gr::gpudsp
