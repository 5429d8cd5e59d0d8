// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/peak_selector.h"

#include <algorithm>
#include <tuple>

namespace gr::gpudsp {

float peak_selector::strength(const code_peak& peak) const
{
    const double explained = peak.rd * peak.rd / peak.dd;
    // d is much the same at carriers near a strong packet's own, but u is largest there.
    if (d_plan.carriers.size() > 1)
        return static_cast<float>(std::sqrt(explained) * std::abs(peak.ru));
    return d_plan.geometry.by_score ? static_cast<float>(explained) : peak.significance;
}

bool peak_selector::has_stronger_rival(std::size_t index) const
{
    const code_peak& peak = d_peaks[index];
    // Packets sent back to back are no rivals.
    const std::int64_t apart = d_book.entry(peak.code).length - d_plan.slack;
    const auto overlaps = [&](const code_peak& other) {
        return other.code == peak.code && std::abs(other.lag - peak.lag) < apart;
    };
    for (std::size_t i = index; i-- > 0 && overlaps(d_peaks[i]);)
        if (strength(d_peaks[i]) >= strength(peak))
            return true;
    for (std::size_t i = index + 1; i < d_peaks.size() && overlaps(d_peaks[i]); ++i)
        if (strength(d_peaks[i]) > strength(peak))
            return true;
    return false;
}

const peak_batch& peak_selector::settle(std::int64_t searched)
{
    std::sort(d_peaks.begin(), d_peaks.end(), [](const code_peak& a, const code_peak& b) {
        return std::tie(a.code, a.lag, a.polarity, a.carrier) <
               std::tie(b.code, b.lag, b.polarity, b.carrier);
    });
    const std::int64_t settled = searched - d_plan.longest;
    d_batch.peaks.clear();
    for (std::size_t i = 0; i < d_peaks.size(); ++i)
        if (d_peaks[i].lag >= d_batch.settled && d_peaks[i].lag < settled && !has_stronger_rival(i))
            d_batch.peaks.push_back(d_peaks[i]);
    std::stable_sort(d_batch.peaks.begin(), d_batch.peaks.end(),
                     [](const code_peak& a, const code_peak& b) { return a.lag < b.lag; });
    d_batch.settled = settled;

    const auto spent = [&](const code_peak& peak) { return peak.lag < settled - d_plan.longest; };
    d_peaks.erase(std::remove_if(d_peaks.begin(), d_peaks.end(), spent), d_peaks.end());
    return d_batch;
}

void peak_selector::forget(std::uint32_t code)
{
    const auto own = [&](const code_peak& peak) { return peak.code == code; };
    d_peaks.erase(std::remove_if(d_peaks.begin(), d_peaks.end(), own), d_peaks.end());
}

void peak_selector::reset()
{
    d_peaks.clear();
    d_batch = {{}, nothing_settled};
}

} // namespace gr::gpudsp
