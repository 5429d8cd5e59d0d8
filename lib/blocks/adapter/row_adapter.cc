// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/row_adapter.h"

#include "core/algorithms.h"
#include "core/arguments.h"
#include "core/numbers.h"

#include <gnuradio/block_detail.h>

#include <unistd.h>

#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr std::size_t most_waiting_tags = 1 << 20;

/// A GNU Radio buffer is a whole number of items and of pages.
std::size_t smallest_buffer_bytes(std::size_t floats)
{
    return std::lcm(floats * sizeof(float), static_cast<std::size_t>(sysconf(_SC_PAGESIZE)));
}

} // namespace

void refuse_exploding_vector(const std::string& owner, const char* argument, std::int64_t value,
                             std::size_t floats)
{
    constexpr std::size_t largest = 512 * mebibyte;
    const std::size_t bytes = smallest_buffer_bytes(floats);
    const std::int64_t grain = sysconf(_SC_PAGESIZE) / 2;
    if (bytes > largest)
        throw std::invalid_argument(
            text(owner, ": ", argument, " is ", value, ", but GNU Radio would need a buffer of ",
                 bytes / mebibyte, " MiB for such vectors; use a nearby size such as ",
                 (value + grain / 2) / grain * grain));
}

row_adapter::row_adapter(const block_options& given, double sample_rate, sample_format format)
    : stream_adapter(given, sample_rate, format, true), d_memory(device::open({backend()}, name()))
{
}

void row_adapter::adopt(std::shared_ptr<row_engine> engine, int required_outputs)
{
    const bool first = d_engine == nullptr;
    d_engine = std::move(engine);
    if (!first)
        return;
    declare_inputs(d_engine->info());

    d_row_sizes = d_engine->row_sizes();
    std::vector<int> item_sizes;
    for (const std::size_t floats : d_row_sizes)
        item_sizes.push_back(static_cast<int>(floats * sizeof(float)));
    const auto outputs = static_cast<int>(item_sizes.size());
    set_output_signature(gr::io_signature::makev(required_outputs, outputs, item_sizes));

    const std::size_t widest = *std::max_element(d_row_sizes.begin(), d_row_sizes.end());
    const std::size_t floats_a_call = bytes_a_call() / sizeof(float);
    const std::size_t rows = std::max<std::size_t>(4 * floats_a_call / widest, 4);
    for (int port = 0; port < outputs; ++port) {
        // GNU Radio would round up to this by itself, but with a warning.
        const std::size_t least = smallest_buffer_bytes(d_row_sizes[port]) / item_sizes[port];
        set_min_output_buffer(port, static_cast<long>(std::max(rows, least)));
    }
}

bool row_adapter::start()
{
    d_slice = 0; // A row that was half copied begins again, as its buffer may be a new one.
    d_display_copy.attach(*detail());
    const bool started = stream_adapter::start();
    // A copy within the GPU is over 20 times as fast as the link.
    const std::size_t bytes = edges().outputs_stay_on_gpu() ? 64 * mebibyte : bytes_a_call();
    const std::size_t widest =
        *std::max_element(d_row_sizes.begin(), d_row_sizes.end()) * sizeof(float);
    d_slices = ceil_div(widest, bytes);
    d_rows_a_call = ceil_div(bytes, widest);
    return started;
}

int row_adapter::deliver(int room, gr_vector_void_star& outputs)
{
    const std::size_t wanted = std::min<std::size_t>(room, d_rows_a_call);
    std::size_t written = 0;
    while (written < wanted) {
        if (!d_batch && !collect_batch())
            break;
        const std::size_t rows = copy_rows(wanted - written, written, outputs);
        if (rows == 0)
            break;
        tag_rows(rows, nitems_written(0) + written);
        forward_tags(rows, nitems_written(0) + written);
        written += rows;
        d_row += rows;
        delivered_up_to(origin() + d_batch->first_sample + d_row * d_batch->stride);
        if (d_row == d_batch->rows) {
            d_batch.reset();
            d_row = 0;
        }
    }
    d_display_copy.leave(outputs, written);
    return static_cast<int>(written);
}

bool row_adapter::collect_batch()
{
    const row_batch* batch = d_engine->collect();
    if (batch == nullptr)
        return false;
    d_batch = *batch;
    d_stride = std::max<std::uint64_t>(batch->stride, 1);
    if (batch->clipped != nullptr) {
        d_clipped.resize(batch->rows); // Complete once copy_rows() has returned.
        d_memory->copy(d_clipped.data(), batch->clipped, batch->rows * sizeof(d_clipped[0]),
                       stream_id::download);
        d_batch->clipped = d_clipped.data();
    }
    return true;
}

/// Returns the rows completed. A very long row takes several calls, a slice in each.
std::size_t row_adapter::copy_rows(std::size_t room, std::size_t written,
                                   gr_vector_void_star& outputs)
{
    const std::size_t rows = std::min(room, d_batch->rows - d_row);
    for (std::size_t port = 0; port < outputs.size(); ++port) {
        const std::size_t size = d_row_sizes[port];
        const std::size_t begin = rows * size * d_slice / d_slices;
        const std::size_t end = rows * size * (d_slice + 1) / d_slices;
        const float* from = d_batch->planes[port] + d_row * size;
        edges().write(port, static_cast<float*>(outputs[port]) + written * size + begin,
                      from + begin, (end - begin) * sizeof(float), *d_memory);
    }
    d_memory->synchronize();
    d_slice = (d_slice + 1) % d_slices;
    return d_slice == 0 ? rows : 0;
}

void row_adapter::tag_row(const pmt::pmt_t& key, const pmt::pmt_t& value)
{
    tag_ports(make_tag(d_tagged_item, key, value));
}

void row_adapter::tag_ports(gr::tag_t tag)
{
    const pmt::pmt_t value = tag.value;
    for (int port = 0; port < detail()->noutputs(); ++port) {
        if (tag.key == keys().rx_freq)
            tag.value = pmt::from_double(pmt::to_double(value) + port_shift(port));
        add_item_tag(port, tag);
    }
}

void row_adapter::tag_rows(std::size_t rows, std::uint64_t first_item)
{
    const bool first = std::exchange(d_first_of_segment, false);
    const std::uint64_t begin = origin() + d_batch->first_sample + d_row * d_batch->stride;
    d_tagged_item = first_item;
    if (rows_are_samples()) {
        if (first)
            state_stream(begin);
        else if (frequency_shift() != d_stated_shift)
            state_frequency();
        return;
    }
    if (!describes_every_row())
        rows = first ? 1 : 0;
    for (std::size_t i = 0; i < rows; ++i) {
        const std::uint64_t position = begin + i * d_batch->stride;
        d_tagged_item = first_item + i;
        tag_row(keys().rx_time,
                to_pmt(clock().time_of(position) + -d_batch->lead / clock().sample_rate()));
        if (const auto frequency = center_frequency())
            tag_row(keys().rx_freq, pmt::from_double(*frequency));
        if (input_is_samples())
            tag_row(keys().sample, pmt::from_uint64(position - d_batch->earlier));
        describe_row(*d_batch, d_row + i);
    }
}

/// Tags the first sample of a segment as a radio would.
void row_adapter::state_stream(std::uint64_t position)
{
    if (dated(position))
        tag_row(keys().rx_time, to_pmt(clock().time_of(position)));
    state_frequency();
    // A rate of 1 stands for none given, and must not replace one that a later block was given.
    if (clock().sample_rate() != 1)
        tag_row(keys().rx_rate,
                pmt::from_double(clock().sample_rate() / static_cast<double>(d_batch->stride)));
    const auto stated = [&](const gr::tag_t& tag) {
        return tag.offset <= position && radio_state::is_radio_tag(tag);
    };
    erase_if(d_waiting_tags, stated);
    describe_row(*d_batch, d_row);
}

void row_adapter::state_frequency()
{
    d_stated_shift = frequency_shift();
    if (const auto frequency = center_frequency())
        tag_row(keys().rx_freq, pmt::from_double(*frequency + d_stated_shift));
}

/// The value of an input's tag for the row that begins at `row_position`.
pmt::pmt_t row_adapter::restated(const gr::tag_t& tag, std::uint64_t row_position) const
{
    radio_state state;
    if (!radio_state::is_radio_tag(tag) || !state.read(tag))
        return tag.value;
    if (state.time) {
        const auto early = static_cast<double>(tag.offset - row_position) / clock().sample_rate();
        return to_pmt(*state.time + -early);
    }
    if (state.sample_rate)
        return pmt::from_double(*state.sample_rate / static_cast<double>(d_batch->stride));
    return pmt::from_double(state.frequency.value_or(0) + frequency_shift());
}

void row_adapter::forward_tags(std::size_t rows, std::uint64_t first_item)
{
    const std::uint64_t stride = d_batch->stride;
    const std::uint64_t extent = rows_are_samples() ? stride : std::max(stride, d_batch->extent);
    const std::uint64_t begin =
        origin() + d_batch->first_sample + d_row * stride - d_batch->earlier;
    const std::uint64_t end = begin + (rows - 1) * stride + extent;
    for (; !d_waiting_tags.empty() && d_waiting_tags.front().offset < end;
         d_waiting_tags.pop_front()) {
        gr::tag_t& tag = d_waiting_tags.front();
        if (tag.offset < begin)
            continue; // No row holds its sample.
        const std::uint64_t into = tag.offset - begin;
        const std::uint64_t row = into < extent ? 0 : (into - extent) / stride + 1;
        tag.value = restated(tag, begin + row * stride);
        tag.offset = first_item + row;
        tag_ports(tag);
    }
}

void row_adapter::tag_seen(const gr::tag_t& tag)
{
    if (radio_state::is_radio_tag(tag) && !rows_are_samples())
        return;
    if (d_waiting_tags.size() < most_waiting_tags)
        d_waiting_tags.push_back(tag);
    else if (!std::exchange(d_warned_of_tags, true))
        d_logger->warn("more than {} tags wait for one output; dropping later ones",
                       most_waiting_tags);
}

void row_adapter::tags_lost(std::uint64_t position)
{
    while (!d_waiting_tags.empty() && d_waiting_tags.back().offset >= position)
        d_waiting_tags.pop_back();
}

void row_adapter::segment_begins(bool from_start)
{
    d_first_of_segment = true;
    if (!from_start)
        return;
    d_batch.reset();
    d_row = 0;
    d_waiting_tags.clear();
}

} // namespace gr::gpudsp
