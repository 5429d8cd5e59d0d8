// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/code_book.h"

namespace gr::gpudsp {

/// Keeps one peak for each packet: a peak falls if a stronger one of its code overlaps it.
/// Peaks wait here until the search has passed every lag that could hold such a rival.
class peak_selector
{
public:
    peak_selector(const search_plan& plan, const code_book& book) : d_plan(plan), d_book(book) {}

    void add(const code_peak& peak) { d_peaks.push_back(peak); }

    /// The peaks that are settled once all lags below `searched` have been added.
    const peak_batch& settle(std::int64_t searched);

    /// Drops the peaks of a code.
    void forget(std::uint32_t code);

    void reset();

private:
    float strength(const code_peak& peak) const;
    bool has_stronger_rival(std::size_t index) const;

    static constexpr std::int64_t nothing_settled = -(std::int64_t{1} << 62);

    const search_plan& d_plan;
    const code_book& d_book;
    std::vector<code_peak> d_peaks; ///< Unsettled ones, and settled ones that may be their rivals.
    peak_batch d_batch{{}, nothing_settled};
};

} // namespace gr::gpudsp
