// SPDX-License-Identifier: GPL-3.0-or-later
// The back end sums the three primary signals over the half frames, on a grid of offsets and
// clock errors. It then reads the secondary signal at the best peaks. A cell also fits other
// identities, offsets and lags in part, so the best fit is taken out of the samples before the
// next is believed.
#include "cellular/lte_sync.h"

#include "core/algorithms.h"

#include <map>
#include <set>

namespace gr::gpudsp {

namespace {

using namespace lte;

constexpr double widest_drift = 120e-6;
constexpr double drift_step = 3;                     ///< Samples over the dwell.
constexpr double frequency_step = 43 * rate / 16384; ///< About 5 kHz, in whole bins of the bank.
constexpr std::size_t most_candidates = 200;
constexpr int most_rounds = 4;
constexpr std::size_t most_removals = 32;

/// All candidates and identities pass this together in less than one search of a thousand.
constexpr double least_excess = 21;

/// Removal is not exact. A fit this much weaker than a cell that it overlaps is what was left.
constexpr double deepest_removal = 1e-2;

std::size_t capacity_for(const cell_settings& settings)
{
    return std::llround(settings.dwell * rate);
}

template_plan plan_for(const cell_settings& settings)
{
    template_scan scan;
    scan.sample_rate = rate;
    scan.period = half_frame;
    scan.noncoherent =
        std::max<std::int64_t>(ceil_div<std::int64_t>(capacity_for(settings), half_frame), 2);
    const auto reach = static_cast<int>(std::ceil(settings.max_offset / frequency_step - 0.5));
    for (int step = -reach; step <= reach; ++step)
        scan.frequencies.push_back(step * frequency_step);
    return plan_templates(scan, {symbol, symbol, symbol}, settings.owner);
}

double cutoff_for(const cell_settings& settings)
{
    return std::min((32 * 15e3 + settings.max_offset) / 0.8, rate / 2);
}

/// Whether two candidates' synchronisation signals may share samples, in any layout.
bool overlap(const pss_candidate& a, const pss_candidate& b)
{
    return std::abs(std::remainder(a.lag - b.lag, half_frame)) < 700;
}

class lte_finder final : public cell_finder
{
public:
    lte_finder(device& on, const cell_settings& settings)
        : d_device(on),
          d_baseband(on, settings, cutoff_for(settings), capacity_for(settings), plan_for(settings),
                     {1, 32, true},
                     [](std::size_t sector) { return primary_waveform(static_cast<int>(sector)); }),
          d_best(on.allocate<drifted_peak>(d_baseband.search().dwell_peaks())),
          d_host_best(on.allocate_host<drifted_peak>(d_best.size())),
          d_reader(on, capacity_for(settings), most_candidates)
    {
    }

    std::vector<found_cell> find(const stream_view& dwell, bool inverted) override
    {
        d_reader.assign(d_baseband.fetch(dwell, inverted));
        d_removed.clear();
        const auto count = static_cast<double>(d_reader.rest().size());
        if (count == 0)
            return {};
        std::vector<double> drifts;
        const auto reach = static_cast<int>(std::lround(widest_drift * count / drift_step));
        for (int step = -reach; step <= reach; ++step)
            drifts.push_back(step * drift_step / count);
        // A strong cell's side peaks crowd out the others, until it is gone. The drift is the
        // receiver's, so that cell's holds for all.
        for (int round = 0; round < most_rounds && remove_cells(candidates(drifts)); ++round)
            drifts = {d_removed[0].cell.seen.drift};
        return cells();
    }

private:
    struct removal {
        identity cell;
        sync_power power;
    };

    /// For each sector, frequency and segment of lags, the best over `drifts`.
    const drifted_peak* survey(const std::vector<double>& drifts)
    {
        const std::vector<cfloat>& x = d_reader.rest();
        d_baseband.load(x.data(), x.size());
        for (std::size_t i = 0; i < drifts.size(); ++i) {
            search_request request{};
            request.drift = drifts[i];
            run_pass(d_device,
                     keep_best_drift{d_baseband.peaks(x.size(), request), static_cast<int>(i),
                                     d_best.data()},
                     1, static_cast<int>(d_best.size()));
        }
        d_device.copy(d_host_best.data(), d_best.data(), d_best.bytes(), stream_id::compute);
        d_device.synchronize();
        return d_host_best.data();
    }

    /// The highest of the peaks that stand above their neighbours in frequency.
    std::vector<pss_candidate> candidates(const std::vector<double>& drifts)
    {
        const template_search& search = d_baseband.search();
        const std::vector<double>& frequencies = search.plan().frequencies;
        const std::size_t segments = search.segments();
        const std::size_t in_sector = frequencies.size() * segments;
        const drifted_peak* all = survey(drifts);
        std::set<std::pair<float, std::size_t>> peaks; // Minus the score, and the index.
        float least = 0;
        for (std::size_t first = 0; first < d_best.size(); first += in_sector)
            for (std::size_t i = 0; i < in_sector; ++i) {
                const segment_peak& own = all[first + i].peak;
                const auto beaten_by = [&](std::size_t other) {
                    return other < in_sector &&
                           std::abs(all[first + other].peak.lag - own.lag) <= 2 &&
                           all[first + other].peak.squared_score > own.squared_score;
                };
                if (!(own.squared_score > least) || beaten_by(i - segments) ||
                    beaten_by(i + segments))
                    continue;
                peaks.emplace(-own.squared_score, first + i);
                if (peaks.size() > most_candidates) {
                    peaks.erase(std::prev(peaks.end()));
                    least = -peaks.rbegin()->first;
                }
            }
        std::vector<pss_candidate> seen;
        for (const auto& [score, i] : peaks)
            seen.push_back(
                {static_cast<int>(i / in_sector),
                 static_cast<double>(i % segments * search.segment_lags() + all[i].peak.lag),
                 drifts[all[i].drift], frequencies[all[i].peak.step]});
        return seen;
    }

    /// Returns whether there were any.
    bool remove_cells(const std::vector<pss_candidate>& seen)
    {
        std::vector<identity> fits = d_reader.identify(seen);
        const std::size_t known = d_removed.size();
        while (!fits.empty() && d_removed.size() < most_removals) {
            const auto best =
                std::max_element(fits.begin(), fits.end(), ascending(&identity::excess));
            if (best->excess < least_excess)
                break;
            const identity cell = d_reader.refined(*best);
            d_removed.push_back({cell, d_reader.remove(cell)});
            std::vector<pss_candidate> touched;
            std::copy_if(seen.begin(), seen.end(), std::back_inserter(touched),
                         [&](const pss_candidate& each) { return overlap(each, cell.seen); });
            const std::vector<identity> renewed = d_reader.identify(touched);
            auto next = renewed.begin();
            for (identity& fit : fits)
                if (overlap(fit.seen, cell.seen))
                    fit = *next++;
        }
        return d_removed.size() > known;
    }

    bool is_remnant(const removal& weak) const
    {
        return std::any_of(d_removed.begin(), d_removed.end(), [&](const removal& other) {
            return overlap(weak.cell.seen, other.cell.seen) &&
                   weak.power.own < deepest_removal * other.power.own;
        });
    }

    /// One for each identity: its strongest echo.
    std::vector<found_cell> cells() const
    {
        double loudest = 0;
        std::map<int, const removal*> strongest;
        for (const removal& each : d_removed) {
            loudest = std::max(loudest, each.power.all);
            if (each.power.own <= 0 || is_remnant(each))
                continue;
            const removal*& known = strongest[each.cell.id];
            known = known == nullptr || each.power.own > known->power.own ? &each : known;
        }
        std::vector<found_cell> found;
        for (const auto& [id, each] : strongest) {
            const identity& cell = each->cell;
            const double start = cell.seen.place(cell.first_half) - cell.layout.primary;
            const double first_start =
                start < -1 ? start + 2 * half_frame * (1 + cell.seen.drift) : start;
            found.push_back({id, first_start / rate, cell.seen.frequency,
                             std::min(std::sqrt(each->power.own / loudest), 1.0), 0,
                             cell.layout.tdd, cell.layout.extended,
                             false_alarms_in_search * std::exp(least_excess - cell.excess)});
        }
        return found;
    }

    device& d_device;
    baseband_search d_baseband;
    buffer<drifted_peak> d_best, d_host_best;
    sync_reader d_reader;
    std::vector<removal> d_removed;
};

} // namespace

std::unique_ptr<cell_finder> make_lte_finder(device& on, const cell_settings& settings)
{
    return std::make_unique<lte_finder>(on, settings);
}

} // namespace gr::gpudsp
