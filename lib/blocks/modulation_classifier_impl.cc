// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/modulation_classifier.h>

#include "blocks/adapter/field_writer.h"
#include "blocks/adapter/message_adapter.h"

#include <atomic>

namespace gr::gpudsp {

namespace {

class modulation_classifier_impl final : public modulation_classifier,
                                         public message_adapter<classifier_engine>
{
public:
    modulation_classifier_impl(const classifier_config& config, const block_options& given)
        : gr::block("modulation_classifier", no_ports(), no_ports()),
          message_adapter(given, config.sample_rate, config.format, "signals"), d_config(config)
    {
        adopt(make_classifier(config, options()));
    }

    double dc_power() const override { return d_dc_power; }

private:
    void publish_results() override
    {
        while (const signal_batch* batch = job().collect()) {
            for (const classified_signal& signal : batch->signals)
                publish(message_for(signal));
            d_dc_power = std::max(d_dc_power.load(), batch->dc_power);
            delivered_up_to(origin() + batch->settled);
        }
    }

    void sample_rate_changed(double sample_rate) override
    {
        d_config.sample_rate = sample_rate;
        adopt(make_classifier(d_config, options()));
    }

    pmt::pmt_t message_for(classified_signal signal) const
    {
        field_writer add;
        signal.start += origin();
        visit_signal(signal, center_frequency().value_or(0.0), add);
        visit_time(clock().time_of(signal.start), add);
        return add.message;
    }

    classifier_config d_config;
    std::atomic<double> d_dc_power{0};
};

} // namespace

modulation_classifier::sptr modulation_classifier::make(const classifier_config& config,
                                                        const block_options& options)
{
    config.validate();
    return gnuradio::make_block_sptr<modulation_classifier_impl>(config, options);
}

} // namespace gr::gpudsp
