// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/staged_copier.h"

#include "core/nvtx_range.h"
#include "core/poll.h"
#include "core/thread_pool.h"

#include <algorithm>
#include <cstring>

namespace gr::gpudsp {

namespace {

/// All copiers take turns at one pool, as eight threads already fill a link.
void copy_in_parallel(char* to, const char* from, std::size_t bytes)
{
    struct shared_pool {
        std::mutex turn;
        thread_pool threads{std::clamp(usable_cores(), 1, 8)};
    };
    // Never destroyed: a forked child would wait for threads that it does not have.
    static auto& pool = *new shared_pool;

    constexpr std::size_t piece = mebibyte / 4;
    const nvtx_range profiled("staging");
    const std::lock_guard lock(pool.turn);
    pool.threads.for_each(ceil_div(bytes, piece), [=](std::size_t index, std::size_t) {
        const std::size_t first = index * piece;
        std::memcpy(to + first, from + first, std::min(piece, bytes - first));
    });
}

} // namespace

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
