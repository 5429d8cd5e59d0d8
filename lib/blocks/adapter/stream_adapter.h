// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>
#include <gnuradio/gpudsp/stream_block.h>

#include "blocks/adapter/gpu_edges.h"
#include "blocks/adapter/input_aligner.h"
#include "blocks/adapter/non_finite_watch.h"
#include "blocks/adapter/ports.h"
#include "blocks/adapter/radio_follower.h"

#include <boost/thread/synchronized_value.hpp>

#include <atomic>
#include <map>
#include <mutex>

namespace gr::gpudsp {

/// Runs an engine as a GNU Radio block: sizes and pins the buffers, consumes input once the
/// engine has released it, aligns the inputs, follows the radio's tags, drains at the end, and
/// turns exceptions into an orderly stop. A block adds how results leave.
///
/// A gap or a retune ends a segment: the engine is drained and reset, so it only ever sees an
/// unbroken stream. Positions here count from the start of the flowgraph; an engine's count from
/// origin().
class stream_adapter : virtual public stream_block
{
public:
    std::string backend() const override { return d_engine_options.backend; }
    std::string error() const override { return d_error.get(); }
    std::uint64_t samples_read() const override { return d_samples_read; }
    std::uint64_t gaps() const override { return d_gaps + (d_gap_ahead ? 1 : 0); }
    std::uint64_t samples_lost() const override { return d_samples_lost + d_lost_ahead; }
    std::uint64_t retunes() const override { return d_retunes; }
    std::uint64_t samples_not_finite() const override { return d_not_finite; }
    void set_sample_rate(double sample_rate) override;
    void set_center_frequency(double frequency) override;
    void end_after(std::uint64_t count) override { d_end_after = count; }

    /// Input samples for each output item, once there has been one. Any thread may ask.
    virtual std::uint64_t decimation() const { return 1; }

    /// Where the engine would have its input. Any thread may ask.
    memory_space input_space() const { return d_input_space; }

    bool check_topology(int inputs, int outputs) override;
    bool start() override;
    bool stop() override;
    void forecast(int outputs, gr_vector_int& required) override;
    int general_work(int room, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override;

protected:
    /// `sample_rate` holds until an rx_rate tag says otherwise.
    stream_adapter(const block_options& options, double sample_rate, sample_format format,
                   bool results_on_device = false);

    /// For making the engine. The back end in it is resolved.
    const engine_options& options() const { return d_engine_options; }

    /// Gives the block its engine's inputs. Called once, from the constructor.
    void declare_inputs(const engine_info& info);

    const gpu_edges& edges() const { return d_edges; }

    std::uint64_t origin() const { return d_origin; }

    /// What origin() would be if nothing had been lost since the first input began.
    std::uint64_t unbroken_origin() const { return d_origin + d_samples_lost - d_before_first; }

    const sample_clock& clock() const { return d_radio.clock(); }
    bool dated(std::uint64_t position) const { return d_radio.dated(position); }
    std::optional<double> center_frequency() const { return d_radio.frequency(); }

    /// Ends a segment, as a retune does, if `state` is new. Without a position, it does so now.
    void switch_to(const pmt::pmt_t& state, std::optional<std::uint64_t> position = {})
    {
        d_radio.switch_to(position.value_or(d_taken + 1), state);
    }
    const pmt::pmt_t& switch_state() const { return d_radio.switch_state(); }

    /// Says that no later result begins before `position`, so that old time stamps can go.
    void delivered_up_to(std::uint64_t position) { d_radio.forget_before(position); }

private:
    virtual stream_engine& job() const = 0;

    /// Passes on finished results, at most `room` items to each output, and returns how many.
    virtual int deliver(int room, gr_vector_void_star& outputs) = 0;

    /// Whether deliver() has collected a result that it has not yet passed on in full.
    virtual bool holds_result() const { return false; }

    /// The engine is idle and reset when this is called, so it may be replaced.
    virtual void sample_rate_changed(double) {}

    /// Called for every tag of the aligned stream, in order, with its position as its offset.
    virtual void tag_seen(const gr::tag_t&) {}

    /// The samples of the tags seen from `position` on will never come.
    virtual void tags_lost(std::uint64_t /*position*/) {}

    /// The engine is about to be drained for a gap, after which the clock and the tuning go on.
    virtual void gap_comes() {}

    /// A new segment begins. If `from_start`, positions begin again and held results are void.
    virtual void segment_begins(bool /*from_start*/) {}

    /// Called once the last result has been delivered, also if a failure made it the last.
    virtual void stream_ends() {}

    enum class phase { streaming, ending_segment, ending_stream, ended };

    int serve(int room, const gr_vector_int& available, const gr_vector_const_void_star& inputs,
              gr_vector_void_star& outputs);
    bool upstream_ended() const;
    void take_requests();
    void note_input(int port, std::uint64_t available);
    void follow_tags();
    bool align_inputs();
    bool take_input(const gr_vector_const_void_star& inputs, std::uint64_t last);
    bool consume_released();
    std::uint64_t released();
    radio_follower::effect next_effect() const;
    void count_non_finite();
    void note_unread_items();
    void begin_segment();
    void begin_stream();
    void resume_stream();
    void hold_one_item(int port);
    void open_edges();
    void fail(const std::exception& cause);
    std::size_t wanted_ring_items();

    engine_options d_engine_options;
    double d_settling_time;
    memory_space d_input_space = memory_space::host;

    phase d_phase = phase::streaming;
    std::uint64_t d_taken = 0; ///< Submitted, or discarded while settling.
    std::uint64_t d_origin = 0;
    input_aligner d_inputs{*d_logger};
    input_aligner::seam d_seam; ///< At d_taken, until the segment that it begins has begun.
    std::uint64_t d_before_first = 0;
    radio_follower d_radio;
    non_finite_watch d_watch;
    std::vector<gr::tag_t> d_scratch_tags;

    std::weak_ptr<gr::block_detail> d_run;
    std::vector<std::weak_ptr<gr::buffer_reader>> d_readers;
    std::vector<std::uint64_t> d_restarts; ///< Where GNU Radio began to count each input again.
    gpu_edges d_edges;

    // What unlock() is about to discard beyond our input buffers.
    std::vector<backlog> d_under_way;
    std::map<std::string, int> d_unread_results;

    // What it has discarded, until the stream reaches that gap. It may never do so.
    std::atomic<bool> d_gap_ahead{false};
    std::atomic<std::uint64_t> d_lost_ahead{0};

    bool d_may_begin_again = false; ///< The stream had ended before unlock().

    std::atomic<std::uint64_t> d_samples_read{0}, d_gaps{0}, d_samples_lost{0}, d_retunes{0};
    std::atomic<std::uint64_t> d_not_finite{0};
    static constexpr std::uint64_t never = -1;
    std::atomic<std::uint64_t> d_end_after{never};
    bool d_warned_of_bad_tag = false;
    boost::synchronized_value<radio_state> d_requested;
    boost::synchronized_value<std::string> d_error;
};

} // namespace gr::gpudsp
