// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gr::gpudsp {

/// Threads that fill the free part of a ring buffer, piece by piece, ahead of the ring's writer.
///
/// The writer only hands out pieces and takes those that are finished, in order. So no thread waits
/// for another while the ring has space, as each would at the end of a thread_pool's round.
class read_ahead
{
public:
    /// Writes from 1 to `most` items of the stream, from `position` on, and returns how many.
    using reader = std::function<std::size_t(std::uint64_t position, std::size_t most, char* out)>;

    /// The stream goes on from `position`. `threads` is the most that read, and 0 stands for the
    /// cores that the process may use. They start when they are first needed.
    read_ahead(reader read, std::uint64_t position, std::size_t item_size, std::size_t ring_items,
               int threads);

    /// Returns once nothing writes to the ring any more.
    ~read_ahead();
    read_ahead(const read_ahead&) = delete;
    read_ahead& operator=(const read_ahead&) = delete;

    /// Waits until from 1 to `most` of the next items lie at `out`, and returns how many. There is
    /// `space` for items at `out`, which threads go on filling after the call; with one thread,
    /// nothing is written beyond the items returned.
    ///
    /// Throws what the reader threw, once all items before that have been taken.
    std::size_t take(char* out, std::size_t most, std::size_t space);

private:
    struct piece {
        std::uint64_t position;
        std::size_t items;
        char* out;
        std::size_t filled = 0;
        std::exception_ptr failure = nullptr;
        bool finished = false;
    };

    void fill(piece& work) const;
    void hand_out(char* out, std::size_t space);
    void gather();
    void serve();

    const reader d_read;
    const std::size_t d_item_size;
    std::size_t d_most_threads, d_piece_items;
    /// Positions in the stream up to which items were taken, are ready, and were handed out.
    std::uint64_t d_taken, d_ready, d_handed_out;
    std::exception_ptr d_failure; ///< At d_ready.
    std::vector<std::thread> d_threads;

    std::mutex d_mutex;
    std::condition_variable d_piece_waits, d_first_finished;
    std::deque<piece> d_pieces;
    std::size_t d_unclaimed = 0; ///< So many at the end of d_pieces.
    bool d_stopping = false;
};

} // namespace gr::gpudsp
