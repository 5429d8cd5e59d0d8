// SPDX-License-Identifier: GPL-3.0-or-later
// The features are written once, for a *group* that measures one signal: a CPU thread or a GPU
// block. All its threads take the same path, and share arrays through these calls of the group:
//
//   each(count, work)                  work(i) for each i below count
//   runs(count, work)                  work(begin, end) for runs that cover them
//   sum(count, term)                   The sum of term(i), which are `terms` of float
//   tabulate(rows, count, term, keep)  keep(row, the sum of term(row, i)) for each row
//   highest(values, floor, allowed)    The first of the highest above floor that is allowed, or -1
//   histogram(count, bin_of, counts)
//   rotate(x, frequency)               Multiplies by exp(2 pi j frequency n)
//   transform(in, out)                 An unnormalised forward FFT, which may overwrite `in`
#pragma once

#include "dsp/phasor.h"
#include "dsp/thread_group.h"
#include "dsp/transform_size.h"

#include <algorithm>

/// A function with many callers, which would otherwise swell the kernel.
#define GPUDSP_SHARED_STEP GPUDSP_COLLECTIVE __attribute__((noinline))

namespace gr::gpudsp::classify {

template <class T>
struct view {
    T* data;
    int size;

    GPUDSP_INLINE T& operator[](int i) const { return data[i]; }
    GPUDSP_INLINE view part(int begin, int end) const { return {data + begin, end - begin}; }
};

using complex_view = view<kernel_complex>;
using real_view = view<float>;

constexpr int most_histogram_bins = 128;

GPUDSP_INLINE float norm_of(kernel_complex z) { return z.x * z.x + z.y * z.y; }
GPUDSP_INLINE float length_of(kernel_complex z) { return sqrtf(norm_of(z)); }
GPUDSP_INLINE kernel_complex minus(kernel_complex a, kernel_complex b)
{
    return {a.x - b.x, a.y - b.y};
}
GPUDSP_INLINE kernel_complex square_of(kernel_complex z) { return product(z, z); }
GPUDSP_INLINE int nearest(double value) { return static_cast<int>(lround(value)); }

/// To 0.002 radians.
GPUDSP_INLINE float angle_of(kernel_complex z)
{
    const float across = fabsf(z.x);
    const float slope = (fabsf(z.y) - across) / (fabsf(z.y) + across + 1e-30F);
    const float square = slope * slope;
    const float from_axis =
        0.785398F + slope * (0.995354F + square * (-0.288679F + square * 0.079331F));
    return copysignf(1.570796F - copysignf(1.570796F - from_axis, z.x), z.y);
}

/// Arrays on a stack in the group's memory, and what the features do with them. A function that
/// returns an array has made it.
template <class Group>
class workspace : public Group
{
public:
    /// Frees the arrays that are made while it lives.
    class scope
    {
    public:
        GPUDSP_COLLECTIVE explicit scope(workspace& of) : d_of(of), d_top(of.d_top) {}
        GPUDSP_COLLECTIVE ~scope() { d_of.d_top = d_top; }
        scope(const scope&) = delete;
        scope& operator=(const scope&) = delete;

    private:
        workspace& d_of;
        char* d_top;
    };

    GPUDSP_COLLECTIVE explicit workspace(view<char> memory)
        : d_top(memory.data), d_end(memory.data + memory.size)
    {
    }

    template <class T>
    GPUDSP_COLLECTIVE view<T> make(int size)
    {
        const view<T> made{reinterpret_cast<T*>(d_top), size};
        d_top += round_up<std::size_t>(size * sizeof(T), 128);
        Group::require(d_top <= d_end);
        return made;
    }

    template <class Value>
    GPUDSP_COLLECTIVE auto generated(int size, Value value)
    {
        const auto out = make<decltype(value(0))>(size);
        Group::each(size, [=](int i) { out[i] = value(i); });
        return out;
    }

    template <class T, class Function>
    GPUDSP_COLLECTIVE auto mapped(view<T> in, Function function)
    {
        return generated(in.size, [=](int i) { return function(in[i]); });
    }

    /// 0 for no values.
    template <class Value>
    GPUDSP_COLLECTIVE static auto mean(int count, Value value)
    {
        const float weight = 1.0F / std::max(count, 1);
        if constexpr (std::is_same_v<decltype(value(0)), kernel_complex>) {
            const auto total = Group::sum(count, [=](int i) {
                const kernel_complex z = value(i);
                return terms<float, 2>{{z.x, z.y}};
            });
            return kernel_complex{total.of[0] * weight, total.of[1] * weight};
        } else {
            return weight *
                   Group::sum(count, [=](int i) { return terms<float, 1>{{value(i)}}; }).of[0];
        }
    }

    template <class T, class Function>
    GPUDSP_COLLECTIVE static auto mean_of(view<T> in, Function function)
    {
        return mean(in.size, [=](int i) { return function(in[i]); });
    }

    template <class T>
    GPUDSP_SHARED_STEP static T mean_of(view<T> in)
    {
        return mean(in.size, [=](int i) { return in[i]; });
    }

    GPUDSP_SHARED_STEP static float mean_power(complex_view x)
    {
        return mean(x.size, [=](int i) { return norm_of(x[i]); });
    }

    GPUDSP_SHARED_STEP static float fourth_moment(complex_view x)
    {
        return mean(x.size, [=](int i) { return norm_of(x[i]) * norm_of(x[i]); });
    }

    /// The mean of x[n + lag] conj(x[n]), counting 0 where that runs out.
    GPUDSP_SHARED_STEP static kernel_complex autocorrelation(complex_view x, int lag)
    {
        const int count = std::max(x.size - lag, 0);
        return scaled(mean(count, [=](int i) { return conjugate_product(x[i + lag], x[i]); }),
                      static_cast<float>(count) / std::max(x.size, 1));
    }

    GPUDSP_COLLECTIVE static int argmax(real_view x)
    {
        return std::max(Group::highest(x, -1e30F, [](int) { return true; }), 0);
    }

    GPUDSP_SHARED_STEP static void scale_to_unit_power(complex_view x)
    {
        const float gain = 1 / sqrtf(mean_power(x) + 1e-30F);
        Group::each(x.size, [=](int i) { x[i] = scaled(x[i], gain); });
    }

    /// `x` less a constant, with zeros up to `size`.
    GPUDSP_SHARED_STEP complex_view padded(complex_view x, int size, kernel_complex less = {0, 0})
    {
        const complex_view out = make<kernel_complex>(size), rest = out.part(x.size, size);
        Group::each(x.size, [=](int i) { out[i] = minus(x[i], less); });
        Group::each(rest.size, [=](int i) { rest[i] = {0, 0}; });
        return out;
    }

    GPUDSP_COLLECTIVE complex_view shifted(complex_view x, double frequency)
    {
        const complex_view out = padded(x, x.size);
        Group::rotate(out, frequency);
        return out;
    }

    GPUDSP_SHARED_STEP complex_view transformed(complex_view x, int size,
                                                kernel_complex less = {0, 0})
    {
        const complex_view bins = make<kernel_complex>(size);
        const scope temporary(*this);
        Group::transform(padded(x, size, less), bins);
        return bins;
    }

    /// The inverse transform of `size` bins, each of which is bin(k).
    template <class Bin>
    GPUDSP_COLLECTIVE complex_view synthesised(int size, Bin bin)
    {
        const complex_view x = make<kernel_complex>(size);
        const scope temporary(*this);
        Group::transform(generated(size, [=](int k) { return bin(k == 0 ? 0 : size - k); }), x);
        return x;
    }

    /// x[n + lag] conj(x[n]), and zeros where that runs out.
    GPUDSP_SHARED_STEP complex_view lag_product(complex_view x, int lag)
    {
        const complex_view out = make<kernel_complex>(x.size);
        const complex_view rest = out.part(std::max(x.size - lag, 0), x.size);
        Group::each(x.size - rest.size,
                    [=](int i) { out[i] = conjugate_product(x[i + lag], x[i]); });
        Group::each(rest.size, [=](int i) { rest[i] = {0, 0}; });
        return out;
    }

    /// A centred moving mean.
    GPUDSP_SHARED_STEP complex_view smoothed(complex_view x, int length)
    {
        const complex_view out = make<kernel_complex>(x.size);
        Group::runs(x.size, [=](int begin, int end) {
            const int ahead = length / 2;
            const double weight = 1.0 / length;
            double real = 0, imaginary = 0;
            for (int i = std::max(begin + ahead - length, 0); i < std::min(begin + ahead, x.size);
                 ++i) {
                real += x[i].x;
                imaginary += x[i].y;
            }
            for (int i = begin, newest = begin + ahead; i < end; ++i, ++newest) {
                const kernel_complex none{0, 0};
                const kernel_complex comes = newest < x.size ? x[newest] : none;
                const kernel_complex goes = newest >= length ? x[newest - length] : none;
                real += double{comes.x} - goes.x;
                imaginary += double{comes.y} - goes.y;
                out[i] = {static_cast<float>(real * weight),
                          static_cast<float>(imaginary * weight)};
            }
        });
        return out;
    }

    /// The means of each `length` values in turn. A shorter rest is left out.
    GPUDSP_SHARED_STEP complex_view block_means(complex_view x, int length)
    {
        const complex_view out = make<kernel_complex>(x.size / length);
        Group::tabulate(
            out.size, length,
            [=](int row, int i) {
                return terms<float, 2>{{x[row * length + i].x, x[row * length + i].y}};
            },
            [=](int row, terms<float, 2> total) {
                out[row] = {total.of[0] / length, total.of[1] / length};
            });
        return out;
    }

    /// Cubic interpolation at `first`, `first + period` and so on, of up to `most` values.
    GPUDSP_SHARED_STEP complex_view sampled(complex_view x, double first, double period,
                                            int most = 1 << 30)
    {
        first += std::max(ceil((1 - first) / period), 0.0) * period;
        const int count =
            std::clamp(static_cast<int>(ceil((x.size - 3 - first) / period)), 0, most);
        return generated(count, [=](int k) {
            const double time = first + k * period;
            const int i = std::max(static_cast<int>(time), 1);
            const auto t = static_cast<float>(time - i);
            return plus(plus(scaled(x[i - 1], -t * (t - 1) * (t - 2) / 6),
                             scaled(x[i], (t + 1) * (t - 1) * (t - 2) / 2)),
                        plus(scaled(x[i + 1], -(t + 1) * t * (t - 2) / 2),
                             scaled(x[i + 2], (t + 1) * t * (t - 1) / 6)));
        });
    }

    /// The share of `x` in each of `bins` equal steps from `low`. The outer two take the rest.
    GPUDSP_SHARED_STEP real_view shares(real_view x, float low, float step, int bins)
    {
        const real_view counts = make<float>(bins);
        Group::histogram(
            x.size,
            [=](int i) {
                return static_cast<int>(std::min(bins - 1.0F, std::max(0.0F, (x[i] - low) / step)));
            },
            counts);
        Group::each(bins, [=](int i) { counts[i] /= std::max(x.size, 1); });
        return counts;
    }

private:
    char *d_top, *d_end;
};

/// Takes features in turn. Each thread of a group stores the same values.
struct feature_list {
    float* next;

    GPUDSP_INLINE void add(double value) { *next++ = static_cast<float>(value); }
};

/// Adds the roots of the shares of `x` in `bins` equal steps from 0.
template <class Work>
GPUDSP_COLLECTIVE void add_histogram(Work& work, feature_list& features, real_view x, float step,
                                     int bins)
{
    const real_view shares = work.shares(x, 0, step, bins);
    for (int i = 0; i < bins; ++i)
        features.add(sqrtf(shares[i]));
}

} // namespace gr::gpudsp::classify
