// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/tag_tracker.h>

#include "blocks/adapter/field_writer.h"
#include "blocks/adapter/search_adapter.h"
#include "codes/fsk_waveform.h"

namespace gr::gpudsp {

namespace {

constexpr const char* tag_tracker_name = "tag_tracker";

class tag_tracker_impl final : public tag_tracker, public search_adapter
{
public:
    tag_tracker_impl(const tracker_config& config, const block_options& given)
        : gr::block(tag_tracker_name, no_ports(), no_ports()),
          // This maker is called only here, as engine_at() makes the later engines.
          search_adapter([&](const code_search_config&,
                             const engine_options& on) { return make_tag_tracker(config, on); },
                         config.search, config.search.signal.format, given, "detections"),
          d_write(config.search.signal), d_status(*this, "status")
    {
    }

    void add_tag(named_code code, double period) override
    {
        const auto lock = lock_engine();
        tracker().add_tag(std::move(code), period);
    }

    std::vector<tracked_tag> tracked() const override
    {
        const auto lock = lock_engine();
        return tracker().tracked();
    }

private:
    /// What a segment must share with the next for the tracks to go on.
    struct segment_start {
        timestamp time;
        double sample_rate;
        std::optional<double> frequency;
    };

    tracker_engine& tracker() const { return dynamic_cast<tracker_engine&>(job()); }
    pmt::pmt_t message_for(const dated_peak& dated) override { return d_write(dated); }

    void add_with_period(const named_code& code, double period) override { add_tag(code, period); }

    std::unique_ptr<peak_engine> engine_at(double sample_rate) override
    {
        tracker_config config = tracker().tracking_config();
        config.search.signal.sample_rate = sample_rate;
        return make_tag_tracker(config, options());
    }

    void publish_results() override
    {
        if (clock().stamped())
            d_segment = {clock().time_of(origin()), clock().sample_rate(), center_frequency()};
        search_adapter::publish_results();
        for (const tracker_status& status : tracker().take_statuses()) {
            const std::uint64_t sample = origin() + status.sample;
            field_writer writer;
            writer("sample", sample);
            visit_time(clock().time_of(sample), writer);
            visit_status(status, writer);
            d_status.publish(writer.message);
        }
    }

    void segment_begins(bool from_start) override
    {
        const std::optional<segment_start> old = std::exchange(d_segment, std::nullopt);
        if (!from_start && old && old->sample_rate == clock().sample_rate() &&
            old->frequency == center_frequency())
            tracker().resume((clock().time_of(origin()) - old->time) * old->sample_rate);
    }

    void stream_ends() override
    {
        search_adapter::stream_ends();
        d_status.flush();
    }

    detection_writer d_write;
    message_outlet d_status;
    std::optional<segment_start> d_segment; ///< Only a stream with time stamps has one.
};

} // namespace

tag_tracker::sptr tag_tracker::make(const tracker_config& config, const block_options& options)
{
    validated(config.search.signal, tag_tracker_name);
    return gnuradio::make_block_sptr<tag_tracker_impl>(config, options);
}

} // namespace gr::gpudsp
