// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>

#include <gnuradio/buffer.h>

#include <deque>
#include <mutex>

namespace gr::gpudsp {

/// GPU memory of the same size as a double-mapped GNU Radio buffer, with each item at the same
/// offset. The blocks on that edge share it, from start() to stop(), and any of them may call it.
///
/// It needs no ordering between their streams. An item is complete before a reader learns of it,
/// and GNU Radio lets nobody overwrite it until every reader has consumed it.
class device_twin
{
public:
    /// The twin that a block on this edge and GPU already holds, or a new one.
    static std::shared_ptr<device_twin> of(const gr::buffer_sptr& ring, const std::string& backend);

    device_twin(gr::buffer_sptr ring, const std::string& backend);

    /// Queues a copy to the twin of `place` in the ring, on the download stream of `by`.
    void write(const void* place, const void* from, std::size_t bytes, device& by) const;

    struct run {
        const void* data;
        std::size_t items;
    };

    /// The twin of the ring's `items` from `place` on, as far as they are contiguous.
    run find(const void* place, std::size_t items) const;

    /// Queues the upload of those of these unread items that no reader has asked for yet. Returns
    /// how many of them have arrived.
    std::size_t upload(const void* place, std::size_t items);

    /// Returns once more has arrived, or at once if nothing is on its way.
    void wait();

private:
    struct piece {
        std::unique_ptr<event> arrived;
        std::uint64_t end;
    };

    std::size_t offset_of(const void* place) const;
    void queue_piece(std::size_t index, std::size_t items);
    std::uint64_t arrived();

    gr::buffer_sptr d_ring;
    std::size_t d_item_size;
    std::unique_ptr<device> d_gpu;
    buffer<char> d_memory;

    std::mutex d_mutex;                        ///< For d_gpu and what follows.
    std::uint64_t d_queued = 0, d_arrived = 0; ///< Counted as the ring's nitems_written() is.
    std::deque<piece> d_pieces;
    std::vector<std::unique_ptr<event>> d_spare_events;
};

} // namespace gr::gpudsp
