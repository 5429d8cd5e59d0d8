// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/neighbours.h"

#include "blocks/adapter/stream_adapter.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace gr::gpudsp {

namespace {

const stream_adapter* ours(const gr::block_sptr& block)
{
    return dynamic_cast<const stream_adapter*>(block.get());
}

/// Null for a source, and for a block of an earlier run that is gone.
gr::block_sptr block_before(gr::buffer_reader& input)
{
    try {
        const gr::block_sptr writer = input.buffer()->link();
        const gr::block_detail_sptr detail = writer->detail();
        return detail && detail->ninputs() > 0 && detail->input(0) ? writer : nullptr;
    } catch (const std::bad_weak_ptr&) {
        return nullptr;
    }
}

double items_before(gr::buffer_reader& input, bool& exact)
{
    const gr::block_sptr block = block_before(input);
    exact = exact && ours(block) == nullptr;
    if (!block || ours(block) != nullptr || block->detail()->done())
        return 0;
    gr::block_detail& detail = *block->detail();
    // A block's history counts, since unlock() does not fill it again.
    double least = std::numeric_limits<double>::max();
    for (int port = 0; port < detail.ninputs(); ++port)
        if (const gr::buffer_reader_sptr reader = detail.input(port))
            least = std::min(least, unread_items(*reader) + items_before(*reader, exact));
    // Some blocks, such as Keep 1 in N, have another rate than they state.
    const auto read = static_cast<double>(detail.nitems_read(0));
    const auto written = static_cast<double>(input.buffer()->nitems_written());
    const double stated = block->relative_rate();
    const bool holds = block->fixed_rate() || (read > 0 && std::abs(written - read * stated) < 1);
    exact = exact && holds && detail.ninputs() == 1;
    return least * (holds || read == 0 ? stated : written / read);
}

} // namespace

backlog samples_under_way(gr::buffer_reader& input)
{
    bool exact = true;
    // The excess makes a half round the same way on every input.
    const double samples = items_before(input, exact) + 1e-6;
    return {static_cast<std::uint64_t>(std::llround(samples)), exact};
}

std::map<std::string, int> unread_downstream(gr::block_detail& block)
{
    std::map<std::string, int> unread;
    std::set<gr::block_detail*> seen;
    for (std::vector<gr::block_detail*> due = {&block}; !due.empty();) {
        gr::block_detail& writer = *due.back();
        due.pop_back();
        for (int port = 0; port < writer.noutputs(); ++port) {
            const gr::buffer_sptr ring = writer.output(port);
            for (std::size_t i = 0; i < ring->nreaders(); ++i) {
                const gr::block_sptr next = ring->reader(i)->link();
                if (ours(next) != nullptr || !next->detail())
                    continue;
                const int items =
                    unread_items(*ring->reader(i)) - static_cast<int>(next->history() - 1);
                if (items > 0 && !next->detail()->done())
                    unread[next->alias()] += items;
                if (seen.insert(next->detail().get()).second)
                    due.push_back(next->detail().get());
            }
        }
    }
    return unread;
}

double declared_delay(gr::buffer_reader& input)
{
    const gr::block_sptr block = block_before(input);
    const stream_adapter* adapter = ours(block);
    if (!block || (adapter == nullptr && block->tag_propagation_policy() == gr::block::TPP_DONT))
        return 0;
    // In a block of parallel channels, tags come from the input that has the output's number.
    gr::block_detail& detail = *block->detail();
    int port =
        adapter == nullptr && detail.ninputs() == detail.noutputs() ? detail.ninputs() - 1 : 0;
    while (port > 0 && detail.output(port) != input.buffer())
        --port;
    gr::buffer_reader& reader = *detail.input(port);
    const double rate = adapter != nullptr ? 1 / static_cast<double>(adapter->decimation())
                                           : block->relative_rate();
    return rate * (reader.sample_delay() + declared_delay(reader));
}

} // namespace gr::gpudsp
