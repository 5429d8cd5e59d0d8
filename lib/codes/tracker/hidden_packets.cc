// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/hidden_packets.h"

namespace gr::gpudsp {

hidden_packets::hidden_packets(device& on, const tracker_plan& plan, const code_book& book,
                               clean_ring& samples, window_search& search,
                               std::optional<packet_fitter>& fitter)
    : d_plan(plan), d_book(book), d_samples(samples),
      d_second(on, plan.search, book, plan.excision, search, fitter)
{
}

bool hidden_packets::uncover(const tracker_task& task, const interval& held, float threshold,
                             std::vector<code_peak>& found)
{
    d_strong.erase(d_strong.begin(), d_strong.lower_bound(held.begin - d_plan.search.slack));
    share_quiet(task, found);
    const bool has_new = remember(found);
    second_search::task job{task.lags, task.codes, d_samples.source(), held.end, threshold};
    for (const look& due : task.looks)
        uncover_look(due, job, found);
    if (task.looks.empty()) {
        if (d_window != task.lags.begin)
            d_searched.clear();
        d_window = task.lags.begin;
        d_searched.insert(task.codes.begin(), task.codes.end());
        // A packet that is news hid others from earlier tasks too.
        if (has_new) {
            job.lags.begin -= d_plan.search.longest;
            job.codes.assign(d_searched.begin(), d_searched.end());
            erase_if(job.codes, [&](std::uint32_t code) { return !d_book.holds(code); });
        }
        run(job, found);
    }
    std::stable_sort(found.begin(), found.end(), ascending(&code_peak::lag));
    return remember(found) || has_new;
}

std::vector<code_peak> hidden_packets::strong_over(const code_peak& packet) const
{
    std::vector<code_peak> over = strong_near({packet.lag, packet.lag});
    erase_if(over, [&](const code_peak& other) {
        return other.code == packet.code || !d_second.overlap(other, packet);
    });
    return over;
}

/// A look with narrow margins holds no quiet to measure its packet's prominence by.
void hidden_packets::share_quiet(const tracker_task& task, std::vector<code_peak>& found)
{
    constexpr double wide_margin = 256; // Bits
    const bool is_narrow = d_plan.margin < wide_margin * d_plan.search.geometry.samples_per_bit;
    for (code_peak& peak : found) {
        const double power = double{peak.ru} * peak.ru / peak.rr / d_book.entry(peak.code).length;
        if (task.looks.empty() && peak.prominence > 0)
            d_quiet = power / peak.prominence;
        else if (is_narrow && d_quiet > 0)
            peak.prominence = std::max(peak.prominence, static_cast<float>(power / d_quiet));
    }
}

/// A look is made again if it has missed beside a strong packet, or if one that is at most 6 dB
/// weaker overlaps its own.
void hidden_packets::uncover_look(const look& due, second_search::task job,
                                  std::vector<code_peak>& found)
{
    job.lags = {due.begin, due.begin + 2 * due.tiles * d_plan.margin};
    job.codes = {due.code};
    const std::vector<code_peak> near = strong_near(job.lags);
    if (near.empty())
        return;
    const auto is_own = [&](const code_peak& peak) { return peak.code == due.code; };
    std::vector<code_peak> own;
    std::copy_if(found.begin(), found.end(), std::back_inserter(own), is_own);
    const auto hides = [&](const code_peak& other) {
        return !is_own(other) && (own.empty() || (d_second.overlap(other, own[0]) &&
                                                  2 * amplitude_of(other) > amplitude_of(own[0])));
    };
    if (std::none_of(near.begin(), near.end(), hides))
        return;
    const interval looked = job.lags;
    const bool has_missed = own.empty();
    job.lags = {looked.begin - d_plan.search.longest, looked.end + d_plan.search.longest};
    run(job, own);
    erase_if(own, [&](const code_peak& peak) { return has_missed && !looked.holds(peak.lag); });
    erase_if(found, is_own);
    if (!own.empty())
        found.push_back(
            *std::max_element(own.begin(), own.end(), ascending(&code_peak::significance)));
}

void hidden_packets::run(const second_search::task& job, std::vector<code_peak>& found)
{
    const auto is_among = [&](const std::vector<code_peak>& peaks, const code_peak& peak) {
        return std::any_of(peaks.begin(), peaks.end(),
                           [&](const code_peak& other) { return d_second.are_one(peak, other); });
    };
    const std::vector<code_peak> own = found;
    std::vector<code_peak> earlier = strong_near(job.lags);
    erase_if(earlier, [&](const code_peak& peak) { return is_among(own, peak); });
    found.insert(found.end(), earlier.begin(), earlier.end());
    d_second.run(job, found);
    std::copy_if(found.begin(), found.end(), std::back_inserter(d_measured),
                 [&](const code_peak& peak) { return is_among(earlier, peak); });
    erase_if(found, [&](const code_peak& peak) {
        return !is_among(own, peak) && (!job.lags.holds(peak.lag) || is_among(earlier, peak));
    });
}

/// Returns whether any of the strong ones is new.
bool hidden_packets::remember(const std::vector<code_peak>& peaks)
{
    bool has_new = false;
    for (const code_peak& peak : peaks) {
        if (!d_second.is_strong(peak))
            continue;
        const std::vector<code_peak> near = strong_near({peak.lag, peak.lag});
        if (std::any_of(near.begin(), near.end(),
                        [&](const code_peak& other) { return d_second.are_one(peak, other); }))
            continue;
        d_strong.emplace(peak.lag, peak);
        has_new = true;
    }
    return has_new;
}

std::vector<code_peak> hidden_packets::strong_near(const interval& lags) const
{
    std::vector<code_peak> near;
    const auto end = d_strong.lower_bound(lags.end + d_plan.search.longest);
    for (auto next = d_strong.lower_bound(lags.begin - d_plan.search.longest); next != end; ++next)
        if (d_book.holds(next->second.code))
            near.push_back(next->second);
    return near;
}

void hidden_packets::forget(const code_list& codes)
{
    const std::set<std::uint32_t> changed(codes.begin(), codes.end());
    erase_if(d_strong, [&](const auto& entry) { return changed.count(entry.second.code) != 0; });
}

void hidden_packets::reset()
{
    d_strong.clear();
    d_window.reset();
    d_quiet = 0;
}

} // namespace gr::gpudsp
