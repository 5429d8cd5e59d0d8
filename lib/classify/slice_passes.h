// SPDX-License-Identifier: GPL-3.0-or-later
// What is done to slices and to the bands cut from them, on either back end.
#pragma once

#include "classify/finder.h"
#include "classify/tasks.h"

namespace gr::gpudsp::classify {

struct copy_scaled {
    const kernel_complex* in;
    kernel_complex* out;
    float gain;

    GPUDSP_INLINE void operator()(int, int i) const { out[i] = scaled(in[i], gain); }
};

struct fade_ends {
    complex_view x;
    int faded;

    GPUDSP_INLINE void operator()(int, int i) const
    {
        const float weight = 0.5F - 0.5F * cosf(static_cast<float>(pi * (i + 0.5) / faded));
        x[i] = scaled(x[i], weight);
        x[x.size - 1 - i] = scaled(x[x.size - 1 - i], weight);
    }
};

/// Calls `use(place, offset, length)` for the runs of an array of `size` bins in which the `count`
/// bins from `first` on lie. Bins have either sign.
template <class Use>
GPUDSP_COLLECTIVE void for_each_run(int first, int count, int size, Use use)
{
    int place = (first % size + size) % size;
    for (int offset = 0; offset < count; offset += size - place, place = 0)
        use(place, offset, std::min(size - place, count - offset));
}

/// A column is the mean power of `joined` bins.
struct join_bins {
    complex_view bins;
    int first, joined; ///< `first` is not negative.
    float* levels;

    GPUDSP_INLINE void operator()(int, int cell) const
    {
        float sum = 0;
        for (int i = 0, k = (first + cell * joined) % bins.size; i < joined; ++i) {
            sum += norm_of(bins[k]);
            k = k + 1 < bins.size ? k + 1 : 0;
        }
        levels[cell] = sum / joined;
    }
};

template <class Work>
GPUDSP_SHARED_STEP complex_view samples_of(Work& work, const band_cut& cut)
{
    const complex_view x = work.template make<kernel_complex>(cut.size);
    const typename Work::scope temporary(work);
    // A forward transform inverts bins in reverse order.
    const complex_view moved = work.generated(cut.size, [](int) { return kernel_complex{0, 0}; });
    for (int part = 0; part < cut.parts.size; ++part) {
        const auto [begin, end] = cut.parts[part];
        for_each_run(begin, end - begin, cut.bins.size,
                     [&, first = begin](int from, int skipped, int count) {
                         for_each_run(first + skipped - cut.middle - 1, count, cut.size,
                                      [&](int to, int offset, int length) {
                                          const kernel_complex* in = &cut.bins[from + offset];
                                          kernel_complex* out = &moved[cut.size - 1 - to];
                                          work.each(length, [=, gain = cut.gain](int i) {
                                              out[-i] = scaled(in[i], gain);
                                          });
                                      });
                     });
    }
    work.transform(moved, x);
    return x.part(0, cut.length);
}

struct extract_band {
    band_cut cut;
    kernel_complex* out;

    template <class Work>
    GPUDSP_COLLECTIVE void operator()(Work& work, int) const
    {
        const complex_view x = samples_of(work, cut);
        work.each(x.size, [=, to = out](int i) { to[i] = x[i]; });
    }
};

/// For each run of time, four sums whose means are 0 if the two bands are independent: of their
/// envelopes' covariance and plain product, of their phases, and of one's envelope with their beat.
struct sum_coupling {
    static constexpr int runs = 24;

    band_cut one, other;
    terms<float, 5>* sums;

    template <class Work>
    GPUDSP_COLLECTIVE void operator()(Work& work, int) const
    {
        const complex_view a = samples_of(work, one), b = samples_of(work, other);
        work.scale_to_unit_power(a);
        work.scale_to_unit_power(b);
        const int length = a.size / runs;
        work.tabulate(
            runs, length,
            [=](int run, int i) {
                const kernel_complex x = a[run * length + i], y = b[run * length + i];
                const kernel_complex beat = conjugate_product(x, y);
                return terms<float, 5>{{(norm_of(x) - 1) * (norm_of(y) - 1),
                                        norm_of(x) * norm_of(y) - 1, square_of(beat).x,
                                        (norm_of(x) - 1) * beat.x, norm_of(x)}};
            },
            [to = sums](int run, terms<float, 5> total) { to[run] = total; });
    }
};

/// Cuts a band out, and writes its active part with a power of 1.
struct isolate_band {
    struct findings {
        int begin, end; ///< The active part.
        float power, fourth_moment;
        envelope shape;
        bool has_carrier;
    };

    band_cut cut;
    double width;           ///< The band, in cycles a sample of the cut.
    double noise;           ///< The power of that in the cut.
    bool whole;             ///< All of it counts as active.
    kernel_complex carrier; ///< Is put back if the signal has it, or if `surely_carried`.
    double carrier_frequency;
    bool surely_carried;
    findings* found;
    kernel_complex* out;

    template <class Work>
    GPUDSP_COLLECTIVE void operator()(Work& work, int) const
    {
        complex_view x = samples_of(work, cut);
        const bool has_carrier = (carrier.x != 0 || carrier.y != 0) && put_carrier_back(work, x);
        const run active = whole ? run{0, 0, x.size} : active_part(work, x);
        x = x.part(active.begin, active.end);
        const float power = work.mean_power(x), gain = 1 / sqrtf(power + 1e-30F);
        work.each(x.size, [=, to = out](int i) { to[i] = x[i] = scaled(x[i], gain); });
        const float fourth = work.fourth_moment(x);
        const findings all{
            active.begin, active.end, power, fourth, envelope_of(work, x, fourth, noise / power),
            has_carrier};
        work.each(1, [&](int) { *found = all; });
    }

private:
    struct run {
        float sum;
        int begin, end;
    };

    /// Side bands keep in line with their own carrier, or across it. Noise takes no side.
    template <class Work>
    GPUDSP_COLLECTIVE bool put_carrier_back(Work& work, complex_view x) const
    {
        const typename Work::scope temporary(work);
        const complex_view tone = work.generated(x.size, [&](int) { return carrier; });
        work.rotate(tone, carrier_frequency);
        const auto parts = work.sum(x.size, [=](int i) {
            const kernel_complex part = conjugate_product(x[i], tone[i]);
            return terms<float, 2>{{part.x * part.x, part.y * part.y}};
        });
        const float along = parts.of[0], across = parts.of[1];
        const float least = std::max(0.05F, 10 / sqrtf(static_cast<float>(x.size)));
        if (!surely_carried && fabsf(along - across) <= (along + across) * least)
            return false;
        work.each(x.size, [=](int i) { x[i] = plus(x[i], tone[i]); });
        return true;
    }

    /// The run of samples that is likeliest to be signal rather than noise, by Kadane's method.
    /// Pieces are searched side by side, and then joined.
    template <class Work>
    GPUDSP_COLLECTIVE run active_part(Work& work, complex_view x) const
    {
        struct piece {
            float sum;
            run head, best, tail; ///< The best from its start, anywhere, and up to its end.
        };
        constexpr int length = 128;
        const double power = work.mean_power(x), snr = std::max(power / noise - 1, 0.05);
        const auto level =
            static_cast<float>(std::max(noise * log1p(snr) * (1 + snr) / snr, 0.1 * power));
        const view<piece> pieces = work.generated(ceil_div(x.size, +length), [=](int index) {
            const int first = index * length;
            piece own{0, {0, first, first}, {0, 0, 0}, {0, first, 0}};
            for (int i = first; i < std::min(first + length, x.size); ++i) {
                const float score = norm_of(x[i]) - level;
                own.sum += score;
                own.tail.sum += score;
                if (own.sum > own.head.sum)
                    own.head = {own.sum, first, i + 1};
                if (own.tail.sum <= 0)
                    own.tail = {0, i + 1, 0};
                else if (own.tail.sum > own.best.sum)
                    own.best = {own.tail.sum, own.tail.begin, i + 1};
            }
            return own;
        });
        run best{0, 0, 0}, tail{0, 0, 0};
        for (int i = 0; i < pieces.size; ++i) {
            const piece next = pieces[i];
            if (tail.sum + next.head.sum > best.sum)
                best = {tail.sum + next.head.sum, tail.begin, next.head.end};
            if (next.best.sum > best.sum)
                best = next.best;
            tail.sum += next.sum;
            if (tail.sum <= next.tail.sum)
                tail = next.tail;
        }
        return best.end - best.begin >= 32 ? best : run{0, 0, x.size};
    }

    /// `x` has a power of 1, of which `share` is noise.
    template <class Work>
    GPUDSP_COLLECTIVE envelope envelope_of(Work& work, complex_view x, double fourth,
                                           double share) const
    {
        const double looks = x.size * width;
        const double sixth =
            work.mean_of(x, [](kernel_complex z) { return norm_of(z) * norm_of(z) * norm_of(z); });
        // The moments of the signal's own power. Silence scales them all alike, so `spread` is 1
        // for a keyed carrier and 1.5 for keyed noise, whatever their duty cycles.
        const double m1 = 1 - share, m2 = fourth - share * (4 * m1 + 2 * share);
        const double m3 = sixth - share * (9 * m2 + share * (18 * m1 + 6 * share));
        const double spread = m1 * m3 / (m2 * m2);
        if (looks < 30 || m1 < 0.3)
            return envelope::noisy;
        if (spread < 1.27)
            return m2 > 1.35 * spread * m1 * m1 ? envelope::keyed : envelope::level;
        const real_view lines =
            work.mapped(work.transformed(x, static_cast<int>(transform_size(2 * x.size))),
                        [](kernel_complex z) { return norm_of(z); });
        if (lines[work.argmax(lines)] > std::max(0.25, 20 / looks) * x.size * x.size)
            return envelope::level;
        return looks > 150 && fourth > 2.2 + 3 / sqrt(looks) ? envelope::ragged : envelope::noisy;
    }
};

} // namespace gr::gpudsp::classify
