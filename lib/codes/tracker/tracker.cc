// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/tracker.h"

#include "codes/tracker/tracker_tasks.h"
#include "core/algorithms.h"
#include "core/arguments.h"

#include <chrono>
#include <limits>
#include <utility>

namespace gr::gpudsp {

namespace {

/// A radio cannot get this many seconds ahead of the wall clock.
constexpr double lead_of_a_file = 2;

/// Seconds that a radio's backlog gets at a gap or at the end, while the radio waits.
constexpr double draining_time = 0.5;

// These keep a search task to some tens of milliseconds, and the demodulator's share of it small.
constexpr std::size_t gpu_codes_in_task = 1024, cpu_codes_for_a_thread = 32;

/// All but the codes, which the registry keeps.
tracker_config settings_of(tracker_config config)
{
    config.search.codes.clear();
    return config;
}

class tracker final : public tracker_engine, public watches_input
{
public:
    tracker(const tracker_config& config, const engine_options& options, wall_clock now)
        : d_settings(settings_of(config)), d_now(std::move(now)),
          d_device(device::open(options, tracker_name)),
          d_plan(plan_tracker(config, *d_device, options.threads)),
          d_ring(*d_device, d_plan, config.search.signal.format),
          d_registry(config.search, d_plan.search, tracker_name),
          d_book(*d_device, config.search, d_plan.search),
          d_ghosts(d_book.config(), d_plan.search.longest, ghost_filter::correlated::d),
          d_tasks(*d_device, d_plan, d_book, d_ring),
          d_schedule(
              {rate(), -d_plan.search.slack, d_plan.search_lags(), d_plan.margin,
               config.timeout * rate(),
               d_device->is_gpu() ? gpu_codes_in_task : cpu_codes_for_a_thread * options.threads,
               d_plan.looks.geometry.bank.windows, d_plan.look_lead, d_plan.search.longest,
               d_plan.widest_look}),
          // A block's input buffer is eight batches, and holds what arrives during a task.
          d_info{d_device->name(), 1, item_size(config.search.signal.format),
                 static_cast<std::size_t>(rate() / 4) + 1},
          d_source(config.source), d_next_status(status_interval())
    {
        if (d_device->is_gpu() && !d_plan.ring_on_host)
            d_info.input_space = memory_space::device;
        enrol(d_book.all());
    }

    const engine_info& info() const override { return d_info; }
    std::uint64_t released() override { return d_ring.held().end; }

    std::size_t submit(const samples& input) override
    {
        if (d_drained_at)
            throw std::logic_error("gpudsp: submit() after drain() needs a reset() between them");
        if (input.space == memory_space::device && !d_device->is_gpu())
            throw std::invalid_argument("gpudsp: the samples are on a GPU, but the backend is cpu");
        d_device->activate();
        catch_up();
        const std::int64_t count = std::min(static_cast<std::int64_t>(input.count), room());
        if (count > 0)
            d_ring.append(input.data[0], count);
        judge_source(count);
        catch_up();
        return count;
    }

    void drain() override
    {
        d_drained_at = d_drained_at.value_or(d_now());
        d_device->activate();
        d_ring.finish();
        catch_up();
    }

    bool busy() override { return d_schedule.has_task(state()) || has_batch(); }

    void wait() override
    {
        catch_up();
        if (!d_schedule.has_task(state()))
            return;
        d_device->activate();
        const double began = d_now();
        d_tasks.pass(settled());
        const tracker_task task = d_schedule.next(state());
        std::vector<code_peak> peaks = d_tasks.run(task, d_registry.threshold(), d_ghosts);
        if (task.looks.empty()) {
            improve(peaks);
            withdraw_side_lobes(peaks);
        }
        improve(d_tasks.take_measured());
        report(task, std::move(peaks), d_now() - began);
        if (std::vector<code_peak> late = d_tasks.take_late(); !late.empty()) {
            improve(late);
            report({}, std::move(late), 0);
        }
        d_ghosts.pass(decided());
        if (is_radio() && d_drained_at && d_now() - *d_drained_at > draining_time)
            d_schedule.give_up(state());
        catch_up();
    }

    const peak_batch* collect() override
    {
        if (!has_batch())
            return nullptr;
        const auto held_back = std::partition(d_found.begin(), d_found.end(),
                                              [&](const finding& one) { return may_leave(one); });
        d_batch = {{}, decided()};
        std::transform(d_found.begin(), held_back, std::back_inserter(d_batch.peaks),
                       [](const finding& one) { return one.peak; });
        std::sort(d_batch.peaks.begin(), d_batch.peaks.end(),
                  [](const code_peak& a, const code_peak& b) {
                      return std::tie(a.lag, a.code) < std::tie(b.lag, b.code);
                  });
        d_found.erase(d_found.begin(), held_back);
        d_status_unseen = false;
        return &d_batch;
    }

    void reset() override
    {
        d_old_length = d_ring.held().end;
        d_ring.reset();
        d_schedule.restart();
        d_tasks.reset();
        d_ghosts.reset();
        for (auto& [code, lag] : d_track_began)
            lag = std::numeric_limits<std::int64_t>::min();
        d_found.clear();
        d_statuses.clear();
        d_drained_at.reset();
        d_ended = d_status_unseen = false;
        d_next_status = status_interval();
    }

    non_finite_counter& watch_input(sample_format) override
    {
        d_device->activate();
        return d_ring.watch();
    }

    void resume(double position) override
    {
        // Time that ran backwards says nothing about the tags.
        if (position >= static_cast<double>(d_old_length - d_plan.margin) && position < 1e15)
            d_schedule.resume(position);
    }

    std::vector<tracker_status> take_statuses() override { return std::exchange(d_statuses, {}); }

    void set_criterion(const code_search_config& config) override
    {
        d_registry.set_criterion(config);
    }
    void add_code(named_code code) override { add_tag(std::move(code), d_settings.period); }

    void add_tag(named_code code, double period) override
    {
        const std::string name = code.name;
        validate_period("the period of \"" + name + '"', period, d_settings);
        const std::lock_guard lock(d_mutex);
        d_registry.add(std::move(code));
        d_settings.periods[name] = period;
    }

    void remove_code(const std::string& name) override
    {
        const std::lock_guard lock(d_mutex);
        d_registry.remove(name);
        d_settings.periods.erase(name);
    }

    code_search_config config() const override { return d_registry.config(); }
    const code_search_config& indexed_config() const override { return d_book.config(); }

    tracker_config tracking_config() const override
    {
        const std::lock_guard lock(d_mutex);
        tracker_config current = d_settings;
        current.search = d_registry.config();
        return current;
    }

    std::vector<tracked_tag> tracked() const override
    {
        const std::lock_guard lock(d_mutex);
        return d_tracked;
    }

private:
    struct finding {
        code_peak peak;
        std::int64_t track_began; ///< The lag of its tag's last peak that was a surprise.
        std::int64_t heard_at; ///< The lag that the schedule knows, even if the peak is improved.
    };

    double rate() const { return d_settings.search.signal.sample_rate; }
    std::int64_t status_interval() const
    {
        return std::llround(std::ceil(d_settings.status_interval * rate()));
    }
    std::int64_t apart(std::uint32_t code) const
    {
        return d_book.entry(code).length - d_plan.search.slack;
    }
    bool is_radio() const { return d_source == tracker_source::radio; }

    ring_state state() const
    {
        const interval held = d_ring.held();
        const int slack = d_plan.search.slack;
        const std::int64_t tail = d_drained_at ? d_book.shortest() - slack - 1 : d_plan.tail;
        return {{held.begin > 0 ? held.begin + d_plan.lead : -slack, d_ring.known() - tail},
                d_drained_at.has_value(),
                is_radio(),
                room() == 0};
    }

    /// Samples that may be appended now.
    std::int64_t room() const
    {
        if (is_radio())
            return d_ring.capacity();
        const std::int64_t needed =
            std::max<std::int64_t>(d_schedule.oldest_lag() - d_plan.lead, 0);
        return std::clamp<std::int64_t>(needed + d_ring.capacity() - d_ring.held().end, 0,
                                        d_ring.capacity());
    }

    void judge_source(std::int64_t appended)
    {
        if (d_source != tracker_source::automatic || appended == 0)
            return;
        d_first_submission = d_first_submission.value_or(d_now());
        d_samples_judged += appended;
        if (d_samples_judged / rate() > d_now() - *d_first_submission + lead_of_a_file)
            d_source = tracker_source::file;
        else if (d_samples_judged >= d_ring.capacity() &&
                 d_samples_judged / rate() > 2 * lead_of_a_file)
            d_source = tracker_source::radio;
    }

    void enrol(const code_list& codes)
    {
        const std::lock_guard lock(d_mutex);
        for (const std::uint32_t code : codes) {
            const auto own = d_settings.periods.find(d_book.config().codes[code].name);
            d_schedule.add(code, own != d_settings.periods.end() ? own->second : d_settings.period,
                           apart(code));
        }
    }

    void take_changes()
    {
        code_changes changes = d_registry.take_changes();
        for (const auto& [place, code] : changes) {
            d_schedule.remove(place);
            d_ghosts.forget(place);
        }
        const auto changed = [&](const finding& one) { return changes.count(one.peak.code) > 0; };
        erase_if(d_found, changed);
        d_device->activate();
        const code_list added = d_book.apply(std::move(changes));
        d_tasks.learn(added);
        enrol(added);
    }

    /// Tells the schedule what a task has found, and keeps the news.
    void report(const tracker_task& task, std::vector<code_peak> peaks, double seconds)
    {
        const auto surprises = d_schedule.finish(task, peaks, seconds);
        if (!peaks.empty())
            withdraw_ghosts({peaks.front().lag - d_plan.search.longest,
                             peaks.back().lag + d_plan.search.longest});
        for (const code_peak& peak : peaks) {
            if (surprises.count(peak.code) != 0) {
                d_track_began[peak.code] = peak.lag;
                if (d_ghosts.has_had_ghost(peak.code))
                    d_schedule.cross_check(peak.lag);
            }
            d_found.push_back({peak, d_track_began[peak.code], peak.lag});
        }
    }

    /// Takes back a finding that has not left, with those that looks have added to its track.
    void withdraw(const finding& wrong)
    {
        const auto stays = [&](const finding& one) {
            return one.peak.code != wrong.peak.code ||
                   (one.heard_at != wrong.heard_at && one.track_began != wrong.heard_at);
        };
        const auto rest = std::partition(d_found.begin(), d_found.end(), stays);
        std::for_each(rest, d_found.end(), [&](const finding& one) {
            code_peak heard = one.peak;
            heard.lag = one.heard_at;
            d_schedule.withdraw(heard);
        });
        d_found.erase(rest, d_found.end());
    }

    /// A finding that has not left takes the values that its packet has once others are subtracted.
    void improve(const std::vector<code_peak>& peaks)
    {
        constexpr float clearly = 1.02F;
        // A coherent look's peak has no significance.
        const auto is_better = [](const code_peak& peak, const code_peak& old) {
            return peak.significance > clearly * old.significance ||
                   (old.significance == 0 && peak.fit.snr > old.fit.snr);
        };
        for (const code_peak& peak : peaks)
            for (finding& one : d_found)
                if (one.peak.code == peak.code &&
                    std::abs(one.peak.lag - peak.lag) <= d_plan.search.slack &&
                    is_better(peak, one.peak))
                    one.peak = peak;
    }

    /// A packet just beyond a look or a window may have left a weaker peak within it.
    void withdraw_side_lobes(const std::vector<code_peak>& peaks)
    {
        for (const code_peak& peak : peaks) {
            const auto lobe = std::find_if(d_found.begin(), d_found.end(), [&](const finding& one) {
                return one.peak.code == peak.code && one.peak.lag != peak.lag &&
                       std::abs(one.peak.lag - peak.lag) < apart(peak.code) &&
                       one.peak.significance < peak.significance;
            });
            if (lobe != d_found.end())
                withdraw(finding(*lobe));
        }
    }

    /// An earlier task may have taken a ghost for its code's packet, and begun to track it.
    void withdraw_ghosts(const interval& lags)
    {
        std::vector<finding> ghosts;
        std::copy_if(d_found.begin(), d_found.end(), std::back_inserter(ghosts),
                     [&](const finding& one) {
                         return lags.holds(one.peak.lag) && one.peak.significance > 0 &&
                                d_ghosts.is_ghost(one.peak, d_registry.threshold());
                     });
        for (const finding& ghost : ghosts)
            withdraw(ghost);
    }

    /// Brings the schedule and the statuses up to date with the ring and the registry.
    void catch_up()
    {
        if (d_registry.has_changes())
            take_changes();
        if (d_ended)
            return;
        d_schedule.catch_up(state());
        const std::int64_t end = d_ring.held().end;
        d_ended = d_drained_at && !d_schedule.has_task(state());
        const std::int64_t reached = is_radio() || d_ended ? end : std::min(settled(), end);
        if (reached >= d_next_status || (d_ended && end > 0))
            make_status(reached);
    }

    void make_status(std::int64_t sample)
    {
        tracker_status& status = d_statuses.emplace_back(d_schedule.take_status(state()));
        status.sample = sample;
        d_next_status = (sample / status_interval() + 1) * status_interval();
        d_status_unseen = true;

        const std::lock_guard lock(d_mutex);
        d_tracked.clear();
        d_schedule.for_each_tracked([&](std::uint32_t code, const tag_clock& clock) {
            d_tracked.push_back({d_book.config().codes[code].name, clock.period(),
                                 clock.drift() * 1e6, clock.jitter() / rate()});
        });
    }

    std::int64_t settled() const
    {
        return d_schedule.oldest_lag() - d_plan.search.geometry.reach();
    }

    /// No packet that is still to be found overlaps a peak below this lag.
    std::int64_t decided() const { return d_ghosts.settled(settled()); }

    /// A file's peaks wait for their turn. A radio's would wait for a search that is far behind, so
    /// they wait only until their track is known not to have begun with a ghost.
    bool may_leave(const finding& one) const
    {
        return d_ended || (is_radio() ? one.track_began : one.peak.lag) < decided();
    }

    /// A new status comes with a batch too, so that callers keep collecting until they have it.
    bool has_batch() const
    {
        return d_status_unseen || std::any_of(d_found.begin(), d_found.end(),
                                              [&](const finding& one) { return may_leave(one); });
    }

    tracker_config d_settings; ///< Only its periods change.
    wall_clock d_now;
    std::unique_ptr<device> d_device;
    const tracker_plan d_plan;
    clean_ring d_ring;
    code_registry d_registry;
    code_book d_book;
    ghost_filter d_ghosts;
    tracker_tasks d_tasks;
    schedule d_schedule;
    engine_info d_info;

    tracker_source d_source; ///< While this is automatic, nothing is skipped.
    std::optional<double> d_first_submission;
    std::int64_t d_samples_judged = 0;

    std::optional<double> d_drained_at;
    bool d_ended = false;
    std::int64_t d_old_length = 0; ///< Of the stream before reset().
    std::vector<finding> d_found;
    std::map<std::uint32_t, std::int64_t> d_track_began; ///< By code.
    peak_batch d_batch;
    std::int64_t d_next_status;
    std::vector<tracker_status> d_statuses;
    bool d_status_unseen = false;

    mutable std::mutex d_mutex; ///< For the periods and what follows.
    std::vector<tracked_tag> d_tracked;
};

} // namespace

std::unique_ptr<tracker_engine> make_tag_tracker(const tracker_config& config,
                                                 const engine_options& options, wall_clock now)
{
    return std::make_unique<tracker>(validated(config), options, std::move(now));
}

std::unique_ptr<tracker_engine> make_tag_tracker(const tracker_config& config,
                                                 const engine_options& options)
{
    return make_tag_tracker(config, options, [] {
        return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
            .count();
    });
}

} // namespace gr::gpudsp
