// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/cycle_detector.h>

#include "blocks/adapter/field_writer.h"
#include "blocks/adapter/message_adapter.h"
#include "core/arguments.h"

namespace gr::gpudsp {

namespace {

constexpr const char* cycle_detector_name = "cycle_detector";

class cycle_detector_impl final : public cycle_detector, public message_adapter<cycle_engine>
{
public:
    cycle_detector_impl(const cycle_config& config, double sample_rate, const block_options& given)
        : gr::block(cycle_detector_name, no_ports(), no_ports()),
          message_adapter(given, sample_rate, config.format, "cycles")
    {
        adopt(make_cycle_engine(config, options()));
    }

private:
    void publish_results() override
    {
        while (const cycle_report* report = job().collect()) {
            for (const cycle& found : report->cycles)
                publish(message_for(found, *report));
            delivered_up_to(origin() + report->first_sample);
        }
    }

    pmt::pmt_t message_for(const cycle& found, const cycle_report& report) const
    {
        field_writer add;
        visit_cycle(found, report, clock(), origin(), add);
        if (const auto frequency = center_frequency())
            add("center_frequency", *frequency);
        return add.message;
    }
};

} // namespace

cycle_detector::sptr cycle_detector::make(const cycle_config& config, double sample_rate,
                                          const block_options& options)
{
    argument_check(cycle_detector_name).positive("sample_rate", sample_rate);
    return gnuradio::make_block_sptr<cycle_detector_impl>(config, sample_rate, options);
}

} // namespace gr::gpudsp
