// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/clean_ring.h"

#include "core/grow.h"

namespace gr::gpudsp {

namespace {

std::int64_t same(std::int64_t position) { return position; }

} // namespace

clean_ring::clean_ring(device& on, const tracker_plan& plan, sample_format format,
                       const sample_ring& ring)
    : d_device(on), d_ring(ring), d_format(format), d_plan(plan.excision),
      d_dc(plan.dc, format, ring.capacity()), d_survey(d_host, d_plan, ring.capacity()),
      d_remover(on, d_plan), d_surveyed(d_plan.survey_inputs(0).size() * item_size(format))
{
    const search_geometry& look = plan.looks.geometry;
    d_staged = on.allocate<char>(item_size(format) *
                                 std::max<std::size_t>(plan.lead + plan.search_lags() + plan.tail,
                                                       look.bank.windows * look.hop));
}

void clean_ring::follow(bool last)
{
    d_dc.follow(d_ring, last);
    for (interval next; (next = d_survey.next_inputs()).end <= d_dc.known();) {
        d_ring.read(next, d_surveyed.data());
        d_survey.measure({d_surveyed.data(), d_format, next}, d_dc.of_pieces(next, same), next.end);
    }
    d_known = last ? d_dc.known() : d_survey.knowable(d_dc.known());
    d_survey.decide(d_known);
}

bool clean_ring::has_carrier(const interval& samples) const
{
    const std::int64_t last = d_plan.survey_at(std::min(samples.end, d_known));
    for (std::int64_t i = d_plan.survey_at(samples.begin - d_plan.context()); i <= last; ++i)
        if (d_survey.view().at(i) != 0)
            return true;
    return false;
}

held_input clean_ring::stage(const std::vector<std::int64_t>& origins, std::int64_t size,
                             std::int64_t first)
{
    const auto count = static_cast<std::int64_t>(origins.size());
    if (count == 0 || size <= 0)
        throw std::logic_error("gpudsp: a task has no samples");
    const auto piece = [&](std::int64_t i) { return interval{origins[i], origins[i] + size}; };
    held_input staged{{}, {first, first + count * size}};
    for (std::int64_t i = 0; i < count && !staged.decoded; ++i)
        staged.decoded = has_carrier(piece(i));
    const std::size_t bytes = size * item_size(staged.decoded ? sample_format::cf32 : d_format);
    make_hold(d_device, d_staged, count * bytes);
    staged.data[0] = d_staged.data();
    for (std::int64_t i = 0; i < count; ++i)
        if (char* to = d_staged.data() + i * bytes; staged.decoded)
            clean(piece(i), reinterpret_cast<cfloat*>(to));
        else
            d_ring.stage(piece(i), to, stream_id::compute);
    const auto origin_of = [&](std::int64_t place) {
        return origins[std::max<std::int64_t>(place - first, 0) / size] + (place - first) % size;
    };
    if (!staged.decoded)
        staged.dc = upload(d_dc.of_pieces(staged.held, origin_of), d_staged_offsets);
    return staged;
}

void clean_ring::clean(const interval& wanted, cfloat* to)
{
    const interval present = wanted.within({d_ring.held().begin, d_known});
    if (present.size() < wanted.size())
        d_device.zero(to, wanted.size() * sizeof(cfloat), stream_id::compute);
    if (present.size() <= 0)
        return;
    const interval read =
        interval{present.begin - d_plan.context(), present.end + d_plan.context()}.within(
            d_ring.held());
    make_hold(d_device, d_piece, read.size() * item_size(d_format));
    d_ring.stage(read, d_piece.data(), stream_id::compute);
    const dc_view dc = upload(d_dc.of_pieces(read, same), d_piece_offsets);

    const std::int64_t first = d_plan.survey_at(read.begin - d_plan.context());
    std::vector<band_set> bands(next_power_of_two(d_plan.survey_at(present.end) + 1 - first));
    const auto mask = static_cast<std::int64_t>(bands.size()) - 1;
    for (std::int64_t i = first; i <= first + mask; ++i)
        bands[i & mask] = d_survey.view().at(i);
    make_hold(d_device, d_bands, bands.size());
    copy_into(d_device, d_bands.data(), bands);
    d_remover.run({d_piece.data(), d_format, read}, dc, {d_bands.data(), mask}, present,
                  to + (present.begin - wanted.begin));
}

dc_view clean_ring::upload(dc_view offsets, buffer<kernel_complex>& to)
{
    if (offsets.values != nullptr) {
        const auto count = static_cast<std::size_t>(offsets.mask + 1);
        make_hold(d_device, to, count);
        d_device.copy(to.data(), offsets.values, count * sizeof(kernel_complex),
                      stream_id::compute);
        offsets.values = to.data();
    }
    return offsets;
}

void clean_ring::reset()
{
    d_dc.reset();
    d_survey.reset();
    d_known = 0;
}

} // namespace gr::gpudsp
