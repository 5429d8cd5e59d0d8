// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/search_cuts.h>

#include "codes/carriers.h"
#include "codes/ghost_filter.h"
#include "codes/packet_fitter.h"
#include "codes/psk_search.h"
#include "codes/window_search.h"
#include "core/algorithms.h"
#include "core/pipelined_engine.h"
#include "dsp/dc_estimator.h"

#include <numeric>

namespace gr::gpudsp {

namespace {

/// Walks the stream in overlapping windows on a fixed grid, several to a step, and searches each
/// for all codes.
class code_search final : public pipelined_engine<peak_engine>
{
public:
    code_search(const code_search_config& config, const engine_options& options, search_input input,
                const std::string& owner)
        : pipelined_engine({options.backend, options.threads}, owner),
          d_plan(plan_search(config, backend(), owner)), d_registry(config, d_plan, owner),
          d_book(backend(), config, d_plan), d_search(backend(), d_plan, d_book, input),
          d_ghosts(d_book.config(), d_plan.longest, ghost_filter::correlated::d),
          d_changed_in(config.codes.size())
    {
        choose_all();
        if (input == search_input::samples)
            d_dc.emplace(backend(), plan_dc(config.signal, d_plan.carriers),
                         d_plan.extent(geometry().bank.windows) + 2 * demod_framing::size);
        if (d_dc && config.refine == refinement::coherent) {
            d_fitter.emplace(backend(), config, d_plan);
            d_fitter->reserve_copy(d_plan.extent(geometry().bank.windows), d_dc->view());
        }
        pipeline_shape shape{sizeof(float), 2, d_plan.extent(1),
                             geometry().bank.windows * geometry().hop, largest_result()};
        if (input == search_input::samples) {
            shape.item_size = item_size(config.signal.format);
            shape.inputs = 1;
            shape.span += 2 * demod_framing::size + d_dc->opening();
        }
        open_pipeline(shape);
    }

    const peak_batch* collect() override
    {
        const step_result result = next_result();
        if (result.data == nullptr)
            return nullptr;
        const progress& made = d_progress[result.slot];
        std::vector<code_peak> peaks = window_search::peaks_in(result.data);
        const auto is_void = [&](const code_peak& peak) {
            return d_changed_in[peak.code] > made.generation ||
                   !d_book.lies_within(peak, made.stream_end);
        };
        erase_if(peaks, is_void);
        for (const code_peak& peak : peaks)
            d_ghosts.add(peak);
        // Ghosts go first, since one may be stronger than an overlapping packet of its own code.
        for (const code_peak& peak : d_ghosts.settle(made.searched, d_registry.threshold()))
            d_book.offer(peak, d_suppressor);
        d_batch = {{}, d_ghosts.settled(made.searched) - d_plan.longest};
        d_suppressor.settle(d_batch.settled, d_plan.longest, d_batch.peaks);
        return &d_batch;
    }

    void set_criterion(const code_search_config& config) override
    {
        d_registry.set_criterion(config);
    }
    void add_code(named_code code) override { d_registry.add(std::move(code)); }
    void remove_code(const std::string& name) override { d_registry.remove(name); }
    code_search_config config() const override { return d_registry.config(); }
    const code_search_config& indexed_config() const override { return d_book.config(); }

private:
    struct progress {
        std::int64_t searched;    ///< No later step finds a lag below this.
        std::int64_t stream_end;  ///< As far as it is known.
        std::uint64_t generation; ///< Of the codes that were searched for.
    };

    const search_geometry& geometry() const { return d_plan.geometry; }
    std::size_t most_windows() const
    {
        return d_plan.windows_in_step(d_search.segments_in_window());
    }
    std::int64_t first_lag() const { return d_windows_done * geometry().hop - d_plan.slack; }
    std::int64_t searched() const { return first_lag() - geometry().reach(); }

    std::size_t largest_result() const { return d_search.result_bytes(most_windows()); }

    /// Allocates for the largest step, which a live stream may not reach until it falls behind.
    void choose_all()
    {
        d_search.choose(d_book.all());
        d_search.reserve(most_windows());
    }

    void take_changes()
    {
        code_changes changes = d_registry.take_changes();
        ++d_generation;
        for (const auto& [place, code] : changes) {
            at_growing(d_changed_in, place) = d_generation;
            d_ghosts.forget(place);
            d_suppressor.forget(place);
        }
        const code_list added = d_book.apply(std::move(changes));
        d_search.learn(added);
        if (d_fitter)
            d_fitter->learn(d_book.config().codes, added);
        choose_all();
        enlarge_results(largest_result());
    }

    std::size_t windows_ready(const interval& held, bool last) const
    {
        const std::int64_t usable = d_dc ? d_dc->knowable(held.end) : held.end;
        const auto ready = [&](std::int64_t window) {
            const std::int64_t lag = searched() + window * geometry().hop;
            return last ? lag + d_book.shortest() - d_plan.slack <= held.end
                        : d_search.inputs_for(first_lag(), window + 1).end <= usable;
        };
        std::size_t windows = 0;
        while (windows < most_windows() && ready(windows))
            ++windows;
        return windows;
    }

    step_outcome empty_result(const step_input& input, std::int64_t searched_to)
    {
        d_search.clear(input.result);
        d_progress[input.slot] = {searched_to, interval_of(input).end, d_generation};
        return {0, d_search.result_bytes(0)};
    }

    step_outcome step(const step_input& input) override
    {
        const interval held = interval_of(input);
        if (d_flushed)
            return {};
        if (d_registry.has_changes()) {
            // This step's room for a result was made for the old codes.
            take_changes();
            return empty_result(input, searched());
        }
        const std::size_t windows = windows_ready(held, input.last);
        if (windows == 0) {
            // One empty result lets out the peaks that still wait for later neighbours.
            d_flushed = input.last;
            return input.last ? empty_result(input, held.end + 2 * std::int64_t{d_plan.longest})
                              : step_outcome{};
        }
        held_input searched_input{input.data, held};
        if (d_dc) {
            d_dc->advance({input.data[0], d_book.config().signal.format, held},
                          d_search.inputs_for(first_lag(), windows).end);
            searched_input.dc = d_dc->view();
        }
        d_search.clear(input.result);
        for (std::size_t carrier = 0; carrier < d_plan.carriers.size(); ++carrier)
            d_search.run(searched_input, first_lag(), windows, carrier, d_registry.threshold(),
                         input.result);
        if (d_fitter)
            d_fitter->refit_before_download(
                input.result, {input.data[0], d_book.config().signal.format, held},
                searched_input.dc, d_search.extent(first_lag(), windows));
        d_windows_done += windows;
        d_progress[input.slot] = {searched(), held.end, d_generation};
        const std::int64_t needed = std::min(d_search.inputs_for(first_lag(), 1).begin,
                                             d_dc ? d_dc->next_input() : held.end);
        const std::int64_t kept = std::clamp(needed, held.begin, held.end);
        return {static_cast<std::size_t>(kept - held.begin), d_search.result_bytes(windows)};
    }

    void restart() override
    {
        d_windows_done = 0;
        d_flushed = false;
        d_ghosts.reset();
        d_suppressor.reset();
        if (d_dc)
            d_dc->reset();
    }

    const search_plan d_plan;
    code_registry d_registry;
    code_book d_book;
    window_search d_search;
    ghost_filter d_ghosts;
    peak_suppressor<code_peak> d_suppressor;
    peak_batch d_batch;
    std::optional<dc_estimator> d_dc; ///< If the input is samples.
    std::optional<packet_fitter> d_fitter;

    std::uint64_t d_generation = 0;          ///< Counts the changes of codes.
    std::vector<std::uint64_t> d_changed_in; ///< The generation of each place's last change.
    std::array<progress, pipeline::slots> d_progress{};
    std::int64_t d_windows_done = 0;
    bool d_flushed = false;
};

} // namespace

std::unique_ptr<peak_engine> make_code_correlator(const code_search_config& config,
                                                  const engine_options& options)
{
    if (carriers_of(config, "code_correlator").size() > 1)
        throw std::invalid_argument(
            "code_correlator: several carriers need the samples, which only fsk_receiver has");
    return std::make_unique<code_search>(config, options, search_input::demodulated,
                                         "code_correlator");
}

std::unique_ptr<peak_engine> make_fsk_search(const code_search_config& config,
                                             const engine_options& options)
{
    validated_for_samples(config.signal, "fsk_receiver");
    if (suits_coherent_search(config))
        return make_psk_search(config, options, "fsk_receiver");
    return std::make_unique<code_search>(config, options, search_input::samples, "fsk_receiver");
}

search_cuts cuts_of_fsk_search(const code_search_config& config)
{
    cpu_device host(1);
    const search_plan plan = plan_search(config, host, "fsk_receiver");
    const dc_plan dc = plan_dc(config.signal, plan.carriers);
    const std::int64_t block = dc.block();
    // A peak's neighbours lie within a packet of it, and the sources of their ghosts within two.
    const std::int64_t reach = std::int64_t{4} * (plan.longest + demod_framing::size);
    return {std::lcm<std::int64_t>(plan.geometry.hop, block), reach + (dc_plan::memory + 1) * block,
            reach + dc.ahead * block};
}

} // namespace gr::gpudsp
