// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/replay_source.h>

#include "blocks/adapter/ports.h"
#include "core/arguments.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>

#include <chrono>
#include <utility>

namespace gr::gpudsp {

namespace {

class replay_source_impl final : public replay_source
{
public:
    replay_source_impl(std::vector<char> pattern, std::size_t item_size, std::uint64_t count,
                       bool copy)
        : gr::sync_block("replay_source", no_ports(), one_port(item_size)),
          d_pattern(std::move(pattern)), d_item_size(item_size), d_count(count), d_copy(copy)
    {
    }

    bool start() override
    {
        const gr::buffer_sptr ring = detail()->output(0);
        if (std::exchange(d_ring, ring).lock() == ring)
            return true; // After unlock(), the stream goes on.
        d_sent = 0;
        const std::size_t bytes = ring->bufsize() * d_item_size;
        d_written_once = !d_copy && bytes % d_pattern.size() == 0;
        if (d_written_once)
            write(static_cast<char*>(ring->write_pointer()), 0, bytes);
        d_progress = {now(), 0};
        return true;
    }

    int work(int room, gr_vector_const_void_star&, gr_vector_void_star& outputs) override
    {
        const std::uint64_t sent = d_sent;
        if (sent >= d_count)
            return WORK_DONE;
        if (d_progress.second == 0)
            look_for_progress();
        const std::size_t items = std::min<std::uint64_t>(room, d_count - sent);
        if (!d_written_once)
            write(static_cast<char*>(outputs[0]), sent * d_item_size, items * d_item_size);
        d_sent += items;
        return static_cast<int>(items);
    }

    std::pair<double, std::uint64_t> first_progress() const override { return d_progress; }

private:
    static double now()
    {
        const auto time = std::chrono::steady_clock::now().time_since_epoch();
        return std::chrono::duration<double>(time).count();
    }

    void look_for_progress()
    {
        gr::buffer_reader* reader = detail()->output(0)->reader(0);
        const gr::thread::scoped_lock lock(*reader->mutex());
        if (reader->nitems_read() > 0)
            d_progress = {now(), reader->nitems_read()};
    }

    void write(char* to, std::uint64_t position, std::size_t bytes) const
    {
        while (bytes > 0) {
            const std::size_t from = position % d_pattern.size();
            const std::size_t piece = std::min(bytes, d_pattern.size() - from);
            to = std::copy_n(&d_pattern[from], piece, to);
            position += piece;
            bytes -= piece;
        }
    }

    std::vector<char> d_pattern;
    std::size_t d_item_size;
    std::uint64_t d_count;
    bool d_copy;
    std::weak_ptr<gr::buffer> d_ring;
    std::uint64_t d_sent = 0;
    bool d_written_once = false;
    std::pair<double, std::uint64_t> d_progress;
};

} // namespace

replay_source::sptr replay_source::make(std::vector<char> pattern, std::size_t item_size,
                                        std::uint64_t count, bool copy)
{
    argument_check("replay_source")
        .that(item_size > 0 && !pattern.empty() && pattern.size() % item_size == 0, "pattern",
              text(pattern.size(), " bytes"), "one or more whole items");
    return gnuradio::make_block_sptr<replay_source_impl>(std::move(pattern), item_size, count,
                                                         copy);
}

} // namespace gr::gpudsp
