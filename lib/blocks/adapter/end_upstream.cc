// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/end_upstream.h"

#include "blocks/adapter/ports.h"

#include <boost/thread/thread.hpp>

#include <chrono>
#include <thread>
#include <utility>

namespace gr::gpudsp {

void end_upstream(gr::buffer_reader& finished)
{
    using namespace std::chrono_literals;
    const gr::buffer_sptr ring = finished.buffer();
    const gr::block_detail_sptr writer = ring->link()->detail();
    const int size = static_cast<int>(ring->bufsize());

    // The writer may be at work with room that it was promised earlier. If it writes more than is
    // left, the buffer looks empty again, and the next attempt leaves room for such a write.
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    int room = 0;
    bool placed = false;
    while (!writer->done() && !boost::this_thread::interruption_requested() &&
           std::chrono::steady_clock::now() < deadline) {
        const int now_unread = unread_items(finished);
        if (now_unread < size - 1 - room) {
            if (std::exchange(placed, true))
                room = std::min(2 * (room + now_unread + 1), size / 2 - 1);
            finished.update_read_pointer((now_unread + 1 + room) % size);
        }
        std::this_thread::sleep_for(1ms);
    }
}

} // namespace gr::gpudsp
