// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/algorithms.h"

#include <cstdint>
#include <tuple>
#include <vector>

namespace gr::gpudsp {

/// Non-maximum suppression: a peak falls if a stronger one of its kind is near it. Peaks
/// wait here until the search has passed every lag that could hold such a neighbour.
template <class Peak>
class peak_suppressor
{
public:
    static constexpr std::int64_t nothing_settled = -(std::int64_t{1} << 62);

    /// Neighbours are of one `kind`, and fewer than `apart` lags from the peak.
    void add(const Peak& peak, std::uint32_t kind, std::int64_t apart, double strength)
    {
        d_entries.push_back({peak, kind, apart, strength});
    }

    /// Appends the winners with a lag below `settled` to `winners`, in order of lag. Every lag
    /// below `settled + farthest` has been added, and no neighbour is further away than `farthest`.
    void settle(std::int64_t settled, std::int64_t farthest, std::vector<Peak>& winners)
    {
        std::stable_sort(d_entries.begin(), d_entries.end(), [](const entry& a, const entry& b) {
            return std::tie(a.kind, a.peak.lag) < std::tie(b.kind, b.peak.lag);
        });
        const auto known = static_cast<std::ptrdiff_t>(winners.size());
        for (std::size_t i = 0; i < d_entries.size(); ++i)
            if (const Peak& peak = d_entries[i].peak;
                peak.lag >= d_settled && peak.lag < settled && !has_stronger_neighbour(i))
                winners.push_back(peak);
        std::stable_sort(winners.begin() + known, winners.end(), ascending(&Peak::lag));
        d_settled = std::max(d_settled, settled);
        const auto spent = [&](const entry& old) { return old.peak.lag < settled - farthest; };
        erase_if(d_entries, spent);
    }

    void forget(std::uint32_t kind)
    {
        const auto is_of_kind = [&](const entry& old) { return old.kind == kind; };
        erase_if(d_entries, is_of_kind);
    }

    void reset()
    {
        d_entries.clear();
        d_settled = nothing_settled;
    }

private:
    struct entry {
        Peak peak;
        std::uint32_t kind;
        std::int64_t apart;
        double strength;
    };

    bool has_stronger_neighbour(std::size_t index) const
    {
        const entry& own = d_entries[index];
        const auto near = [&](const entry& other) {
            return other.kind == own.kind && std::abs(other.peak.lag - own.peak.lag) < own.apart;
        };
        for (std::size_t i = index; i-- > 0 && near(d_entries[i]);)
            if (d_entries[i].strength >= own.strength)
                return true;
        for (std::size_t i = index + 1; i < d_entries.size() && near(d_entries[i]); ++i)
            if (d_entries[i].strength > own.strength)
                return true;
        return false;
    }

    std::vector<entry> d_entries; ///< Unsettled ones, and their settled neighbours.
    std::int64_t d_settled = nothing_settled;
};

} // namespace gr::gpudsp
