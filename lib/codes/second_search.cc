// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/second_search.h"

#include "codes/ghost_filter.h"
#include "codes/peak_score.h"
#include "core/grow.h"
#include "core/nvtx_range.h"

#include <utility>

namespace gr::gpudsp {

namespace {

/// A packet that is 6 dB over the noise in a bit has this prominence, and costs those under it
/// about as much.
constexpr double least_prominence = 3;

/// Where the air is never quiet, a packet that fits this well is the loudest on it.
constexpr double clear_score = 0.85;

constexpr int most_layers = 4;
constexpr std::size_t most_subtracted = 64;

/// No false alarm exceeds the threshold by this factor.
constexpr double beyond_doubt = 1.3;

template <class Values, class Test>
bool any_in(const Values& values, Test test)
{
    return std::any_of(values.begin(), values.end(), test);
}

} // namespace

second_search::second_search(device& on, const search_plan& plan, const code_book& book,
                             const carrier_plan& carriers, window_search& search,
                             std::optional<packet_fitter>& fitter)
    : d_device(on), d_plan(plan), d_book(book), d_carriers(carriers), d_search(search),
      d_fitter(fitter), d_canceller(on, book.config().signal, plan.longest_bits),
      d_remover(on, carriers)
{
    // A stream's last task is the longest.
    const std::size_t samples =
        2 * (plan.geometry.hop + reach(book.config().signal, plan)) + std::size_t{6} * plan.longest;
    make_hold(on, d_work, samples);
    make_hold(on, d_rest, samples);
    constexpr std::size_t model_bytes = 16 * mebibyte;
    do
        d_spare.push_back(d_canceller.room_for_model());
    while (d_spare.size() < std::min(most_subtracted, model_bytes / d_spare[0].bytes()));
    make_hold(on, d_result, search.result_bytes(1));
}

std::int64_t second_search::reach(const fsk_signal& signal, const search_plan& plan)
{
    return plan.longest + plan.geometry.margin + static_cast<std::int64_t>(filter_length(signal)) +
           packet_canceller::reach(signal, plan.longest_bits);
}

bool second_search::is_strong(const code_peak& peak) const
{
    const code_search_config& config = d_book.config();
    return peak.significance > 0 &&
           (peak.prominence >= least_prominence || score_of(peak) >= clear_score) &&
           packet_canceller::suits(config.signal, config.codes[peak.code], peak);
}

bool second_search::overlap(const code_peak& a, const code_peak& b) const
{
    return a.lag < b.lag + d_book.entry(b.code).length - d_plan.slack &&
           b.lag < a.lag + d_book.entry(a.code).length - d_plan.slack;
}

bool second_search::are_one(const code_peak& a, const code_peak& b) const
{
    return a.code == b.code && overlap(a, b);
}

/// By a subtracted packet of another code.
bool second_search::is_overlapped(const code_peak& peak) const
{
    return any_in(d_subtracted, [&](const packet_model& other) {
        return other.peak.code != peak.code && overlap(other.peak, peak);
    });
}

bool second_search::run(const task& job, std::vector<code_peak>& peaks)
{
    const interval near{job.lags.begin - d_plan.longest, job.lags.end + d_plan.longest};
    const auto strong_among = [&](std::vector<code_peak> some) {
        erase_if(some,
                 [&](const code_peak& peak) { return !near.holds(peak.lag) || !is_strong(peak); });
        return some;
    };
    std::vector<code_peak> strong = strong_among(peaks);
    if (strong.empty())
        return false;

    const nvtx_range profiled("second search");
    const sample_span work = load(job);
    std::vector<code_peak> found;
    for (int layer = 0; layer < most_layers && !strong.empty(); ++layer) {
        subtract(std::move(strong), work);
        found = search_rest(job, work);
        strong =
            d_subtracted.size() < most_subtracted ? strong_among(found) : std::vector<code_peak>();
    }
    subtract_weak(found, near, work);
    for (const code_peak& peak : measure_again(job, work))
        found.push_back(peak);
    merge(job, found, peaks);
    return true;
}

stream_view second_search::samples_without(const task& job, std::vector<code_peak> strong)
{
    const sample_span work = load(job), rest{d_rest.data(), work.held};
    subtract(std::move(strong), work);
    const interval held = samples_for(job, job.lags);
    d_remover.run({work.data, sample_format::cf32, work.held}, {}, {}, held, rest.at(held.begin));
    return {rest.at(held.begin), sample_format::cf32, held};
}

/// Begins a task, with nothing subtracted.
sample_span second_search::load(const task& job)
{
    const fsk_signal& signal = d_book.config().signal;
    const std::int64_t aside = reach(signal, d_plan);
    const interval read{job.lags.begin - aside, job.lags.end + aside + d_plan.longest};
    make_hold(d_device, d_work, read.size());
    make_hold(d_device, d_rest, read.size());
    const sample_span work{d_work.data(), read};
    job.samples(read, work.data);

    for (packet_model& old : d_subtracted)
        d_spare.push_back(std::move(old.samples));
    d_subtracted.clear();
    d_has_carrier = false;
    return work;
}

/// Those that a search of these lags and its fits read.
interval second_search::samples_for(const task& job, const interval& lags) const
{
    const std::int64_t aside = reach(d_book.config().signal, d_plan) - d_plan.longest;
    return interval{lags.begin - aside, lags.end + d_plan.longest + aside}.within(
        {0, job.stream_end});
}

void second_search::subtract(std::vector<code_peak> strong, const sample_span& work)
{
    std::sort(strong.begin(), strong.end(), [](const code_peak& a, const code_peak& b) {
        return std::tuple(amplitude_of(b), a.lag, a.code) <
               std::tuple(amplitude_of(a), b.lag, b.code);
    });
    strong.resize(std::min(strong.size(), most_subtracted - d_subtracted.size()));
    const std::vector<named_code>& codes = d_book.config().codes;
    for (const code_peak& peak : strong) {
        packet_model& packet = d_subtracted.emplace_back(packet_model{peak});
        if (d_spare.empty())
            d_spare.push_back(d_canceller.room_for_model());
        packet.samples = std::move(d_spare.back());
        d_spare.pop_back();
        d_canceller.subtract(packet, codes[peak.code], work);
    }
    for (std::size_t i = d_subtracted.size() - strong.size(); i < d_subtracted.size(); ++i)
        excise_under(d_subtracted[i], work);
    // A packet that was fitted beside another has taken a part of it along.
    constexpr int sweeps = 2;
    for (int sweep = 0; sweep < sweeps; ++sweep)
        for (packet_model& packet : d_subtracted)
            if (is_overlapped(packet.peak))
                d_canceller.refit(packet, codes[packet.peak.code], work);
}

/// A carrier that the packet hid bends its model, which is fitted again without it. A restless
/// model would chop the carrier into what no notch removes, so it is calmed meanwhile.
void second_search::excise_under(packet_model& packet, const sample_span& work)
{
    const named_code& code = d_book.config().codes[packet.peak.code];
    packet.is_calmed = packet.is_restless;
    if (packet.is_calmed)
        d_canceller.refit(packet, code, work);
    const std::int64_t aside = d_carriers.context();
    const interval near = work.held.within(
        {std::max<std::int64_t>(packet.covered.begin - aside, 0), packet.covered.end + aside});
    bool has_carrier = false;
    d_remover.run({work.data, sample_format::cf32, work.held}, {}, {}, near, d_rest.data(),
                  &has_carrier);
    d_has_carrier |= has_carrier;
    if (has_carrier)
        d_device.copy(work.at(near.begin), d_rest.data(), near.size() * sizeof(cfloat),
                      stream_id::compute);
    if (std::exchange(packet.is_calmed, false) || has_carrier)
        d_canceller.refit(packet, code, work);
}

/// A restless model must be fitted without the weak packets too, or it bends their arrival times.
/// Those leave `found`, to be measured again.
void second_search::subtract_weak(std::vector<code_peak>& found, const interval& lags,
                                  const sample_span& work)
{
    const code_search_config& config = d_book.config();
    const auto stays = [&](const code_peak& peak) {
        return !lags.holds(peak.lag) ||
               !packet_canceller::suits(config.signal, config.codes[peak.code], peak) ||
               !any_in(d_subtracted, [&](const packet_model& packet) {
                   return packet.is_restless && overlap(packet.peak, peak);
               });
    };
    const auto weak = std::stable_partition(found.begin(), found.end(), stays);
    if (weak == found.end() || d_subtracted.size() + (found.end() - weak) > most_subtracted)
        return;
    subtract({weak, found.end()}, work);
    found.erase(weak, found.end());
}

/// The packets under those that have been subtracted.
std::vector<code_peak> second_search::search_rest(const task& job, const sample_span& work)
{
    interval lags{job.lags.end + d_plan.longest, job.lags.begin - d_plan.longest};
    for (const packet_model& packet : d_subtracted)
        lags = {std::min(lags.begin, packet.peak.lag - d_plan.longest),
                std::max(lags.end, packet.peak.lag + d_book.entry(packet.peak.code).length)};
    ghost_filter likeness(d_book.config(), d_plan.longest, ghost_filter::correlated::d);
    d_search.choose(job.codes);
    return search(job, work, nullptr, lags, [&](const code_peak& peak) {
        return is_overlapped(peak) && !any_in(d_subtracted, [&](const packet_model& packet) {
                   return are_one(packet.peak, peak) || likeness.may_be_left_of(packet.peak, peak);
               });
    });
}

/// Each subtracted packet that others or a carrier overlap, without those.
std::vector<code_peak> second_search::measure_again(const task& job, const sample_span& work)
{
    // Without the others, another of its paths may be the best.
    const std::int64_t aside =
        std::max<std::int64_t>(d_plan.geometry.margin, ghost_filter::echo_bits * d_plan.slack);
    std::vector<code_peak> measured;
    for (const packet_model& packet : d_subtracted) {
        const code_peak& own = packet.peak;
        const interval lags{own.lag - aside, own.lag + aside};
        if (lags.overlap(job.lags) <= 0 || !(d_has_carrier || is_overlapped(own)))
            continue;
        d_search.choose({own.code});
        const std::vector<code_peak> again =
            search(job, work, &packet, lags, [](const code_peak&) { return true; });
        measured.push_back(again.empty() ? own : again.front());
    }
    return measured;
}

/// One fitted peak for each packet of the chosen codes, in what is left and in the `restored` one.
std::vector<code_peak> second_search::search(const task& job, const sample_span& work,
                                             const packet_model* restored, const interval& wanted,
                                             const std::function<bool(const code_peak&)>& is_wanted)
{
    const interval lags =
        wanted.within({std::max<std::int64_t>(job.lags.begin - d_plan.longest, -d_plan.slack),
                       job.lags.end + d_plan.longest});
    const interval held = samples_for(job, lags);
    if (lags.size() <= 0 || held.size() <= 0)
        return {};
    // A strong packet hides a carrier too.
    const sample_span rest{d_rest.data(), work.held};
    d_remover.run({work.data, sample_format::cf32, work.held}, {}, {}, held, rest.at(held.begin),
                  restored == nullptr ? &d_has_carrier : nullptr);
    if (restored != nullptr)
        d_canceller.add(*restored, 1, rest);

    make_hold(d_device, d_result, d_search.result_bytes(1));
    std::vector<code_peak> found;
    for (std::int64_t first = lags.begin; first < std::min(lags.end, held.end);
         first += d_plan.geometry.hop) {
        d_search.clear(d_result.data());
        for (std::size_t carrier = 0; carrier < d_plan.carriers.size(); ++carrier)
            d_search.run({{rest.at(held.begin)}, held, {}, true}, first, 1, carrier, job.threshold,
                         d_result.data());
        for (const code_peak& peak : d_search.download(d_result))
            if (lags.holds(peak.lag) && d_book.lies_within(peak, job.stream_end))
                found.push_back(peak);
    }

    ghost_filter ghosts(d_book.config(), d_plan.longest, ghost_filter::correlated::d);
    for (const code_peak& peak : found)
        ghosts.add(peak);
    peak_suppressor<code_peak> suppressor;
    for (const code_peak& peak : found)
        if (is_wanted(peak) && !ghosts.is_ghost(peak, job.threshold))
            d_book.offer(peak, suppressor);
    found.clear();
    suppressor.settle(lags.end, d_plan.longest, found);
    fit(found, {rest.at(held.begin), sample_format::cf32, held});
    std::sort(found.begin(), found.end(), [](const code_peak& a, const code_peak& b) {
        return std::tie(a.lag, a.code) < std::tie(b.lag, b.code);
    });
    return found;
}

void second_search::fit(std::vector<code_peak>& peaks, const stream_view& samples)
{
    if (!d_fitter || peaks.empty())
        return;
    d_search.upload(peaks, d_result);
    d_fitter->refit(d_result.data(), samples, {});
    peaks = d_search.download(d_result);
}

void second_search::merge(const task& job, const std::vector<code_peak>& found,
                          std::vector<code_peak>& peaks) const
{
    // Lags that were searched twice would otherwise give twice the false alarms.
    erase_if(peaks, [&](const code_peak& peak) {
        const double height = d_plan.geometry.by_score ? score_of(peak) : peak.significance;
        return height < beyond_doubt * job.threshold && is_overlapped(peak) && !is_strong(peak) &&
               !any_in(found, [&](const code_peak& again) { return are_one(peak, again); });
    });
    for (const code_peak& peak : found) {
        const auto old = std::find_if(peaks.begin(), peaks.end(),
                                      [&](const code_peak& other) { return are_one(peak, other); });
        if (old == peaks.end())
            peaks.push_back(peak);
        else if (peak.significance > old->significance)
            *old = peak;
    }
}

} // namespace gr::gpudsp
