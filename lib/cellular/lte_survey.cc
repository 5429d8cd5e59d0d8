// SPDX-License-Identifier: GPL-3.0-or-later
#include "cellular/lte_survey.h"

#include "cellular/lte_sync.h"

#include <set>

namespace gr::gpudsp::lte {

namespace {

constexpr int sectors = 3;
constexpr double widest_drift = 120e-6;
constexpr double drift_step = 3;                     ///< Samples over the dwell.
constexpr double frequency_step = 43 * rate / 16384; ///< About 5 kHz, in quarter bins of the bank.

/// The frequencies are taken a few at a time, so that their scores stay within this.
constexpr std::size_t most_scores = 32 * mebibyte / sizeof(float);

/// The bank's windows in the longest dwell, and more.
constexpr int most_windows = 128;

template_plan plan_for(const cell_settings& settings)
{
    template_scan scan;
    scan.sample_rate = rate;
    const auto reach = static_cast<int>(std::ceil(settings.max_offset / frequency_step - 0.5));
    for (int step = -reach; step <= reach; ++step)
        scan.frequencies.push_back(step * frequency_step);
    return plan_templates(scan, {symbol, symbol, symbol}, settings.owner);
}

double cutoff_for(const cell_settings& settings)
{
    return std::min((32 * 15e3 + settings.max_offset) / 0.8, rate / 2);
}

} // namespace

primary_survey::primary_survey(device& on, const cell_settings& settings)
    : d_device(on), d_capacity(std::llround(settings.dwell * rate)),
      d_halves(std::max(ceil_div(static_cast<int>(d_capacity), half_frame), 2)),
      d_baseband(on, settings, cutoff_for(settings), d_capacity, plan_for(settings), {most_windows},
                 [](std::size_t sector) { return primary_waveform(static_cast<int>(sector)); }),
      d_most_lags(round_up<std::size_t>(d_capacity, dwell_lags())),
      d_steps_at_once(
          static_cast<int>(std::min(most_scores / sectors / d_most_lags, frequencies().size()))),
      d_scores(on.allocate<float>(d_most_lags * sectors * d_steps_at_once)),
      d_squares(on.allocate<float>(d_scores.size())),
      d_starts(on.allocate<int>(drifts_for(d_capacity).size() * d_halves)),
      d_peaks(on.allocate<drifted_peak>(drifts_for(d_capacity).size() * segments * sectors *
                                        d_steps_at_once)),
      d_best(on.allocate<drifted_peak>(frequencies().size() * sectors * segments)),
      d_host_best(on.allocate_host<drifted_peak>(d_best.size()))
{
}

std::vector<double> primary_survey::drifts_for(std::size_t count)
{
    const auto samples = static_cast<double>(count);
    const auto reach = static_cast<int>(std::lround(widest_drift * samples / drift_step));
    std::vector<double> drifts;
    for (int step = -reach; step <= reach; ++step)
        drifts.push_back(step * drift_step / samples);
    return drifts;
}

int primary_survey::correlate(std::size_t count, int first_step, int steps)
{
    const int trials = sectors * steps;
    const int windows = ceil_div(static_cast<int>(count), dwell_lags());
    search_request request{};
    request.first_step = first_step;
    request.steps = steps;
    for (int done = 0; done < windows; done += request.dwells) {
        request.first_dwell = done;
        request.dwells = std::min(windows - done, d_baseband.search().most_dwells());
        d_baseband.write_scores(count, request, d_scores.data() + done * dwell_lags() * trials);
    }
    const int lags = windows * dwell_lags();
    run_pass(d_device, square_scores{d_scores.data(), trials, lags, d_squares.data()},
             lags / segment_lags, trials);
    return lags;
}

void primary_survey::survey(const std::vector<cfloat>& x, const std::vector<double>& drifts)
{
    std::vector<int> starts;
    for (const double drift : drifts)
        for (int half = 0; half < d_halves; ++half)
            starts.push_back(static_cast<int>(std::rint(half * (half_frame * (1 + drift)))));
    send(d_device, starts, d_starts);
    d_baseband.load(x.data(), x.size());
    const auto tried = static_cast<int>(drifts.size());
    const auto all_steps = static_cast<int>(frequencies().size());
    for (int first = 0; first < all_steps; first += d_steps_at_once) {
        const int steps = std::min(d_steps_at_once, all_steps - first);
        const int lags = correlate(x.size(), first, steps);
        run_pass(d_device,
                 average_halves{d_squares.data(), lags, static_cast<int>(x.size()) - symbol,
                                d_starts.data(), tried, d_halves, d_peaks.data()},
                 sectors * steps, segments * tried);
        run_pass(d_device,
                 keep_best_drift{d_peaks.data(), tried, first, steps, all_steps, d_best.data()},
                 sectors * steps, segments);
    }
    d_device.copy(d_host_best.data(), d_best.data(), d_best.bytes(), stream_id::compute);
    d_device.synchronize();
}

std::vector<pss_candidate> primary_survey::candidates(const std::vector<cfloat>& x,
                                                      const std::vector<double>& drifts)
{
    survey(x, drifts);
    const drifted_peak* all = d_host_best.data();
    const std::size_t in_sector = frequencies().size() * segments;
    std::set<std::pair<float, std::size_t>> peaks; // Minus the score, and the index.
    float least = 0;
    for (std::size_t first = 0; first < d_best.size(); first += in_sector)
        for (std::size_t i = 0; i < in_sector; ++i) {
            const drifted_peak& own = all[first + i];
            const auto beaten_by = [&](std::size_t other) {
                return other < in_sector && std::abs(all[first + other].lag - own.lag) <= 2 &&
                       all[first + other].squared_score > own.squared_score;
            };
            if (!(own.squared_score > least) || beaten_by(i - segments) || beaten_by(i + segments))
                continue;
            peaks.emplace(-own.squared_score, first + i);
            if (peaks.size() > most_candidates) {
                peaks.erase(std::prev(peaks.end()));
                least = -peaks.rbegin()->first;
            }
        }
    std::vector<pss_candidate> seen;
    for (const auto& [score, i] : peaks)
        seen.push_back({static_cast<int>(i / in_sector),
                        static_cast<double>(i % segments * segment_lags + all[i].lag),
                        drifts[all[i].drift], frequencies()[i % in_sector / segments]});
    return seen;
}

} // namespace gr::gpudsp::lte
