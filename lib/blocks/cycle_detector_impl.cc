// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/cycle_detector.h>

#include "blocks/message_outlet.h"
#include "blocks/stream_adapter.h"
#include "core/arguments.h"

#include <gnuradio/io_signature.h>

namespace gr::gpudsp {

namespace {

constexpr const char* owner = "cycle_detector";

class cycle_detector_impl final : public cycle_detector, public stream_adapter
{
public:
    cycle_detector_impl(const cycle_config& config, double sample_rate, const block_options& given)
        : gr::block(owner, gr::io_signature::make(1, 1, static_cast<int>(item_size(config.format))),
                    gr::io_signature::make(0, 0, 0)),
          stream_adapter(given, sample_rate), d_engine(make_cycle_engine(config, options())),
          d_outlet(*this, "cycles")
    {
    }

private:
    stream_engine& job() override { return *d_engine; }
    void stream_ends() override { d_outlet.flush(); }

    int deliver(int, gr_vector_void_star&) override
    {
        while (const cycle_report* report = d_engine->collect()) {
            for (const cycle& found : report->cycles)
                d_outlet.publish(message_for(found, *report));
            delivered_up_to(origin() + report->first_sample);
        }
        return 0;
    }

    pmt::pmt_t message_for(const cycle& found, const cycle_report& report) const
    {
        pmt::pmt_t fields = pmt::make_dict();
        const auto add = [&](const char* name, auto value) {
            fields = pmt::dict_add(fields, pmt::intern(name), pmt::mp(value));
        };
        visit_cycle(found, report, clock(), origin(), add);
        if (const auto frequency = center_frequency())
            add("center_frequency", *frequency);
        return fields;
    }

    std::unique_ptr<cycle_engine> d_engine;
    message_outlet d_outlet;
};

} // namespace

cycle_detector::sptr cycle_detector::make(const cycle_config& config, double sample_rate,
                                          const block_options& options)
{
    argument_check(owner).positive("sample_rate", sample_rate);
    return gnuradio::make_block_sptr<cycle_detector_impl>(config, sample_rate, options);
}

} // namespace gr::gpudsp
