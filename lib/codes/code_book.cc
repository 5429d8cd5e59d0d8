// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/code_book.h"

#include "codes/demodulator.h"
#include "core/algorithms.h"
#include "core/grow.h"

#include <numeric>

namespace gr::gpudsp {

namespace {

/// Makes one code's replica and levels at a time on the host, in memory that it keeps.
class replica_maker
{
public:
    explicit replica_maker(const fsk_signal& signal)
        : d_signal(signal), d_demodulator(d_host, at_baseband(signal))
    {
    }

    code_entry make(const named_code& code, const search_geometry& geometry)
    {
        code_entry entry = entry_for(code, d_signal, geometry);
        const interval all{0, entry.length};
        d_replica.assign(entry.length + 2, 0);
        d_u.resize(entry.length);
        d_demodulator.run(
            {packet_waveform(d_signal, code).data(), all, &d_replica[1], d_u.data(), all});
        const std::vector<float>& r = d_replica;
        entry.energy = static_cast<float>(std::inner_product(r.begin(), r.end(), r.begin(), 0.0));
        if (!geometry.by_score)
            entry.replica_mean =
                static_cast<float>(std::accumulate(r.begin(), r.end(), 0.0) / entry.length);
        d_levels.clear();
        for (const std::uint8_t bit : demodulated_bits(d_signal, code.bits))
            d_levels.push_back(static_cast<std::int8_t>(2 * bit - 1));
        return entry;
    }

    /// With a 0 on either side.
    const std::vector<float>& replica() const { return d_replica; }
    const std::vector<std::int8_t>& levels() const { return d_levels; }

private:
    fsk_signal d_signal;
    cpu_device d_host{1};
    demodulator d_demodulator;
    std::vector<float> d_replica, d_u;
    std::vector<std::int8_t> d_levels;
};

/// Thousands of replicas take seconds on one core, so these use all, whatever `threads` says.
int threads_for(std::size_t codes)
{
    constexpr std::size_t codes_worth_a_thread = 32;
    return static_cast<int>(std::max<std::size_t>(
        std::min<std::size_t>(codes / codes_worth_a_thread, std::thread::hardware_concurrency()),
        1));
}

} // namespace

code_book::code_book(device& on, code_search_config config, const search_plan& plan)
    : d_device(on), d_plan(plan), d_config(std::move(config)), d_shortest(plan.longest)
{
    const code_list codes = all();
    for (const std::uint32_t code : codes)
        make_room(code, d_config.codes[code].bits.size());
    load(codes);
}

code_list code_book::apply(code_changes changes)
{
    code_list added;
    for (auto& change : changes) {
        const std::uint32_t place = change.first;
        at_growing(d_config.codes, place) = std::move(change.second);
        if (!holds(place))
            continue;
        // Room for the longest code, so that a place moves once at most.
        if (place >= d_rooms.size() || d_rooms[place].bits < d_config.codes[place].bits.size())
            make_room(place, d_plan.longest_bits);
        added.push_back(place);
    }
    load(added);
    return added;
}

void code_book::make_room(std::uint32_t code, std::size_t bits)
{
    at_growing(d_rooms, code) = {d_unused.replica, d_unused.levels, bits};
    d_unused.replica += packet_length(d_config.signal, bits) + 2;
    d_unused.levels += bits;
}

void code_book::load(const code_list& codes)
{
    if (codes.empty())
        return;
    d_entries.resize(d_rooms.size());
    make_hold(d_device, d_replicas, d_unused.replica);
    make_hold(d_device, d_levels, d_unused.levels);
    make_hold(d_device, d_stored_entries, d_entries.size());

    thread_pool pool(threads_for(codes.size()));
    std::vector<std::optional<replica_maker>> makers(pool.size());
    std::mutex uploading;
    pool.for_each(codes.size(), [&](std::size_t index, std::size_t worker) {
        replica_maker& maker =
            makers[worker] ? *makers[worker] : makers[worker].emplace(d_config.signal);
        const room& own = d_rooms[codes[index]];
        code_entry& entry = d_entries[codes[index]];
        entry = maker.make(d_config.codes[codes[index]], d_plan.geometry);
        entry.replica = own.replica + 1;
        entry.levels = own.levels;

        const std::lock_guard lock(uploading);
        d_device.activate();
        copy_into(d_device, d_replicas.data() + own.replica, maker.replica());
        copy_into(d_device, d_levels.data() + own.levels, maker.levels());
        d_shortest = std::min(d_shortest, entry.length);
    });
    copy_into(d_device, d_stored_entries.data(), d_entries);
}

code_list code_book::all() const
{
    code_list codes;
    for (std::uint32_t code = 0; code < d_config.codes.size(); ++code)
        if (holds(code))
            codes.push_back(code);
    return codes;
}

bool code_book::lies_within(const code_peak& peak, std::int64_t length) const
{
    return peak.lag >= -d_plan.slack && peak.lag + entry(peak.code).length - d_plan.slack <= length;
}

void code_book::offer(const code_peak& peak, peak_suppressor<code_peak>& to) const
{
    const double explained = peak.rd * peak.rd / peak.dd;
    double strength = d_plan.geometry.by_score ? explained : peak.significance;
    // d is much the same at carriers near a strong packet's own, but u is largest there.
    if (d_plan.carriers.size() > 1)
        strength = std::sqrt(explained) * std::abs(peak.ru);
    // Packets sent back to back do not compete.
    to.add(peak, peak.code, entry(peak.code).length - d_plan.slack, static_cast<float>(strength));
}

void code_book::show(search_view& view) const
{
    view.codes = d_stored_entries.data();
    view.replicas = d_replicas.data();
    view.levels = d_levels.data();
}

} // namespace gr::gpudsp
