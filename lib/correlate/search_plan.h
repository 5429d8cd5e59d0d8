// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "correlate/peak_logic.h"

namespace gr::gpudsp {

/// Sizes and thresholds of a search, worked out before anything large is allocated.
struct search_plan {
    search_geometry geometry;
    std::vector<code_entry> codes; ///< Still without what comes from the replicas.
    std::vector<segment> segments;
    std::vector<double> carriers; ///< Hz from the signal's offset.
    std::vector<float> taps;      ///< The bit filter.
    int first_tap;                ///< Samples from a lag to its first tap.
    int slack;                    ///< Samples by which a packet may overhang the stream's ends.
    int shortest, longest;        ///< Packets, in samples.

    /// Samples of d that `windows` consecutive windows read.
    std::size_t extent(std::size_t windows) const
    {
        return (windows - 1) * geometry.hop + geometry.bank.size * geometry.decimation +
               2 * geometry.margin;
    }

    std::size_t peaks_in_window() const { return carriers.size() * segments.size(); }
    std::size_t most_peaks() const { return geometry.bank.windows * peaks_in_window(); }
};

/// The threshold for search_geometry. Throws as plan_search does for wrong codes or criteria.
float checked_threshold(const code_search_config& config, const std::string& owner);

/// Throws std::invalid_argument, naming `owner`, for a wrong argument or codes that do not fit.
search_plan plan_search(const code_search_config& config, device& on, const std::string& owner);

} // namespace gr::gpudsp
