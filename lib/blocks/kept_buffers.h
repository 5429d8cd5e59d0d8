// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <memory>
#include <vector>

namespace gr::gpudsp {

/// Keeps what waits in a flowgraph's buffers through lock() and unlock().
///
/// unlock() rewinds every buffer and drops its tags, but leaves the items where they are. This
/// puts the indices and the tags back, on all edges that are joined to its owner by streams. The
/// counts of items read and written begin again at 0, as every block expects.
class kept_buffers
{
public:
    /// Call in check_topology(): unlock() calls that after all blocks have stopped, and before it
    /// rewinds.
    void save(const gr::block& owner);

    /// Call in start(): no block works until all have started. Items that cannot be kept, since
    /// their reader was disconnected, are logged.
    void restore(const gr::block& owner, gr::logger& log);

    /// Whether unlock() spares the items that wait for a reader which stays connected.
    static bool can_keep(gr::buffer& ring);

private:
    struct saved_buffer;

    std::weak_ptr<gr::block_detail> d_run; ///< unlock() keeps a block's detail, and start() not.
    std::vector<std::shared_ptr<saved_buffer>> d_saved;
};

} // namespace gr::gpudsp
