// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/modulation_classifier.h>

#include "blocks/message_outlet.h"
#include "blocks/stream_adapter.h"

#include <gnuradio/io_signature.h>

namespace gr::gpudsp {

namespace {

pmt::pmt_t stored(const std::string& value) { return pmt::intern(value); }
pmt::pmt_t stored(double value) { return pmt::from_double(value); }
pmt::pmt_t stored(std::int64_t value) { return pmt::from_long(value); }
pmt::pmt_t stored(std::uint64_t value) { return pmt::from_long(static_cast<long>(value)); }
pmt::pmt_t stored(const std::optional<double>& value)
{
    return value ? stored(*value) : pmt::PMT_NIL;
}

class modulation_classifier_impl final : public modulation_classifier, public stream_adapter
{
public:
    modulation_classifier_impl(const classifier_config& config, const block_options& given)
        : gr::block("modulation_classifier",
                    gr::io_signature::make(1, 1, static_cast<int>(item_size(config.format))),
                    gr::io_signature::make(0, 0, 0)),
          stream_adapter(given, config.sample_rate), d_config(config),
          d_engine(make_classifier(config, options())), d_outlet(*this, "signals")
    {
    }

private:
    stream_engine& job() override { return *d_engine; }
    void stream_ends() override { d_outlet.flush(); }

    int deliver(int, gr_vector_void_star&) override
    {
        while (const signal_batch* batch = d_engine->collect()) {
            for (const classified_signal& signal : batch->signals)
                d_outlet.publish(message_for(signal));
            delivered_up_to(origin() + batch->settled);
        }
        return 0;
    }

    void sample_rate_changed(double sample_rate) override
    {
        d_config.sample_rate = sample_rate;
        d_engine = make_classifier(d_config, options());
    }

    pmt::pmt_t message_for(classified_signal signal) const
    {
        pmt::pmt_t message = pmt::make_dict();
        const auto add = [&](const char* name, const auto& value) {
            message = pmt::dict_add(message, pmt::intern(name), stored(value));
        };
        signal.start += origin();
        visit_signal(signal, center_frequency().value_or(0.0), add);
        const timestamp time = clock().time_of(signal.start);
        add("time_seconds", time.seconds);
        add("time_fraction", time.fraction);
        return message;
    }

    classifier_config d_config;
    std::unique_ptr<classifier_engine> d_engine;
    message_outlet d_outlet;
};

} // namespace

modulation_classifier::sptr modulation_classifier::make(const classifier_config& config,
                                                        const block_options& options)
{
    config.validate();
    return gnuradio::make_block_sptr<modulation_classifier_impl>(config, options);
}

} // namespace gr::gpudsp
