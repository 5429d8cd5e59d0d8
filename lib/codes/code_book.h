// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/code_registry.h"
#include "dsp/peak_suppressor.h"

namespace gr::gpudsp {

/// Places in the list of codes.
using code_list = std::vector<std::uint32_t>;

/// The codes, with what refinement needs of them in the back end's memory.
class code_book
{
public:
    code_book(device& on, code_search_config config, const search_plan& plan);

    /// Returns the places that got a new code.
    code_list apply(code_changes changes);

    const code_search_config& config() const { return d_config; }
    const code_entry& entry(std::uint32_t code) const { return d_entries[code]; }
    bool holds(std::uint32_t code) const { return !d_config.codes[code].bits.empty(); }
    code_list all() const;

    /// Samples in the shortest packet that it has held.
    int shortest() const { return d_shortest; }

    /// Whether the peak's packet lies in a stream of `length` samples, but for the slack.
    bool lies_within(const code_peak& peak, std::int64_t length) const;

    /// Adds a peak, to compete with those of its code whose packets overlap its own.
    void offer(const code_peak& peak, peak_suppressor<code_peak>& to) const;
    /// Sets the view's codes, replicas and levels.
    void show(search_view& view) const;

private:
    /// Where a place's replica and levels lie, and the bits that fit there.
    struct room {
        std::size_t replica = 0, levels = 0, bits = 0;
    };

    void make_room(std::uint32_t code, std::size_t bits);
    void load(const code_list& codes);

    device& d_device;
    const search_plan& d_plan;
    code_search_config d_config;
    int d_shortest;
    std::vector<code_entry> d_entries;
    std::vector<room> d_rooms;
    room d_unused;

    buffer<float> d_replicas;     ///< d of each code's noise-free packet.
    buffer<std::int8_t> d_levels; ///< +1 or -1 for each bit.
    buffer<code_entry> d_stored_entries;
};

} // namespace gr::gpudsp
