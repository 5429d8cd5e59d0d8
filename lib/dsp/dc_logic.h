// SPDX-License-Identifier: GPL-3.0-or-later
// Tells a receiver's DC offset from what a signal itself has at 0 Hz, written once for both back
// ends. The offset is there all the time, so it is the mean that most of the quietest blocks share.
//
// A `Group` is one CPU thread or one warp. Its members have a rank() below its size, and sum() and
// least() give every member the result over all of them.
#pragma once

#include "core/make_for_backend.h"
#include "dsp/dc_envelope.h"
#include "dsp/stream_view.h"
#include "dsp/thread_group.h"

namespace gr::gpudsp {

/// A transmitter that idles at 0 Hz is as steady as DC until it sends. This is how its packet shows
/// that the "offset" was the transmitter's own.
struct idle_carrier {
    enum class sign { none, vanishes, reverses, is_modulated };

    sign shown = sign::none;
    double residue = 0; ///< Of its power: in a cell if it vanishes, in a block's mean if modulated.
    double least_modulation = 0, most_modulation = 0; ///< A block's variance over its power().

    /// Two blocks in a row must show it. The edge of a burst on top of an offset fills only one.
    bool in_pairs = false;
};

/// Blocks lie on a grid fixed to the stream. Each begins with `cells` runs of samples, whose means
/// show what is near 0 Hz and leave out other channels.
struct dc_plan {
    static constexpr int least_shift = 10;

    /// A block's offset comes from those before it: the `recent` ones, and the quietest of each
    /// earlier group. The first blocks of a stream share the offset of its `opening`.
    static constexpr int recent = 32, groups = 32, group = 8, opening = 16;
    static constexpr int memory = recent + groups * group;

    /// Earlier blocks in which a packet may show an idle carrier.
    static constexpr int behind = 5;

    int shift; ///< A block has 2^shift samples.
    int cell;  ///< Samples
    int cells;
    int fewest_blocks = 1; ///< That must agree. A signal's own mean may fill fewer.
    bool keyed = false;    ///< A signal may switch a steady tone at 0 Hz on and off.

    /// A mean is a signal's own if the variance around it is at least this times its square.
    double own_variance = HUGE_VAL;

    idle_carrier idle{};
    envelope_kind envelope = envelope_kind::unknown; ///< Of a signal that can idle at 0 Hz.
    int ahead = 0; ///< Blocks, from its own on, that an offset waits for to see such a packet.

    GPUDSP_INLINE std::int64_t block() const { return std::int64_t{1} << shift; }
    GPUDSP_INLINE bool has_constant_envelope() const { return envelope != envelope_kind::unknown; }
    GPUDSP_INLINE bool has_whole_index() const
    {
        return envelope == envelope_kind::whole_index_fsk;
    }
    std::int64_t measured() const { return std::int64_t{cell} * cells; }
};

struct dc_block : cell_moments {
    /// Of the cells that are not zeros which fill a gap: their number, their mean, and the mean,
    /// the least and the most of |y|^2.
    double live = 0, live_x = 0, live_y = 0, live_power = 0, least_power = 0, most_power = 0;

    envelope_moments envelope{HUGE_VAL}; ///< Its variance is infinite if it was not measured.
};

/// What a kernel works on, all in the back end's memory.
struct dc_task {
    dc_plan plan;
    stream_view input;
    interval wanted;       ///< Blocks
    std::int64_t measured; ///< Blocks so far.
    std::int64_t mask;     ///< Of both rings.
    dc_block* blocks;
    kernel_complex* offsets;
};

template <class Group, class Stored>
GPUDSP_COLLECTIVE dc_block measure_block(const dc_task& task, std::int64_t block)
{
    const dc_plan& plan = task.plan;
    const Stored* samples = static_cast<const Stored*>(task.input.data) +
                            (block * plan.block() - task.input.held.begin);
    // The stream may end within the block.
    const std::int64_t held = (task.input.held.end - block * plan.block()) / plan.cell;
    const int cells = held < plan.cells ? static_cast<int>(held) : plan.cells;
    double count = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0, live = 0, least = HUGE_VAL, most = 0;
    double p = 0, pp = 0, px = 0, py = 0;
    for (int index = Group::rank(); index < cells; index += Group::size) {
        kernel_complex sum{0, 0};
        for (int i = index * plan.cell; i < (index + 1) * plan.cell; ++i) {
            const Stored sample = samples[i];
            sum = {sum.x + sample.real(), sum.y + sample.imag()};
        }
        if (!sum.is_finite())
            continue;
        count += 1;
        x += sum.x;
        y += sum.y;
        xx += double{sum.x} * sum.x;
        yy += double{sum.y} * sum.y;
        xy += double{sum.x} * sum.y;
        if (plan.has_constant_envelope()) {
            float squares = 0;
            for (int i = index * plan.cell; i < (index + 1) * plan.cell; ++i) {
                const Stored sample = samples[i];
                squares += sample.real() * sample.real() + sample.imag() * sample.imag();
            }
            p += squares;
            pp += double{squares} * squares;
            px += double{squares} * sum.x;
            py += double{squares} * sum.y;
        }
        const double power = double{sum.x} * sum.x + double{sum.y} * sum.y;
        const Stored first = samples[index * plan.cell];
        if (power > 0 || first.real() != 0 || first.imag() != 0) {
            live += 1;
            least = fmin(least, power);
            most = fmax(most, power);
        }
    }
    count = Group::sum(count);
    live = Group::sum(live);
    x = Group::sum(x);
    y = Group::sum(y);
    xx = Group::sum(xx);
    yy = Group::sum(yy);
    xy = Group::sum(xy);
    const double live_scale = 1 / (fmax(live, 1.0) * plan.cell);
    const double live_x = x * live_scale, live_y = y * live_scale;
    const double live_power = (xx + yy) * live_scale / plan.cell;
    least = Group::least(least) / plan.cell / plan.cell;
    most = -Group::least(-most) / plan.cell / plan.cell;
    if (2 * count < plan.cells)
        return {{0, 0, HUGE_VAL, 0, 0}, live, live_x, live_y, live_power, least, most};
    const double scale = 1 / (count * plan.cell);
    x *= scale;
    y *= scale;
    xx = xx * scale / plan.cell - x * x;
    yy = yy * scale / plan.cell - y * y;
    xy = xy * scale / plan.cell - x * y;
    dc_block measured{
        {x, y, fmax(xx + yy, 0.0), xx - yy, 2 * xy}, live, live_x, live_y, live_power, least, most};
    if (plan.has_constant_envelope()) {
        p = measured.mean_square = Group::sum(p) * scale;
        pp = Group::sum(pp) * scale / plan.cell - p * p;
        px = Group::sum(px) * scale / plan.cell - p * x;
        py = Group::sum(py) * scale / plan.cell - p * y;
        if (live == count)
            measured.envelope = {pp, px, py};
    }
    return measured;
}

/// The vote of the blocks before and around it on one block's offset.
template <class Group>
class dc_vote
{
public:
    GPUDSP_COLLECTIVE dc_vote(const dc_task& task, std::int64_t block)
        : d_task(task), d_plan(task.plan), d_block(block)
    {
        const std::int64_t end = block + d_plan.ahead;
        const std::int64_t wanted = end > dc_plan::opening ? end : dc_plan::opening;
        const std::int64_t newest = (wanted < task.measured ? wanted : task.measured) - 1;
        double least = HUGE_VAL;
        for (int i = 0; i < share; ++i) {
            const cell_moments& own = d_voters[i] =
                voter(task, newest, Group::rank() + i * Group::size);
            // A constant that fills a gap has a vote, but says nothing about the noise.
            if (own.variance < least && own.has_noise())
                least = own.variance;
        }
        d_least_variance = Group::least(least);
    }

    /// 0 unless an offset is certain, and large enough to matter.
    GPUDSP_COLLECTIVE kernel_complex offset() const
    {
        const cluster quiet = near({}, HUGE_VAL);
        cluster most = quiet;
        if (quiet.spread > tolerance(quiet) / 4) {
            // A minority lies further from the mean than the RMS distance.
            most = near(most.mean, fmax(most.spread, tolerance(most)));
            most = near(most.mean, fmax(most.spread, tolerance(most)));
            most = near(most.mean, tolerance(most));
        }
        // Unless its index is whole, a transmitter idles in a new phase after each packet.
        if (2 * most.count <= quiet.count || most.count < d_plan.fewest_blocks)
            return d_plan.has_whole_index() ? kernel_complex{0, 0}
                                            : rounded(envelope_centre(quiet));
        if (!is_offset(most))
            return {0, 0};
        // The calmest blocks of a long, weak packet can outvote a short pause.
        if (d_plan.keyed) {
            const cluster empty = near({}, 4 * most.mean.variance / d_plan.cells);
            if (8 * empty.count > most.count && empty.mean.variance > 0)
                return {0, 0};
        }
        if (d_plan.ahead > 0 && is_idle_carrier(most.mean))
            return {0, 0};
        const auto centre = envelope_centre(most);
        return centre.found ? rounded(centre) : rounded(most.mean);
    }

private:
    static constexpr int share = (dc_plan::recent + dc_plan::groups) / Group::size;

    struct cluster {
        double count;
        cell_moments mean;
        double spread; ///< The variance of its blocks' means.
    };

    template <class Level>
    GPUDSP_COLLECTIVE static kernel_complex rounded(const Level& level)
    {
        return {static_cast<float>(level.x), static_cast<float>(level.y)};
    }

    GPUDSP_COLLECTIVE static cell_moments voter(const dc_task& task, std::int64_t newest, int place)
    {
        const bool is_recent = place < dc_plan::recent;
        const std::int64_t first =
            newest -
            (is_recent ? place : dc_plan::recent + (place - dc_plan::recent) * dc_plan::group);
        const std::int64_t end = first - (is_recent ? 1 : dc_plan::group);
        std::int64_t quietest = -1;
        double least = HUGE_VAL;
        for (std::int64_t block = first; block > end && block >= 0; --block) {
            const double variance = task.blocks[block & task.mask].variance;
            quietest = variance < least ? block : quietest;
            least = variance < least ? variance : least;
        }
        if (quietest < 0)
            return {0, 0, HUGE_VAL, 0, 0};
        return task.blocks[quietest & task.mask];
    }

    /// The quiet blocks whose squared distance from `centre` is at most `reach`.
    GPUDSP_COLLECTIVE cluster near(const cell_moments& centre, double reach) const
    {
        double count = 0, power = 0;
        cell_moments sum{};
        for (const cell_moments& own : d_voters) {
            const double dx = own.x - centre.x, dy = own.y - centre.y;
            if (own.variance < 2 * d_least_variance && dx * dx + dy * dy <= reach) {
                count += 1;
                power += own.power();
                sum = {sum.x + own.x,
                       sum.y + own.y,
                       sum.variance + own.variance,
                       sum.pseudo_x + own.pseudo_x,
                       sum.pseudo_y + own.pseudo_y,
                       sum.mean_square + own.mean_square};
            }
        }
        count = Group::sum(count);
        const double scale = 1 / fmax(count, 1.0);
        sum.x = Group::sum(sum.x) * scale;
        sum.y = Group::sum(sum.y) * scale;
        sum.variance = Group::sum(sum.variance) * scale;
        sum.pseudo_x = Group::sum(sum.pseudo_x) * scale;
        sum.pseudo_y = Group::sum(sum.pseudo_y) * scale;
        sum.mean_square = Group::sum(sum.mean_square) * scale;
        return {count, sum, Group::sum(power) * scale - sum.power()};
    }

    /// The squared distance that noise, or a drift of a tenth, puts between a block and the mean.
    GPUDSP_COLLECTIVE double tolerance(const cluster& of) const
    {
        return 12 * of.mean.variance / d_plan.cells + of.mean.power() / 100;
    }

    GPUDSP_COLLECTIVE bool is_offset(const cluster& most) const
    {
        constexpr double harmless = 1.0 / 8; // Of the noise in a cell.
        const cell_moments& mean = most.mean;
        const double cells = most.count * d_plan.cells;
        if (mean.power() <= mean.variance * fmax(harmless, 16 / cells) ||
            mean.variance >= d_plan.own_variance * mean.power())
            return false;
        // A keyed tone moves the cells along the line from 0 through the mean, and noise every way.
        const double along = (mean.pseudo_x * (mean.x * mean.x - mean.y * mean.y) +
                              mean.pseudo_y * 2 * mean.x * mean.y) /
                             mean.power();
        // A code's tone gives at least half of the mean's square, or less if it is mostly on.
        const double doubt = 3 * mean.variance / sqrt(cells);
        return !d_plan.keyed || mean.power() > fmax(2 * (along + doubt), 8 * (along - doubt));
    }

    /// The offset, if a transmitter near the block has its own carrier in the `quiet` blocks too.
    GPUDSP_COLLECTIVE envelope_fit::centre envelope_centre(const cluster& quiet) const
    {
        if (!d_plan.has_constant_envelope() || quiet.count == 0)
            return {};
        envelope_fit fit(quiet.mean, quiet.spread, d_plan.cell);
        for (int i = Group::rank(); i < dc_plan::behind + d_plan.ahead; i += Group::size)
            if (const std::int64_t other = d_block - dc_plan::behind + i;
                other >= 0 && other < d_task.measured) {
                const dc_block& busy = d_task.blocks[other & d_task.mask];
                fit.add(busy, busy.envelope);
            }
        return fit.solve<Group>(d_plan.cells, d_plan.envelope);
    }

    /// Whether a packet near the block shows that the mean of the `quiet` blocks is no offset.
    GPUDSP_COLLECTIVE bool is_idle_carrier(const cell_moments& quiet) const
    {
        double signs = 0;
        for (int i = Group::rank(); i < dc_plan::behind + d_plan.ahead; i += Group::size) {
            const std::int64_t other = d_block - dc_plan::behind + i;
            if (shows_idle_carrier(other, quiet) &&
                (!d_plan.idle.in_pairs || shows_idle_carrier(other - 1, quiet)))
                signs += 1;
        }
        return Group::sum(signs) > 0;
    }

    /// A packet adds to an offset, but it takes the place of its own idle carrier.
    GPUDSP_COLLECTIVE bool shows_idle_carrier(std::int64_t block, const cell_moments& quiet) const
    {
        if (block < 0 || block >= d_task.measured)
            return false;
        const dc_block& busy = d_task.blocks[block & d_task.mask];
        if (busy.live == 0)
            return false;
        const idle_carrier& idle = d_plan.idle;
        const double steady = quiet.power(), noise = quiet.variance;
        const double added = busy.live_power - noise - steady;
        const double doubt = 3 * sqrt((2 * steady + noise) * noise / busy.live);
        const double lost = steady - busy.live_x * quiet.x - busy.live_y * quiet.y;
        const double modulation = busy.variance - noise;
        switch (idle.shown) {
        case idle_carrier::sign::vanishes:
            // The two ends of a filled gap may take a cell each.
            return lost > 3 * sqrt(steady * noise / busy.live) + 2 * steady / busy.live &&
                   added < doubt / 3 && busy.least_power < idle.residue * steady &&
                   sqrt(busy.most_power) < 1.1 * sqrt(steady) + 3 * sqrt(noise);
        case idle_carrier::sign::reverses:
            return added < doubt + steady / 10 && busy.power() < steady / 2 &&
                   modulation > steady / 3 && modulation < 2 * steady;
        default:
            return modulation > fmax(noise, idle.least_modulation * busy.power()) &&
                   modulation < idle.most_modulation * busy.power() &&
                   busy.power() > idle.residue * steady && has_only_shrunk(busy, quiet);
        }
    }

    /// Whether a block's mean has moved towards 0 from the quiet one, if at all.
    GPUDSP_COLLECTIVE static bool has_only_shrunk(const dc_block& busy, const cell_moments& quiet)
    {
        const double dx = busy.x - quiet.x, dy = busy.y - quiet.y;
        const double shrunk = sqrt(quiet.power()) - sqrt(busy.power());
        return sqrt(dx * dx + dy * dy) < 1.1 * shrunk + 3 * sqrt(busy.variance / busy.live);
    }

    const dc_task& d_task;
    const dc_plan d_plan;
    const std::int64_t d_block;
    cell_moments d_voters[share];
    double d_least_variance;
};

class dc_kernels
{
public:
    virtual ~dc_kernels() = default;

    /// Fills `blocks` for the blocks that are wanted.
    virtual void measure(const dc_task& task) = 0;

    /// Fills `offsets` for them.
    virtual void estimate(const dc_task& task) = 0;

    static std::unique_ptr<dc_kernels> make(cpu_device& cpu);
    static std::unique_ptr<dc_kernels> make(cuda_device& gpu);
};

} // namespace gr::gpudsp
