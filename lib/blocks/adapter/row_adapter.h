// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>

#include "blocks/adapter/stream_adapter.h"
#include "blocks/adapter/vector_sink_copy.h"
#include "core/numbers.h"

#include <deque>

namespace gr::gpudsp {

/// Throws std::invalid_argument if GNU Radio would need a huge buffer for vectors of `floats`,
/// which `argument` = `value` gives, and suggests a nearby value.
void refuse_exploding_vector(const std::string& owner, const char* argument, std::int64_t value,
                             std::size_t floats);

/// A block whose outputs are a row engine's planes, one item a row.
///
/// A row is tagged with the time and position of its first sample, and each of the input's tags
/// lands on the first row that holds its sample. Rows of one sample each form a stream like the
/// input, and carry rx_time, rx_rate and rx_freq, for their own rate and centre, only where the
/// input does or a segment begins.
class row_adapter : public stream_adapter
{
public:
    bool start() override;
    std::uint64_t decimation() const final { return d_stride; }

protected:
    row_adapter(const block_options& given, double sample_rate, sample_format format);

    /// Gives the block its engine, and with it its ports. Later engines have the same row sizes.
    /// The first `required_outputs` must be connected.
    void adopt(std::shared_ptr<row_engine> engine, int required_outputs = 1);

    /// Tags the row that describe_row() was called for, on every output.
    void tag_row(const pmt::pmt_t& key, const pmt::pmt_t& value);

    void segment_begins(bool from_start) override;
    void tag_seen(const gr::tag_t& tag) override;

private:
    /// Adds the job's own tags, with tag_row().
    virtual void describe_row(const row_batch&, std::size_t /*row*/) {}

    /// If not, only a segment's first row is described: tags cost about a microsecond a row.
    virtual bool describes_every_row() const { return clock().stamped(); }

    /// If not, it is another block's rows, whose `sample` tags are forwarded.
    virtual bool input_is_samples() const { return true; }

    /// Whether a row is one sample of a stream, and not a vector.
    virtual bool rows_are_samples() const { return d_row_sizes[0] == 1; }

    /// For such a stream, Hz from the input's centre to that of the batch being delivered.
    virtual double frequency_shift() const { return 0; }

    /// Hz from the centre of the rows to that of one output.
    virtual double port_shift(int /*port*/) const { return 0; }

    /// Output downloaded in one call. Uploads are only queued between calls, so a call must be
    /// short.
    virtual std::size_t bytes_a_call() const { return mebibyte; }

    stream_engine& job() const final { return *d_engine; }
    int deliver(int room, gr_vector_void_star& outputs) final;
    bool holds_result() const final { return d_batch.has_value(); }

    void tags_lost(std::uint64_t position) final;

    bool collect_batch();
    std::size_t copy_rows(std::size_t room, std::size_t written, gr_vector_void_star& outputs);
    void tag_ports(gr::tag_t tag);
    void tag_rows(std::size_t rows, std::uint64_t first_item);
    void state_stream(std::uint64_t position);
    void state_frequency();
    pmt::pmt_t restated(const gr::tag_t& tag, std::uint64_t row_position) const;
    void forward_tags(std::size_t rows, std::uint64_t first_item);

    std::shared_ptr<row_engine> d_engine;
    std::vector<std::size_t> d_row_sizes;
    std::unique_ptr<device> d_memory; ///< Copies rows straight into the output buffers.
    vector_sink_copy d_display_copy;
    std::optional<row_batch> d_batch;
    std::atomic<std::uint64_t> d_stride{1};
    std::vector<std::uint64_t> d_clipped;
    std::size_t d_row = 0;                       ///< The first row of d_batch that has not left.
    std::size_t d_slice = 0;                     ///< Slices of that row already copied.
    std::size_t d_slices = 1, d_rows_a_call = 1; ///< One of them is 1.
    std::uint64_t d_tagged_item = 0;
    bool d_first_of_segment = true;
    double d_stated_shift = 0;
    std::deque<gr::tag_t> d_waiting_tags;
    bool d_warned_of_tags = false;
};

} // namespace gr::gpudsp
