// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/spectrum_calibrator.h>

#include "blocks/adapter/end_upstream.h"
#include "blocks/adapter/row_adapter.h"
#include "core/algorithms.h"
#include "core/arguments.h"

#include <gnuradio/block_detail.h>

namespace gr::gpudsp {

namespace {

constexpr const char* calibrator_name = "spectrum_calibrator";

/// The weighted mean of one state's spectra.
class mean_spectrum
{
public:
    explicit mean_spectrum(std::size_t bins) : d_sums(bins), d_weights(bins) {}

    std::uint64_t frames() const { return d_frames; }

    /// NaN if every spectrum has missed the bin.
    double operator[](std::size_t bin) const { return d_sums[bin] / d_weights[bin]; }

    void add(const float* power, const float* weights, std::uint64_t frames)
    {
        d_frames += frames;
        for (std::size_t bin = 0; bin < d_sums.size(); ++bin)
            if (std::isfinite(power[bin])) {
                const double weight = (weights != nullptr ? weights[bin] : 1.0) * frames;
                d_sums[bin] += weight * power[bin];
                d_weights[bin] += weight;
            }
    }

    void clear()
    {
        d_frames = 0;
        std::fill(d_sums.begin(), d_sums.end(), 0.0);
        std::fill(d_weights.begin(), d_weights.end(), 0.0);
    }

private:
    std::vector<double> d_sums, d_weights;
    std::uint64_t d_frames = 0;
};

/// The share of the reference's power that the diode adds. Each spell of the diode is compared with
/// the reference next to it in time, so that a drift of the gain does not count.
class diode_step
{
public:
    diode_step(std::size_t bins, bool accumulate)
        : d_bins(bins), d_accumulate(accumulate), d_off(bins), d_diode(bins)
    {
    }

    /// 0 unless it stands clear of the noise.
    double value() const
    {
        const double weight = d_earlier.weight + d_latest.weight;
        const double step = (d_earlier.sum + d_latest.sum) / weight;
        return step * std::sqrt(weight) > 5 ? step : 0;
    }

    bool is_measured() const { return d_earlier.weight + d_latest.weight > 0; }

    void add(bool diode, bool begins, const float* power, const float* weights,
             std::uint64_t frames)
    {
        if (begins && diode) {
            if (d_accumulate)
                d_earlier = {d_earlier.sum + d_latest.sum, d_earlier.weight + d_latest.weight};
            d_latest = {};
        }
        mean_spectrum& spell = diode ? d_diode : d_off;
        if (begins)
            spell.clear();
        spell.add(power, weights, frames);
        if (diode)
            d_awaits_off = d_off.frames() == 0;
        else if (begins && d_latest.weight > 0)
            d_awaits_off = false;
        if (diode || d_awaits_off)
            measure();
    }

private:
    struct weighted {
        double sum = 0, weight = 0;
    };

    /// By the median of the bins, which a line or the band's edges do not move.
    void measure()
    {
        std::vector<double> steps;
        for (std::size_t bin = 0; bin < d_bins; ++bin)
            if (const double step = d_diode[bin] / d_off[bin] - 1; std::isfinite(step))
                steps.push_back(step);
        if (steps.empty())
            return;
        const double median = nth_smallest(steps, steps.size() / 2);
        for (double& step : steps)
            step = std::abs(step - median);
        // The median's variance, where a window ties each bin to its neighbour.
        const double variance =
            7 * std::pow(nth_smallest(steps, steps.size() / 2), 2) / steps.size();
        const double weight = 1 / std::max(variance, 1e-14);
        d_latest = {weight * median, weight};
    }

    std::size_t d_bins;
    bool d_accumulate;
    mean_spectrum d_off, d_diode;
    bool d_awaits_off = false; ///< The diode came before any reference.
    weighted d_earlier, d_latest;
};

class spectrum_calibrator_impl final : public spectrum_calibrator
{
public:
    explicit spectrum_calibrator_impl(const calibrator_config& config)
        : gr::block(calibrator_name,
                    gr::io_signature::make(1, 2, static_cast<int>(config.bins * sizeof(float))),
                    one_port(config.bins * sizeof(float))),
          d_config(config), d_bins(config.bins), d_means(2, mean_spectrum(d_bins)),
          d_step(d_bins, config.accumulate)
    {
        set_tag_propagation_policy(TPP_DONT);
        const pmt::pmt_t port = pmt::intern("reset");
        message_port_register_in(port);
        set_msg_handler(port, [this](const pmt::pmt_t&) { forget(); });
        forget();
    }

    double system_temperature() const override { return d_temperature; }
    std::string error() const override { return d_error.get(); }

    bool start() override
    {
        d_display_copy.attach(*detail());
        return true;
    }

    bool stop() override
    {
        for (int i = 0; detail()->done() && i < detail()->ninputs(); ++i)
            end_upstream(*detail()->input(i));
        return true;
    }

    int general_work(int room, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override
    {
        if (!error().empty())
            return WORK_DONE;
        const int rows = *std::min_element(available.begin(), available.end());
        int row = 0, written = 0;
        try {
            for (; row < rows && written < room; ++row) {
                const auto input = [&](std::size_t port) {
                    return port < inputs.size()
                               ? static_cast<const float*>(inputs[port]) + row * d_bins
                               : nullptr;
                };
                if (take(row, input(0), input(1)))
                    write(written++, static_cast<float*>(outputs[0]));
            }
        } catch (const std::exception& cause) {
            d_logger->error("{}", cause.what());
            d_error = cause.what();
        }
        consume_each(row);
        d_display_copy.leave(outputs, written);
        return written;
    }

private:
    enum state { on, off, diode };
    using known_axis = std::optional<std::pair<double, double>>; ///< The first bin and the step.

    void forget()
    {
        for (mean_spectrum& each : d_means)
            each.clear();
        d_axes = {};
        d_step = diode_step(d_bins, d_config.accumulate);
        d_temperature = d_config.system_temperature;
    }

    /// Returns whether there is a new result.
    bool take(int row, const float* power, const float* weights)
    {
        bool in_decibels = std::any_of(power, power + d_bins, [](float x) { return x < 0; });
        std::vector<gr::tag_t> tags;
        get_tags_in_window(tags, 0, row, row + 1);
        const state before = d_state;
        std::uint64_t frames = 1;
        known_axis axis;
        for (const gr::tag_t& tag : tags)
            if (tag.key == keys().switch_state)
                d_state = static_cast<state>(
                    argument_check(calibrator_name)
                        .choice("switch", pmt::write_string(tag.value), {"on", "off", "diode"}));
            else if (tag.key == keys().frames && pmt::is_uint64(tag.value))
                frames = pmt::to_uint64(tag.value);
            else if (tag.key == keys().frequency_axis)
                axis = axis_in(tag.value);
            else if (tag.key == keys().decibels)
                in_decibels = true;
        if (in_decibels)
            throw std::invalid_argument(
                text(calibrator_name, ": the spectra must be linear power, not decibels"));

        // The reference may have a tuning of its own, but a retune changes the gain and the
        // passband.
        const auto has_other_step = [&](const known_axis& other) {
            return other && other->second != axis->second;
        };
        if (axis && ((d_axes[d_state] && d_axes[d_state]->first != axis->first) ||
                     std::any_of(d_axes.begin(), d_axes.end(), has_other_step)))
            forget();
        if (axis)
            d_axes[d_state] = axis;
        if (d_state != on && d_config.diode_temperature > 0) {
            d_step.add(d_state == diode, d_state != before, power, weights, frames);
            if (d_step.value() > 0)
                d_temperature = d_config.diode_temperature / d_step.value();
            else if (d_step.is_measured() && !std::exchange(d_warned, true))
                d_logger->warn("the diode adds no power that shows, so it gives no temperature");
        }
        if (d_state != diode) {
            if (!d_config.accumulate && (d_state == on || d_state != before))
                d_means[d_state].clear();
            d_means[d_state].add(power, weights, frames);
        }
        if (d_state == on)
            d_on_tags = std::move(tags);
        const bool has_unit = d_config.diode_temperature == 0 || d_temperature > 0;
        return has_unit && d_means[on].frames() > 0 && d_means[off].frames() > 0 &&
               (d_config.accumulate || d_state == on);
    }

    void write(int row, float* out)
    {
        const double scale = d_temperature > 0 ? d_temperature.load() : 1;
        for (std::size_t bin = 0; bin < d_bins; ++bin) {
            const double ratio = d_means[on][bin] / d_means[off][bin];
            out[row * d_bins + bin] =
                std::isfinite(ratio) ? static_cast<float>(scale * (ratio - 1)) : NAN;
        }
        const std::uint64_t item = nitems_written(0) + row;
        for (const gr::tag_t& tag : d_on_tags)
            if (tag.key != keys().frames)
                add_item_tag(0, item, tag.key, tag.value);
        add_item_tag(0, item, keys().frames, pmt::from_uint64(d_means[on].frames()));
        if (d_temperature > 0)
            add_item_tag(0, item, pmt::intern("system_temperature"), pmt::from_double(scale));
    }

    calibrator_config d_config;
    std::size_t d_bins;
    std::vector<mean_spectrum> d_means; ///< Of on and off.
    diode_step d_step;
    state d_state = on;
    std::vector<gr::tag_t> d_on_tags;
    std::array<known_axis, 3> d_axes; ///< By state.
    std::atomic<double> d_temperature{0};
    bool d_warned = false;
    boost::synchronized_value<std::string> d_error;
    vector_sink_copy d_display_copy;
};

} // namespace

spectrum_calibrator::sptr spectrum_calibrator::make(const calibrator_config& config)
{
    const argument_check check(calibrator_name);
    check.within("bins", config.bins, 1, 1 << 24);
    check.within("system_temperature", config.system_temperature, 0, 1e9);
    check.within("diode_temperature", config.diode_temperature, 0, 1e9);
    refuse_exploding_vector(calibrator_name, "bins", config.bins, config.bins);
    return gnuradio::make_block_sptr<spectrum_calibrator_impl>(config);
}

} // namespace gr::gpudsp
