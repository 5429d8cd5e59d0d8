// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/code_search.h>

#include "core/arguments.h"
#include "core/pipelined_engine.h"
#include "correlate/carriers.h"
#include "correlate/code_book.h"
#include "correlate/demodulator.h"
#include "correlate/packet_fitter.h"
#include "correlate/peak_selector.h"

#include <algorithm>
#include <atomic>

namespace gr::gpudsp {

namespace {

enum class search_input { samples, demodulated };

/// Walks the stream in overlapping windows on a fixed grid, several to a step. Each step lays out
/// d and u, correlates all codes at the coarse rate, and refines the best lags at the full rate.
class code_search final : public pipelined_engine<peak_engine>
{
public:
    code_search(const code_search_config& config, const engine_options& options, search_input input,
                const std::string& owner)
        : pipelined_engine({options.backend, options.threads}, owner),
          d_plan(plan_search(config, backend(), owner)), d_book(backend(), config, d_plan),
          d_kernels(make_for_backend<search_kernels>(backend(), d_plan.most_peaks())),
          d_selector(d_plan), d_owner(owner), d_threshold(geometry().threshold)
    {
        allocate();
        pipeline_shape shape{sizeof(float), 2, d_plan.extent(1),
                             geometry().bank.windows * geometry().hop,
                             result_bytes(geometry().bank.windows)};
        if (input == search_input::samples) {
            for (const double carrier : d_plan.carriers)
                d_demodulators.emplace_back(backend(), tuned(config.signal, carrier));
            shape.item_size = item_size(config.signal.format);
            shape.inputs = 1;
            shape.span += 2 * demod_framing::size;
        }
        if (config.refine == refinement::coherent) {
            d_fitter.emplace(config, options.threads);
            d_codes = config.codes;
            shape.result_bytes += d_plan.extent(geometry().bank.windows) * shape.item_size;
        }
        open_pipeline(shape);
    }

    const peak_batch* collect() override
    {
        const step_result result = next_result();
        if (result.data == nullptr)
            return nullptr;
        const progress& made = d_progress[result.slot];
        const auto* counts = static_cast<const peak_counts*>(result.data);
        const auto* peaks = reinterpret_cast<const code_peak*>(counts + 1);
        d_peaks.clear();
        std::copy_if(
            peaks, peaks + counts->peaks, std::back_inserter(d_peaks), [&](const auto& peak) {
                return peak.lag >= -d_plan.slack &&
                       peak.lag + d_plan.codes[peak.code].length - d_plan.slack <= made.stream_end;
            });
        if (d_fitter)
            d_fitter->refit(d_peaks, d_codes,
                            static_cast<const char*>(result.data) + made.samples_at, made.samples);
        for (const code_peak& peak : d_peaks)
            d_selector.add(peak);
        return &d_selector.settle(made.searched);
    }

    void set_criterion(const code_search_config& config) override
    {
        if (config.threshold.has_value() != geometry().by_score)
            throw std::invalid_argument(text(d_owner, ": it was made to detect by ",
                                             geometry().by_score ? "threshold" : "false_alarm_rate",
                                             ", so only that can change"));
        d_threshold = checked_threshold(config, d_owner);
    }

private:
    struct progress {
        std::int64_t searched;      ///< No later step finds a lag below this.
        std::int64_t stream_end;    ///< As far as it is known.
        stretch samples{};          ///< Those that follow the peaks, for coherent refinement.
        std::size_t samples_at = 0; ///< Bytes into the result.
    };

    const search_geometry& geometry() const { return d_plan.geometry; }

    void allocate()
    {
        device& on = backend();
        const bank_shape& bank = geometry().bank;
        d_segments = on.upload(d_plan.segments);
        d_taps = on.upload(d_plan.taps);
        for (buffer<float>& stream : d_streams)
            stream = on.allocate<float>(d_plan.extent(bank.windows));
        d_coarse = on.allocate<cfloat>(bank.windows * bank.size);
        d_within_cell = on.allocate<moments<float>>(bank.windows * bank.size);
        d_before_cell = on.allocate<moments<double>>(bank.windows * geometry().window_cells());
        d_cell_peaks = on.allocate<std::uint32_t>(bank.windows * bank.templates * 2 * bank.cells);
    }

    std::size_t result_bytes(std::size_t windows) const
    {
        return sizeof(peak_counts) + windows * d_plan.peaks_in_window() * sizeof(code_peak);
    }

    std::int64_t first_lag() const { return d_windows_done * geometry().hop - d_plan.slack; }

    /// What the next `windows` windows read of d.
    stretch extent(std::size_t windows) const
    {
        const std::int64_t begin = first_lag() - geometry().margin;
        return {begin, begin + static_cast<std::int64_t>(d_plan.extent(windows))};
    }

    /// What the next `windows` windows read of the input.
    stretch inputs_for(std::size_t windows) const
    {
        stretch needed = extent(windows);
        needed.begin = std::max<std::int64_t>(needed.begin, 0);
        return d_demodulators.empty() ? needed : d_demodulators[0].framing().inputs_for(needed);
    }

    std::size_t windows_ready(const stretch& held, bool last) const
    {
        const auto ready = [&](std::int64_t window) {
            const std::int64_t lag = first_lag() + window * geometry().hop - geometry().reach();
            return last ? lag + d_plan.shortest - d_plan.slack <= held.end
                        : inputs_for(window + 1).end <= held.end;
        };
        std::size_t windows = 0;
        while (windows < geometry().bank.windows && ready(windows))
            ++windows;
        return windows;
    }

    /// Puts `wanted` of d and u into their buffers, with zeros outside the stream.
    void lay_out(const step_input& input, const stretch& wanted, std::size_t carrier)
    {
        const stretch held = stretch_of(input);
        const stretch present{std::max<std::int64_t>(wanted.begin, 0),
                              std::min(wanted.end, held.end)};
        if (present.size() < wanted.size())
            for (buffer<float>& stream : d_streams)
                backend().zero(stream.data(), wanted.size() * sizeof(float), lane::compute);
        const std::array<float*, 2> to{d_streams[0].data() + (present.begin - wanted.begin),
                                       d_streams[1].data() + (present.begin - wanted.begin)};
        if (!d_demodulators.empty())
            return d_demodulators[carrier].run({input.data[0], held, to[0], to[1], present});
        for (std::size_t i = 0; i < to.size(); ++i)
            d_kernels->copy_finite(static_cast<const float*>(input.data[i]) +
                                       (present.begin - held.begin),
                                   present.size(), to[i]);
    }

    void search(const step_input& input, std::size_t windows, std::size_t carrier)
    {
        const stretch wanted = extent(windows);
        lay_out(input, wanted, carrier);
        d_plan.geometry.threshold = d_threshold;
        auto* counts = static_cast<peak_counts*>(input.result);
        if (carrier > 0)
            backend().zero(&counts->candidates, sizeof counts->candidates, lane::compute);
        const search_view view{geometry(),
                               d_book.entries.data(),
                               d_book.replicas.data(),
                               d_book.levels.data(),
                               d_segments.data(),
                               static_cast<int>(d_segments.size()),
                               d_taps.data(),
                               static_cast<int>(d_taps.size()),
                               d_plan.first_tap,
                               d_streams[0].data(),
                               d_streams[1].data(),
                               wanted.begin,
                               static_cast<int>(windows),
                               d_coarse.data(),
                               d_within_cell.data(),
                               d_before_cell.data(),
                               d_cell_peaks.data(),
                               counts,
                               reinterpret_cast<code_peak*>(counts + 1),
                               d_plan.carriers[carrier]};
        d_kernels->decimate(view);
        d_book.bank->correlate(view.coarse, windows, {geometry().bank.templates}, view.cell_peaks);
        d_kernels->find_peaks(view);
    }

    /// Appends the samples under `windows` to the result, and returns their bytes.
    std::size_t append_samples(const step_input& input, std::size_t windows, progress& made)
    {
        const stretch held = stretch_of(input);
        const stretch wanted = extent(windows);
        made.samples = {std::max(wanted.begin, held.begin), std::min(wanted.end, held.end)};
        made.samples_at = result_bytes(windows);
        const std::size_t item = info().item_size;
        backend().copy(static_cast<char*>(input.result) + made.samples_at,
                       static_cast<const char*>(input.data[0]) +
                           (made.samples.begin - held.begin) * item,
                       made.samples.size() * item, lane::compute);
        return made.samples.size() * item;
    }

    step_outcome step(const step_input& input) override
    {
        const stretch held = stretch_of(input);
        const std::size_t windows = windows_ready(held, input.last);
        if (windows == 0 && (!input.last || d_flushed))
            return {};
        backend().zero(input.result, sizeof(peak_counts), lane::compute);
        if (windows == 0) {
            // One empty result lets out the peaks that still wait for rivals.
            d_flushed = true;
            d_progress[input.slot] = {held.end + d_plan.longest, held.end};
            return {0, result_bytes(0)};
        }
        for (std::size_t carrier = 0; carrier < d_plan.carriers.size(); ++carrier)
            search(input, windows, carrier);
        progress& made = d_progress[input.slot];
        const std::size_t bytes =
            result_bytes(windows) + (d_fitter ? append_samples(input, windows, made) : 0);
        d_windows_done += windows;
        made.searched = first_lag() - geometry().reach();
        made.stream_end = held.end;
        const std::int64_t kept = std::clamp(inputs_for(1).begin, held.begin, held.end);
        return {static_cast<std::size_t>(kept - held.begin), bytes};
    }

    void restart() override
    {
        d_windows_done = 0;
        d_flushed = false;
        d_selector.reset();
    }

    search_plan d_plan;
    code_book d_book;
    std::unique_ptr<search_kernels> d_kernels;
    peak_selector d_selector;
    std::string d_owner;
    std::atomic<float> d_threshold;          ///< For the next step.
    std::vector<demodulator> d_demodulators; ///< One for each carrier.
    std::optional<packet_fitter> d_fitter;
    std::vector<named_code> d_codes; ///< For the fitter.
    std::vector<code_peak> d_peaks;

    buffer<segment> d_segments;
    buffer<float> d_taps;
    std::array<buffer<float>, 2> d_streams; ///< d and u
    buffer<cfloat> d_coarse;
    buffer<moments<float>> d_within_cell;
    buffer<moments<double>> d_before_cell;
    buffer<std::uint32_t> d_cell_peaks;

    std::array<progress, pipeline::slots> d_progress{};
    std::int64_t d_windows_done = 0;
    bool d_flushed = false;
};

} // namespace

std::unique_ptr<peak_engine> make_code_correlator(const code_search_config& config,
                                                  const engine_options& options)
{
    if (config.refine != refinement::plain || carriers_of(config, "code_correlator").size() > 1)
        throw std::invalid_argument("code_correlator: coherent refinement and several carriers "
                                    "need the samples, which only fsk_receiver has");
    return std::make_unique<code_search>(config, options, search_input::demodulated,
                                         "code_correlator");
}

std::unique_ptr<peak_engine> make_fsk_search(const code_search_config& config,
                                             const engine_options& options)
{
    validated_for_samples(config.signal, "fsk_receiver");
    return std::make_unique<code_search>(config, options, search_input::samples, "fsk_receiver");
}

} // namespace gr::gpudsp
