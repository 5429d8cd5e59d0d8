// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <chrono>
#include <thread>

namespace gr::gpudsp {

/// Waits for a GPU: hotly for about one upload's time on PCIe 4, and then with sleeps, to leave the
/// core to others. Unlike CUDA's own waits, it can watch several events at once.
template <class Condition>
void poll_until(Condition&& holds)
{
    using namespace std::chrono_literals;
    const auto hot_until = std::chrono::steady_clock::now() + 1ms;
    while (!holds()) {
        if (std::chrono::steady_clock::now() < hot_until)
            std::this_thread::yield();
        else
            std::this_thread::sleep_for(50us);
    }
}

} // namespace gr::gpudsp
