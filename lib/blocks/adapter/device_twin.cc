// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/device_twin.h"

#include "core/algorithms.h"
#include "core/numbers.h"
#include "core/nvtx_range.h"
#include "core/poll.h"

namespace gr::gpudsp {

namespace {

/// Long enough to fill the link, and short enough that readers work while the rest is on its way.
constexpr std::size_t upload_piece_bytes = 8 * mebibyte;

} // namespace

std::shared_ptr<device_twin> device_twin::of(const gr::buffer_sptr& ring,
                                             const std::string& backend)
{
    // A twin keeps its ring, so no other ring can have that address while the twin lives.
    static std::map<std::pair<gr::buffer*, std::string>, std::weak_ptr<device_twin>> twins;
    static std::mutex mutex;

    const std::lock_guard lock(mutex);
    erase_if(twins, [](const auto& each) { return each.second.expired(); });
    std::weak_ptr<device_twin>& known = twins[{ring.get(), backend}];
    std::shared_ptr<device_twin> twin = known.lock();
    if (!twin)
        known = twin = std::make_shared<device_twin>(ring, backend);
    return twin;
}

device_twin::device_twin(gr::buffer_sptr ring, const std::string& backend)
    : d_ring(std::move(ring)), d_item_size(d_ring->get_sizeof_item()),
      d_gpu(device::open({backend}, "device_twin")),
      d_memory(d_gpu->allocate<char>(d_ring->bufsize() * d_item_size))
{
}

std::size_t device_twin::offset_of(const void* place) const
{
    return (static_cast<const char*>(place) - d_ring->base()) % d_memory.size();
}

void device_twin::write(const void* place, const void* from, std::size_t bytes, device& by) const
{
    const std::size_t offset = offset_of(place);
    const std::size_t first = std::min(bytes, d_memory.size() - offset);
    by.copy(d_memory.data() + offset, from, first, stream_id::download);
    by.copy(d_memory.data(), static_cast<const char*>(from) + first, bytes - first,
            stream_id::download);
}

device_twin::run device_twin::find(const void* place, std::size_t items) const
{
    const std::size_t offset = offset_of(place);
    return {d_memory.data() + offset, std::min(items, (d_memory.size() - offset) / d_item_size)};
}

std::size_t device_twin::upload(const void* place, std::size_t items)
{
    const std::lock_guard lock(d_mutex);
    // A reader's own count can be off by an item after unlock(), so the writer's is used.
    gr::thread::scoped_lock ring_lock(*d_ring->mutex());
    const std::uint64_t written = d_ring->nitems_written();
    const std::size_t write_index = offset_of(d_ring->write_pointer()) / d_item_size;
    ring_lock.unlock();

    const std::size_t size = d_ring->bufsize();
    const std::uint64_t first =
        written - (write_index + size - offset_of(place) / d_item_size) % size;
    // What this reader has skipped goes too, unless the ring has lost it: another may need it.
    d_queued = std::max(d_queued, written - std::min<std::uint64_t>(written, size));
    d_gpu->activate();
    while (d_queued < first + items) {
        const std::size_t index = (write_index + size - (written - d_queued)) % size;
        queue_piece(index, std::min<std::uint64_t>({first + items - d_queued, size - index,
                                                    ceil_div(upload_piece_bytes, d_item_size)}));
    }
    return std::clamp(arrived(), first, first + items) - first;
}

void device_twin::queue_piece(std::size_t index, std::size_t items)
{
    const nvtx_range profiled("upload");
    const std::size_t offset = index * d_item_size;
    d_gpu->copy(d_memory.data() + offset, d_ring->base() + offset, items * d_item_size,
                stream_id::upload);
    if (d_spare_events.empty())
        d_spare_events.push_back(d_gpu->make_event());
    d_spare_events.back()->record(stream_id::upload);
    d_queued += items;
    d_pieces.push_back({std::move(d_spare_events.back()), d_queued});
    d_spare_events.pop_back();
}

std::uint64_t device_twin::arrived()
{
    for (; !d_pieces.empty() && d_pieces.front().arrived->completed(); d_pieces.pop_front()) {
        d_arrived = d_pieces.front().end;
        d_spare_events.push_back(std::move(d_pieces.front().arrived));
    }
    return d_arrived;
}

void device_twin::wait()
{
    const nvtx_range profiled("wait");
    std::unique_lock lock(d_mutex);
    const std::uint64_t before = d_arrived;
    lock.unlock();
    poll_until([&] {
        const std::lock_guard polling(d_mutex);
        return arrived() != before || d_pieces.empty();
    });
}

} // namespace gr::gpudsp
