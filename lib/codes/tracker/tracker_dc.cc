// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/tracker_dc.h"

namespace gr::gpudsp {

tracker_dc::tracker_dc(const dc_plan& plan, sample_format format, std::int64_t capacity)
    : d_format(format), d_estimator(d_host, plan, capacity),
      d_block(plan.measured() * item_size(format))
{
}

void tracker_dc::follow(const sample_ring& ring, bool last)
{
    const std::int64_t end = ring.held().end;
    while (true) {
        const interval next{d_estimator.next_input(),
                            d_estimator.next_input() + d_estimator.plan().measured()};
        const interval held{next.begin, std::min(next.end, end)};
        if (held.size() <= 0 || (next.end > end && !last))
            break;
        ring.read(held, d_block.data());
        d_estimator.measure({d_block.data(), d_format, held}, next.end);
        if (next.end > end)
            break;
    }
    d_known = last ? end : d_estimator.knowable(end);
    d_estimator.estimate(d_known);
}

dc_view tracker_dc::of_pieces(const interval& copied,
                              const std::function<std::int64_t(std::int64_t)>& origin_of)
{
    constexpr int shift = dc_plan::least_shift;
    const interval blocks{copied.begin >> shift, ((copied.end - 1) >> shift) + 1};
    d_offsets.assign(next_power_of_two(std::max<std::int64_t>(blocks.size(), 1)), {0, 0});
    const auto mask = static_cast<std::int64_t>(d_offsets.size()) - 1;
    bool any = false;
    for (std::int64_t block = blocks.begin; block < blocks.end; ++block) {
        const std::int64_t middle = std::min((2 * block + 1) << (shift - 1), copied.end - 1);
        const kernel_complex offset = d_offsets[block & mask] =
            d_estimator.view().at(std::clamp<std::int64_t>(origin_of(middle), 0, d_known - 1));
        any = any || offset.x != 0 || offset.y != 0;
    }
    return {any ? d_offsets.data() : nullptr, shift, mask};
}

void tracker_dc::reset()
{
    d_estimator.reset();
    d_known = 0;
}

} // namespace gr::gpudsp
