// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/spectral_correlation.h>

#include "blocks/adapter/row_adapter.h"
#include "core/arguments.h"

namespace gr::gpudsp {

namespace {

constexpr const char* spectral_correlation_name = "spectral_correlation";

/// The entries of a tuple, a vector or a pair.
std::vector<pmt::pmt_t> entries_of(const pmt::pmt_t& value)
{
    std::vector<pmt::pmt_t> entries;
    if (pmt::is_pair(value))
        return {pmt::car(value), pmt::cdr(value)};
    if (pmt::is_tuple(value) || pmt::is_vector(value))
        for (std::size_t i = 0; i < pmt::length(value); ++i)
            entries.push_back(pmt::is_tuple(value) ? pmt::tuple_ref(value, i)
                                                   : pmt::vector_ref(value, i));
    if (pmt::is_f32vector(value))
        for (const float entry : pmt::f32vector_elements(value))
            entries.push_back(pmt::from_double(entry));
    if (pmt::is_f64vector(value))
        for (const double entry : pmt::f64vector_elements(value))
            entries.push_back(pmt::from_double(entry));
    return entries;
}

cyclo_region::range to_range(const pmt::pmt_t& value)
{
    if (pmt::is_null(value))
        return {};
    const std::vector<pmt::pmt_t> edges = entries_of(value);
    const auto is_number = [](const pmt::pmt_t& edge) {
        return pmt::is_real(edge) || pmt::is_integer(edge);
    };
    if (edges.size() != 2 || !is_number(edges[0]) || !is_number(edges[1]))
        throw std::invalid_argument("a range must be two numbers, or nil for all");
    return {pmt::to_double(edges[0]), pmt::to_double(edges[1])};
}

/// `region`, changed by a dictionary or by a single (key . range) pair.
cyclo_region changed(cyclo_region region, pmt::pmt_t message)
{
    if (pmt::is_pair(message) && pmt::is_symbol(pmt::car(message)))
        message = pmt::list1(message);
    do {
        if (!pmt::is_pair(message) || !pmt::is_pair(pmt::car(message)))
            throw std::invalid_argument(
                "it must be a dictionary of frequency_range, alpha_range or both");
        const std::size_t key = argument_check(spectral_correlation_name)
                                    .choice("a key", pmt::write_string(pmt::caar(message)),
                                            {"frequency_range", "alpha_range"});
        (key == 0 ? region.frequency : region.alpha) = to_range(pmt::cdar(message));
        message = pmt::cdr(message);
    } while (!pmt::is_null(message));
    return region;
}

class spectral_correlation_impl final : public spectral_correlation, public row_adapter
{
public:
    spectral_correlation_impl(const cyclo_config& config, double sample_rate,
                              const block_options& given)
        : gr::block(spectral_correlation_name, no_ports(), no_ports()),
          row_adapter(given, sample_rate, config.format), d_stride(config.stride()),
          d_partial(config.partial), d_region(config.region), d_rate(sample_rate)
    {
        cyclo_config per_sample = config;
        per_sample.region = d_region.per_sample(d_rate);
        d_cyclo = cyclo_engine::make(per_sample, options());
        adopt(d_cyclo);
        const pmt::pmt_t port = pmt::intern("region");
        message_port_register_in(port);
        set_msg_handler(port, [this](const pmt::pmt_t& message) { read_region(message); });
    }

    std::size_t profile_size() const override { return 2 * d_stride; }

    void set_region(const cyclo_region& region) override
    {
        const std::lock_guard lock(d_region_mutex);
        d_cyclo->set_region(region.per_sample(d_rate));
        d_region = region;
    }

    cyclo_region region() const override
    {
        const std::lock_guard lock(d_region_mutex);
        return d_region;
    }

private:
    void read_region(const pmt::pmt_t& message)
    {
        try {
            set_region(changed(region(), message));
        } catch (const std::exception& cause) {
            d_logger->warn("ignoring a malformed region message: {}", cause.what());
        }
    }

    void sample_rate_changed(double sample_rate) override
    {
        const std::lock_guard lock(d_region_mutex);
        d_rate = sample_rate;
        d_cyclo->set_region(d_region.per_sample(d_rate));
    }

    bool describes_every_row() const override { return d_partial || clock().stamped(); }

    void describe_row(const row_batch& batch, std::size_t row) override
    {
        const double rate = clock().sample_rate();
        tag_row(keys().alpha_axis, axis_tuple(-rate, rate / static_cast<double>(d_stride)));
        if (!d_partial)
            return;
        tag_row(keys().frames, pmt::from_uint64(batch.frames - batch.clipped[row]));
        tag_row(d_left_out_key, pmt::from_uint64(batch.clipped[row]));
    }

    std::size_t d_stride;
    bool d_partial;
    pmt::pmt_t d_left_out_key = pmt::intern("left_out");
    std::shared_ptr<cyclo_engine> d_cyclo;

    mutable std::mutex d_region_mutex; ///< For what follows.
    cyclo_region d_region;
    double d_rate;
};

} // namespace

spectral_correlation::sptr spectral_correlation::make(const cyclo_config& config,
                                                      double sample_rate,
                                                      const block_options& options)
{
    config.validate();
    argument_check(spectral_correlation_name).positive("sample_rate", sample_rate);
    argument_check(spectral_correlation_name)
        .that(config.signal_length == 0, "signal_length", config.signal_length, "0 in a block");
    if (const std::int64_t bins = config.frequency_bins * config.alpha_bins; bins > 0)
        refuse_exploding_vector(spectral_correlation_name, "frequency_bins * alpha_bins", bins,
                                bins);
    return gnuradio::make_block_sptr<spectral_correlation_impl>(config, sample_rate, options);
}

} // namespace gr::gpudsp
