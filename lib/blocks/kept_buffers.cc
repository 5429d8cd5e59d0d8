// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/kept_buffers.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/gpudsp/stream_block.h>

#include <algorithm>
#include <mutex>
#include <set>

namespace gr::gpudsp {

namespace {

// GNU Radio's own calls move an index only together with its count.
struct buffer_members : gr::buffer {
    static constexpr auto write_index = &buffer_members::d_write_index;
    static constexpr auto writer = &buffer_members::d_link;
    static constexpr auto prunable = &buffer_members::d_last_min_items_read;
};

struct reader_members : gr::buffer_reader {
    static constexpr auto read_index = &reader_members::d_read_index;
    static constexpr auto block = &reader_members::d_link;
};

/// Each of our blocks saves the same buffers, and the first to start restores them.
std::mutex restoring;
std::set<const gr::buffer*> rewound;

std::vector<gr::buffer_sptr> buffers_of(gr::block_detail& block)
{
    std::vector<gr::buffer_sptr> rings;
    for (int port = 0; port < block.ninputs(); ++port)
        if (const gr::buffer_reader_sptr reader = block.input(port))
            rings.push_back(reader->buffer());
    for (int port = 0; port < block.noutputs(); ++port)
        rings.push_back(block.output(port));
    return rings;
}

/// The buffers that streams join to `block`, however far away.
std::set<gr::buffer_sptr> buffers_around(gr::block_detail& block)
{
    std::set<gr::buffer_sptr> found;
    for (std::vector<gr::buffer_sptr> due = buffers_of(block); !due.empty();) {
        const gr::buffer_sptr ring = std::move(due.back());
        due.pop_back();
        if (!found.insert(ring).second)
            continue;
        std::vector<gr::block_sptr> ends = {((*ring).*buffer_members::writer).lock()};
        for (std::size_t i = 0; i < ring->nreaders(); ++i)
            ends.push_back((ring->reader(i)->*reader_members::block).lock());
        for (const gr::block_sptr& end : ends) {
            if (!end || !end->detail())
                continue;
            // A block that has moved on to another flowgraph no longer has this buffer.
            const std::vector<gr::buffer_sptr> next = buffers_of(*end->detail());
            if (std::find(next.begin(), next.end(), ring) != next.end())
                due.insert(due.end(), next.begin(), next.end());
        }
    }
    return found;
}

struct saved_reader {
    std::weak_ptr<gr::buffer_reader> reader;
    unsigned index;
    /// A reader sees tags this much later than they are written. The items that wait for it are
    /// added, since it reads them first although both counts begin at 0.
    unsigned delay;
    std::string name;
    int unreported; ///< Items that are lost with this reader. Our own blocks count theirs.
};

} // namespace

struct kept_buffers::saved_buffer {
    explicit saved_buffer(const gr::buffer_sptr& from)
        : buffer(from), address(from.get()), index((*from).*buffer_members::write_index)
    {
        for (std::size_t i = 0; i < from->nreaders(); ++i)
            if (const gr::block_sptr block = (from->reader(i)->*reader_members::block).lock())
                save_reader(*from->reader(i), *block);
        unsigned reach = 0;
        for (const saved_reader& saved : readers)
            reach = std::max(reach, saved.delay);
        for (auto entry = from->get_tags_begin(); entry != from->get_tags_end(); ++entry) {
            gr::tag_t tag = entry->second;
            tag.offset -= from->nitems_written();
            if (static_cast<std::int64_t>(tag.offset + reach) >= 0)
                tags.push_back(tag);
        }
    }

    void save_reader(gr::buffer_reader& reader, gr::block& block)
    {
        const gr::block_detail_sptr detail = block.detail();
        for (int port = 0; detail && port < detail->ninputs(); ++port) {
            if (detail->input(port).get() != &reader)
                continue;
            if (detail->done()) {
                readers.push_back({detail->input(port), index, block.sample_delay(port), "", 0});
                continue;
            }
            const auto waiting =
                static_cast<unsigned>(reader.buffer()->nitems_written() - reader.nitems_read());
            const int unread = reader.items_available() - static_cast<int>(block.history() - 1);
            readers.push_back({detail->input(port), reader.*reader_members::read_index,
                               reader.sample_delay() + waiting, block.alias(),
                               dynamic_cast<stream_block*>(&block) != nullptr ? 0 : unread});
        }
    }

    void restore(gr::logger& log) const
    {
        const gr::buffer_sptr ring = buffer.lock();
        const bool kept = ring && can_keep(*ring) && ring->nreaders() > 0;
        if (kept) {
            restore_tags(*ring);
            const gr::thread::scoped_lock lock(*ring->mutex());
            (*ring).*buffer_members::prunable = 0; // Else the old count would have the tags pruned.
            (*ring).*buffer_members::write_index = index;
            for (std::size_t i = 0; i < ring->nreaders(); ++i)
                ring->reader(i)->*reader_members::read_index = index; // Holds for a new reader.
        }
        for (const saved_reader& saved : readers) {
            if (const gr::buffer_reader_sptr reader = saved.reader.lock(); reader && kept) {
                const gr::thread::scoped_lock lock(*ring->mutex());
                (*reader).*reader_members::read_index = saved.index;
                reader->declare_sample_delay(saved.delay);
            } else if (saved.unreported > 0) {
                log.warn("unlock() discarded {} items that {} had not yet read", saved.unreported,
                         saved.name);
            }
        }
    }

    /// The offset of a waiting item is below 0. Its tags are filed under 0, where a delayed reader
    /// looks for them, and the reader's delay wraps their offset back.
    void restore_tags(gr::buffer& ring) const
    {
        for (gr::tag_t tag : tags) {
            const std::uint64_t offset = tag.offset;
            tag.offset = std::max<std::int64_t>(static_cast<std::int64_t>(offset), 0);
            ring.add_item_tag(tag);
            const gr::thread::scoped_lock lock(*ring.mutex());
            std::prev(ring.get_tags_upper_bound(tag.offset))->second.offset = offset;
        }
    }

    std::weak_ptr<gr::buffer> buffer;
    const gr::buffer* address;
    unsigned index;
    std::vector<saved_reader> readers;
    std::vector<gr::tag_t> tags; ///< Offsets count from the next item to be written.
};

bool kept_buffers::can_keep(gr::buffer& ring)
{
    return ring.get_mapping_type() == gr::buffer_mapping_type::double_mapped;
}

void kept_buffers::save(const gr::block& owner)
{
    d_saved.clear();
    d_run = owner.detail();
    if (!owner.detail())
        return;
    const std::lock_guard lock(restoring);
    for (const gr::buffer_sptr& ring : buffers_around(*owner.detail())) {
        d_saved.push_back(std::make_shared<saved_buffer>(ring));
        rewound.insert(ring.get());
    }
}

void kept_buffers::restore(const gr::block& owner, gr::logger& log)
{
    const std::lock_guard lock(restoring);
    for (const auto& saved : std::exchange(d_saved, {}))
        if (rewound.erase(saved->address) > 0 && d_run.lock() == owner.detail())
            saved->restore(log);
}

} // namespace gr::gpudsp
