// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/peak_reducer.h>

#include "blocks/adapter/row_adapter.h"
#include "blocks/adapter/stream_tags.h"
#include "blocks/adapter/vector_sink_copy.h"
#include "blocks/stretch_maximum.h"
#include "core/arguments.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr const char* peak_reducer_name = "peak_reducer";

/// A NaN on either side wins.
constexpr auto larger = [](float a, float b) { return (b > a) | std::isnan(b) ? b : a; };

class peak_reducer_impl final : public peak_reducer
{
public:
    peak_reducer_impl(std::size_t input_size, std::size_t output_size)
        : gr::sync_block(peak_reducer_name, one_port(input_size * sizeof(float)),
                         one_port(output_size * sizeof(float))),
          d_input_size(input_size), d_output_size(output_size)
    {
        set_tag_propagation_policy(TPP_DONT);
    }

    bool start() override
    {
        d_display_copy.attach(*detail());
        return true;
    }

    int work(int rows, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override
    {
        const auto* in = static_cast<const float*>(inputs[0]);
        auto* out = static_cast<float*>(outputs[0]);
        for (int row = 0; row < rows; ++row, in += d_input_size)
            for (std::size_t i = 0; i < d_output_size; ++i)
                *out++ = stretch_maximum(in + first_of(i), in + first_of(i + 1), larger);
        d_display_copy.leave(outputs, rows);

        std::vector<gr::tag_t> tags;
        get_tags_in_window(tags, 0, 0, rows);
        for (gr::tag_t& tag : tags) {
            if (tag.key == keys().frequency_axis || tag.key == keys().alpha_axis)
                tag.value = reduced_axis(tag.value);
            add_item_tag(0, tag);
        }
        return rows;
    }

private:
    std::size_t first_of(std::size_t interval) const
    {
        return interval * d_input_size / d_output_size;
    }

    /// An axis is the tuple (first, step). Anything else is not ours to change.
    pmt::pmt_t reduced_axis(const pmt::pmt_t& axis) const
    {
        const auto given = axis_in(axis);
        if (!given)
            return axis;
        const auto [first, step] = *given;
        const double ratio = static_cast<double>(d_input_size) / static_cast<double>(d_output_size);
        return axis_tuple(first + step * (ratio - 1) / 2, step * ratio);
    }

    std::size_t d_input_size, d_output_size;
    vector_sink_copy d_display_copy;
};

} // namespace

peak_reducer::sptr peak_reducer::make(std::int64_t input_size, std::int64_t output_size)
{
    const argument_check check(peak_reducer_name);
    check.within("input_size", input_size, 1, 1 << 24);
    check.within("output_size", output_size, 1, input_size);
    refuse_exploding_vector(peak_reducer_name, "input_size", input_size, input_size);
    refuse_exploding_vector(peak_reducer_name, "output_size", output_size, output_size);
    return gnuradio::make_block_sptr<peak_reducer_impl>(input_size, output_size);
}

} // namespace gr::gpudsp
