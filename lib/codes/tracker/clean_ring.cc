// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/clean_ring.h"

#include "codes/tracker/piece_offsets.h"
#include "core/grow.h"
#include "core/nvtx_range.h"
#include "dsp/decode_pass.h"

namespace gr::gpudsp {

namespace {

/// Samples that are measured at once. Where they wrap around the ring, they are copied.
constexpr std::int64_t most_measured = 1 << 21;

} // namespace

clean_ring::clean_ring(device& on, const tracker_plan& plan, sample_format format)
    : d_device(on), d_format(format), d_plan(plan.excision),
      d_ring(on, format, plan.ring_capacity, plan.ring_on_host), d_dc(on, plan.dc, capacity()),
      d_survey(on, d_plan, capacity()), d_remover(on, d_plan)
{
    const search_geometry& look = plan.looks.geometry;
    d_staged = on.allocate<char>(item_size(format) *
                                 std::max<std::size_t>(plan.lead + plan.search_lags() + plan.tail,
                                                       look.bank.windows * look.hop));
}

std::int64_t clean_ring::oldest_unmeasured() const
{
    return std::min({d_dc.next_input(), d_survey.next_inputs().begin, d_followed});
}

void clean_ring::append(const void* samples, std::int64_t count)
{
    const nvtx_range profiled("upload");
    const auto room = [&] { return oldest_unmeasured() + capacity() - held().end; };
    for (std::int64_t done = 0; done < count;) {
        if (room() < count - done)
            follow();
        const std::int64_t part = std::min(count - done, room());
        if (part <= 0)
            throw std::logic_error("gpudsp: the ring is too short to measure its samples");
        d_ring.append(static_cast<const char*>(samples) + done * item_size(d_format), part);
        done += part;
    }
    d_device.synchronize();
}

void clean_ring::finish()
{
    follow();
    d_finished = true;
    measure_up_to(held().end);
}

std::int64_t clean_ring::known() const
{
    return d_finished ? held().end : d_survey.knowable(d_dc.knowable(held().end));
}

void clean_ring::follow()
{
    while (d_followed < held().end)
        measure_up_to(std::min(d_followed + most_measured, held().end));
}

void clean_ring::measure_up_to(std::int64_t end)
{
    const stream_view input = d_ring.view({oldest_unmeasured(), end});
    d_followed = end;
    const std::int64_t dc_known = d_finished ? end : d_dc.knowable(end);
    if (dc_known == 0)
        return;
    d_dc.advance(input, dc_known);
    d_survey.measure(input, d_dc.view(), dc_known);
    d_survey.decide(d_finished ? end : d_survey.knowable(dc_known));
}

held_input clean_ring::stage(const interval& wanted)
{
    held_input staged = gather({wanted.begin}, wanted.size());
    staged.held = wanted;
    if (!staged.decoded)
        staged.dc = d_dc.view();
    return staged;
}

held_input clean_ring::stage(const std::vector<std::int64_t>& origins, std::int64_t size)
{
    make_hold(d_device, d_origins, origins.size());
    copy_into(d_device, d_origins.data(), origins);
    held_input staged = gather(origins, size);
    if (staged.decoded)
        return staged;
    constexpr int shift = piece_offsets_pass::shift;
    const std::int64_t blocks = ((staged.held.end - 1) >> shift) + 1;
    make_hold(d_device, d_staged_offsets, blocks);
    run_pass(d_device,
             piece_offsets_pass{d_dc.view(), std::max<std::int64_t>(known() - 1, 0),
                                d_origins.data(), size, staged.held.end, d_staged_offsets.data()},
             1, static_cast<int>(blocks));
    staged.dc = {d_staged_offsets.data(), shift, -1};
    return staged;
}

/// Pieces with no carrier keep their format and their DC offset.
held_input clean_ring::gather(const std::vector<std::int64_t>& origins, std::int64_t size)
{
    const auto count = static_cast<std::int64_t>(origins.size());
    if (count == 0 || size <= 0)
        throw std::logic_error("gpudsp: a task has no samples");
    follow();
    const auto [lowest, highest] = std::minmax_element(origins.begin(), origins.end());
    held_input staged{{}, {0, count * size}};
    staged.decoded =
        d_survey.has_carrier(interval{*lowest, *highest + size}.within({held().begin, known()}));
    const std::size_t bytes = size * item_size(staged.decoded ? sample_format::cf32 : d_format);
    make_hold(d_device, d_staged, count * bytes);
    staged.data[0] = d_staged.data();
    for (std::int64_t i = 0; i < count; ++i) {
        const interval piece{origins[i], origins[i] + size};
        if (char* to = d_staged.data() + i * bytes; staged.decoded)
            clean(piece, reinterpret_cast<cfloat*>(to));
        else
            d_ring.copy(piece, to);
    }
    return staged;
}

void clean_ring::clean(const interval& wanted, cfloat* to, excision how)
{
    follow();
    const interval present = wanted.within({held().begin, known()});
    if (present.size() < wanted.size())
        d_device.zero(to, wanted.size() * sizeof(cfloat), stream_id::compute);
    if (present.size() <= 0)
        return;
    to += present.begin - wanted.begin;
    if (how == excision::none)
        return run_pass(d_device,
                        decode_pass{d_ring.view(present), d_dc.view(), present.begin,
                                    reinterpret_cast<kernel_complex*>(to)},
                        1, static_cast<int>(present.size()));
    const interval read{present.begin - d_plan.context(), present.end + d_plan.context()};
    d_remover.run(d_ring.view(read.within(held())), d_dc.view(), d_survey.view(), present, to);
}

void clean_ring::reset()
{
    d_ring.clear();
    d_dc.reset();
    d_survey.reset();
    d_followed = 0;
    d_finished = false;
}

} // namespace gr::gpudsp
