// SPDX-License-Identifier: GPL-3.0-or-later
#include "recording/read_ahead.h"

#include "core/numbers.h"
#include "core/thread_pool.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

/// A server's core copies about 3 GB/s from the page cache, and a PCIe 5 link takes 50.
constexpr std::size_t useful_threads = 14;
/// A smaller piece takes little longer to read than to hand to another thread.
constexpr std::size_t least_piece_bytes = mebibyte / 2, most_piece_bytes = 4 * mebibyte;
/// Each thread has a piece in hand and one waiting, and the ring's readers have as much again.
constexpr std::size_t pieces_a_thread = 4;

} // namespace

read_ahead::read_ahead(reader read, std::uint64_t position, std::size_t item_size,
                       std::size_t ring_items, int threads)
    : d_read(std::move(read)), d_item_size(item_size), d_taken(position), d_ready(position),
      d_handed_out(position)
{
    const std::size_t share = ring_items * item_size / pieces_a_thread;
    const std::size_t allowed = threads > 0 ? threads : usable_cores();
    d_most_threads =
        std::clamp<std::size_t>(std::min(allowed, share / least_piece_bytes), 1, useful_threads);
    const std::size_t bytes = share / d_most_threads / least_piece_bytes * least_piece_bytes;
    d_piece_items = std::clamp(bytes, least_piece_bytes, most_piece_bytes) / item_size;
}

read_ahead::~read_ahead()
{
    {
        const std::lock_guard lock(d_mutex);
        d_stopping = true;
    }
    d_piece_waits.notify_all();
    for (std::thread& thread : d_threads)
        thread.join();
}

std::size_t read_ahead::take(char* out, std::size_t most, std::size_t space)
{
    std::unique_lock lock(d_mutex);
    const bool idle = d_handed_out == d_taken;
    if (!d_failure && idle && (d_most_threads == 1 || space < 2 * d_piece_items)) {
        piece& own = d_pieces.emplace_back(piece{d_taken, std::min(most, d_piece_items), out});
        d_handed_out += own.items;
        fill(own);
        own.finished = true;
    } else if (!d_failure) {
        hand_out(out, space);
    }
    for (gather(); d_ready == d_taken; gather()) {
        if (d_failure)
            std::rethrow_exception(d_failure);
        d_first_finished.wait(lock);
    }
    const std::size_t items = std::min<std::uint64_t>(most, d_ready - d_taken);
    d_taken += items;
    return items;
}

void read_ahead::fill(piece& work) const
{
    try {
        while (work.filled < work.items)
            work.filled += d_read(work.position + work.filled, work.items - work.filled,
                                  work.out + work.filled * d_item_size);
    } catch (...) {
        work.failure = std::current_exception();
    }
}

/// Whole pieces only. What is left at the stream's end, take() reads itself.
void read_ahead::hand_out(char* out, std::size_t space)
{
    for (; d_handed_out + d_piece_items <= d_taken + space; d_handed_out += d_piece_items) {
        if (d_threads.size() < d_most_threads)
            d_threads.emplace_back([this] { serve(); });
        d_pieces.push_back(
            {d_handed_out, d_piece_items, out + (d_handed_out - d_taken) * d_item_size});
        ++d_unclaimed;
        d_piece_waits.notify_one();
    }
}

void read_ahead::gather()
{
    for (; !d_failure && !d_pieces.empty() && d_pieces.front().finished; d_pieces.pop_front()) {
        d_ready += d_pieces.front().filled;
        d_failure = d_pieces.front().failure;
    }
}

void read_ahead::serve()
{
    std::unique_lock lock(d_mutex);
    while (true) {
        d_piece_waits.wait(lock, [this] { return d_stopping || d_unclaimed > 0; });
        if (d_stopping)
            return;
        piece& work = d_pieces[d_pieces.size() - d_unclaimed--];
        lock.unlock();
        fill(work);
        lock.lock();
        work.finished = true;
        if (&work == &d_pieces.front())
            d_first_finished.notify_one();
    }
}

} // namespace gr::gpudsp
