// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/peak_logic.h"

#include <algorithm>

namespace gr::gpudsp {

/// Sizes and thresholds of a search, worked out before anything large is allocated. They hold
/// while codes come and go.
struct search_plan {
    search_geometry geometry;
    std::vector<double> carriers; ///< Hz from the signal's offset.
    std::vector<float> taps;      ///< The bit filter.
    int first_tap;                ///< Samples from a lag to its first tap.
    int slack;                    ///< Samples by which a packet may overhang the stream's ends.
    int longest;                  ///< Packet, in samples.
    std::size_t longest_bits;
    std::size_t most_codes; ///< That adding codes may lead to.

    /// Samples of d that `windows` consecutive windows read.
    std::size_t extent(std::size_t windows) const
    {
        return (windows - 1) * geometry.hop + geometry.bank.size * geometry.decimation +
               2 * geometry.margin;
    }

    /// As many as keep a step's result small, with this many segments in each.
    std::size_t windows_in_step(std::size_t segments) const;
};

/// Of the codes, and of those that may be added.
std::size_t longest_bits(const code_search_config& config);

/// Sync words, whose preamble gives sidelobes to the true peak, get twice as many.
inline int coarse_lags_per_bit(std::size_t bits) { return bits > 512 ? 2 : 4; }

/// The threshold for search_geometry. Throws as plan_search does for wrong codes or criteria.
float checked_threshold(const code_search_config& config, const std::string& owner);

/// False alarms for each code, carrier and second, at a threshold of significance.
double false_alarms_at(double threshold, double bit_rate);

/// Throws std::invalid_argument, naming `owner`, for a wrong argument or codes that do not fit.
search_plan plan_search(const code_search_config& config, device& on, const std::string& owner);

/// The same search in the shortest windows that cover `lags` lags.
search_plan plan_short_windows(search_plan plan, std::int64_t lags, const std::string& owner);

/// Sets `most_codes`, where each code takes `extra_bytes` more than the search needs. Refuses
/// codes beyond the back end's memory less `reserved` bytes, and says how many fit.
void fit_to_memory(search_plan& plan, const code_search_config& config, const device& on,
                   const std::string& owner, std::size_t extra_bytes = 0, std::size_t reserved = 0);

/// Still without what comes from the replica.
code_entry entry_for(const named_code& code, const fsk_signal& signal,
                     const search_geometry& geometry);

inline int segment_cells(int coarse_length)
{
    return std::max(1, coarse_length / 2 / static_cast<int>(cell_peak::lags));
}

} // namespace gr::gpudsp
