// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>

#include "core/numbers.h"

#include <array>

namespace gr::gpudsp {

/// Copies between a GPU and pageable memory through pinned slots, which several threads fill or
/// empty while the link moves another. The driver stages on one thread, at a seventh of the link.
///
/// As with the driver's copies, the pageable memory has been read or written on return.
class staged_copier
{
public:
    /// Waking the threads costs more than it gains for a shorter copy.
    static constexpr std::size_t fewest_bytes = 2 * mebibyte;
    static constexpr std::size_t slot_bytes = 16 * mebibyte;

    explicit staged_copier(device& gpu);

    void upload(void* to, const void* from, std::size_t bytes, stream_id in);
    void download(void* to, const void* from, std::size_t bytes, stream_id in);

private:
    struct slot {
        buffer<char> pinned;
        std::unique_ptr<event> copied;

        /// Returns once the link has done with the slot.
        char* settled() const;
    };

    slot& next_slot() { return d_slots[d_turn++ % d_slots.size()]; }

    device& d_gpu;
    std::array<slot, 3> d_slots;
    std::size_t d_turn = 0;
};

} // namespace gr::gpudsp
