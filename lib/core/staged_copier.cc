// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/staged_copier.h"

#include <gnuradio/gpudsp/engine/host_memory.h>

#include "core/nvtx_range.h"
#include "core/poll.h"
#include "core/thread_pool.h"

#include <algorithm>
#include <cstring>

namespace gr::gpudsp {

namespace {

/// Calls `work(first, size)` for each piece. All copiers take turns at one pool, which fills a
/// link.
template <class Work>
void in_pieces(std::size_t bytes, std::size_t piece, const Work& work)
{
    struct shared_pool {
        std::mutex turn;
        thread_pool threads{std::clamp(usable_cores(), 1, 16)};
    };
    // Never destroyed: a forked child would wait for threads that it does not have.
    static auto& pool = *new shared_pool;

    const nvtx_range profiled("staging");
    const std::lock_guard lock(pool.turn);
    pool.threads.for_each(ceil_div(bytes, piece), [=](std::size_t index, std::size_t) {
        work(index * piece, std::min(piece, bytes - index * piece));
    });
}

void copy_in_parallel(char* to, const char* from, std::size_t bytes)
{
    in_pieces(bytes, mebibyte / 8, [=](std::size_t first, std::size_t size) {
        std::memcpy(to + first, from + first, size);
    });
}

} // namespace

void prefault(void* memory, std::size_t bytes)
{
    // Threads that met in one huge page would wait for each other.
    constexpr std::size_t page = 4096, huge_page = 2 * mebibyte;
    if (bytes <= huge_page)
        return;
    in_pieces(bytes, huge_page, [=](std::size_t first, std::size_t size) {
        for (std::size_t at = first; at < first + size; at += page)
            static_cast<char*>(memory)[at] = 0;
    });
}

staged_copier::staged_copier(device& gpu) : d_gpu(gpu)
{
    for (slot& each : d_slots)
        each = {gpu.allocate_host<char>(slot_bytes), gpu.make_event()};
}

char* staged_copier::slot::settled() const
{
    poll_until([this] { return copied->completed(); });
    return pinned.data();
}

void staged_copier::upload(void* to, const void* from, std::size_t bytes, stream_id in)
{
    for (std::size_t first = 0; first < bytes; first += slot_bytes) {
        const std::size_t size = std::min(slot_bytes, bytes - first);
        const slot& through = next_slot();
        copy_in_parallel(through.settled(), static_cast<const char*>(from) + first, size);
        d_gpu.copy(static_cast<char*>(to) + first, through.pinned.data(), size, in);
        through.copied->record(in);
    }
}

void staged_copier::download(void* to, const void* from, std::size_t bytes, stream_id in)
{
    // Halves of a slot, so that even one result of an engine overlaps its two copies.
    constexpr std::size_t piece = slot_bytes / 2;
    const auto fetch = [&](std::size_t first) -> const slot* {
        if (first >= bytes)
            return nullptr;
        const slot& through = next_slot();
        d_gpu.copy(through.settled(), static_cast<const char*>(from) + first,
                   std::min(piece, bytes - first), in);
        through.copied->record(in);
        return &through;
    };
    const slot* due = fetch(0);
    for (std::size_t first = 0; due != nullptr; first += piece) {
        const slot* following = fetch(first + piece);
        copy_in_parallel(static_cast<char*>(to) + first, due->settled(),
                         std::min(piece, bytes - first));
        due = following;
    }
}

} // namespace gr::gpudsp
