// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/clean_stream.h"

namespace gr::gpudsp {

namespace {

std::int64_t surveyed_beyond(const carrier_plan& plan)
{
    return lookahead_of(plan) + opening_of(plan) + plan.context();
}

} // namespace

clean_stream::clean_stream(device& on, const fsk_signal& signal, const search_plan& plan,
                           std::int64_t most)
    : d_device(on), d_plan(plan_excision(signal, plan)),
      d_dc(on, plan_dc(signal, plan.carriers), most + surveyed_beyond(d_plan)),
      d_survey(on, d_plan, most + surveyed_beyond(d_plan)), d_remover(on, d_plan)
{
    for (buffer<cfloat>& each : d_buffers)
        each = on.allocate<cfloat>(most);
}

std::int64_t clean_stream::overhead() const { return surveyed_beyond(d_plan) + d_dc.opening(); }

std::int64_t clean_stream::knowable(std::int64_t samples) const
{
    return d_survey.knowable(d_dc.knowable(samples));
}

std::int64_t clean_stream::next_input() const
{
    return std::min(
        {d_held.end - d_plan.context(), d_dc.next_input(), d_survey.next_inputs().begin});
}

stream_view clean_stream::advance(const stream_view& input, const interval& wanted)
{
    const interval held = wanted.within({0, input.held.end});
    const std::int64_t needed = d_survey.needed_for(held.end);
    d_dc.advance(input, needed);
    d_survey.measure(input, d_dc.view(), needed);
    d_survey.decide(held.end);

    const cfloat* old = d_buffers[d_newest].data();
    d_newest = (d_newest + 1) % d_buffers.size();
    cfloat* out = d_buffers[d_newest].data();
    const std::int64_t known = std::max<std::int64_t>(d_held.end - held.begin, 0);
    if (known > 0)
        d_device.copy(out, old + (held.begin - d_held.begin), known * sizeof(cfloat),
                      stream_id::compute);
    d_remover.run(input, d_dc.view(), d_survey.view(), {held.begin + known, held.end}, out + known);
    d_held = held;
    return {out, sample_format::cf32, held};
}

void clean_stream::reset()
{
    d_dc.reset();
    d_survey.reset();
    d_held = {};
}

} // namespace gr::gpudsp
