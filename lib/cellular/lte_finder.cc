// SPDX-License-Identifier: GPL-3.0-or-later
// The back end sums the three primary signals over the half frames, on a grid of offsets and
// clock errors. It then reads the secondary signal at the best peaks. A cell also fits other
// identities, offsets and lags in part, so the best fit is taken out of the samples before the
// next is believed.
#include "cellular/lte_survey.h"
#include "cellular/lte_sync.h"
#include "core/algorithms.h"

#include <map>

namespace gr::gpudsp {

namespace {

using namespace lte;

constexpr int most_rounds = 4;
constexpr std::size_t most_removals = 32;

/// All candidates and identities pass this together in less than one search of a thousand.
constexpr double least_excess = 21;

/// Removal is not exact. A fit this much weaker than a cell that it overlaps is what was left.
constexpr double deepest_removal = 1e-2;

/// Whether two candidates' synchronisation signals may share samples, in any layout.
bool overlap(const pss_candidate& a, const pss_candidate& b)
{
    return std::abs(std::remainder(a.lag - b.lag, half_frame)) < 700;
}

class lte_finder final : public cell_finder
{
public:
    lte_finder(device& on, const cell_settings& settings)
        : d_survey(on, settings), d_reader(on, d_survey.capacity(), primary_survey::most_candidates)
    {
    }

    std::vector<found_cell> find(const stream_view& dwell, bool inverted) override
    {
        d_reader.assign(d_survey.baseband().fetch(dwell, inverted));
        d_removed.clear();
        const std::vector<cfloat>& x = d_reader.rest();
        if (x.empty())
            return {};
        std::vector<double> drifts = primary_survey::drifts_for(x.size());
        // A strong cell's side peaks crowd out the others, until it is gone. The drift is the
        // receiver's, so that cell's holds for all.
        for (int round = 0; round < most_rounds && remove_cells(d_survey.candidates(x, drifts));
             ++round)
            drifts = {d_removed[0].cell.seen.drift};
        return cells();
    }

private:
    struct removal {
        identity cell;
        sync_power power;
    };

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

    primary_survey d_survey;
    sync_reader d_reader;
    std::vector<removal> d_removed;
};

} // namespace

std::unique_ptr<cell_finder> make_lte_finder(device& on, const cell_settings& settings)
{
    return std::make_unique<lte_finder>(on, settings);
}

} // namespace gr::gpudsp
