// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/clean_stream.h"

#include "dsp/decode_pass.h"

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
      d_dc(on, plan_dc(signal, plan.carriers), pipeline::slots * most + surveyed_beyond(d_plan)),
      d_survey(on, d_plan, most + surveyed_beyond(d_plan)), d_remover(on, d_plan),
      d_format(signal.format)
{
    for (step_samples& each : d_steps)
        each = {on.allocate<cfloat>(most), on.allocate<char>(most * item_size(d_format))};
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

    const step_samples& old = d_steps[d_newest];
    d_newest = (d_newest + 1) % d_steps.size();
    const step_samples& own = d_steps[d_newest];
    const interval fresh{std::max(d_held.end, held.begin), held.end};
    const auto copy = [&](const interval& part, const void* from, std::int64_t first, void* to,
                          std::size_t size) {
        if (part.size() > 0)
            d_device.copy(static_cast<char*>(to) + (part.begin - held.begin) * size,
                          static_cast<const char*>(from) + (part.begin - first) * size,
                          part.size() * size, stream_id::compute);
    };
    const interval known{held.begin, fresh.begin};
    copy(known, old.clean.data(), d_held.begin, own.clean.data(), sizeof(cfloat));
    copy(known, old.received.data(), d_held.begin, own.received.data(), item_size(d_format));
    copy(fresh, input.data, input.held.begin, own.received.data(), item_size(d_format));
    d_remover.run(input, d_dc.view(), d_survey.view(), fresh, own.clean.data() + known.size());
    d_held = held;
    return {own.clean.data(), sample_format::cf32, held};
}

sample_source clean_stream::source()
{
    return [this, &own = d_steps[d_newest], held = d_held](const interval& wanted, cfloat* to,
                                                           excision how) {
        const interval present = wanted.within(held);
        if (present.size() < wanted.size())
            d_device.zero(to, wanted.size() * sizeof(cfloat), stream_id::compute);
        if (present.size() <= 0)
            return;
        to += present.begin - wanted.begin;
        if (how == excision::none)
            run_pass(d_device,
                     decode_pass{{own.received.data(), d_format, held},
                                 d_dc.view(),
                                 present.begin,
                                 reinterpret_cast<kernel_complex*>(to)},
                     1, static_cast<int>(present.size()));
        else
            d_device.copy(to, own.clean.data() + (present.begin - held.begin),
                          present.size() * sizeof(cfloat), stream_id::compute);
    };
}

void clean_stream::reset()
{
    d_dc.reset();
    d_survey.reset();
    d_held = {};
}

} // namespace gr::gpudsp
