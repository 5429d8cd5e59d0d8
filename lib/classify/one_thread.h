// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/features/workspace.h"
#include "classify/series.h"

#include <stdexcept>

namespace gr::gpudsp::classify {

/// The CPU's group. Its loops take their functions by value, so that those cannot alias the arrays,
/// and vectorise.
struct one_thread {
    static void require(bool holds)
    {
        if (!holds)
            throw std::logic_error("gpudsp: the classifier's arrays do not fit their room");
    }

    template <class Work>
    static void each(int count, Work work)
    {
        for (int i = 0; i < count; ++i)
            work(i);
    }

    template <class Work>
    static void runs(int count, Work work)
    {
        work(0, count);
    }

    template <class Term>
    static auto sum(int count, Term term)
    {
        constexpr int lanes = 8;
        decltype(term(0)) total{};
        constexpr int width = std::extent_v<decltype(total.of)>;
        int first = 0;
        if (count >= 2 * lanes) {
            float parts[width][lanes] = {};
            for (; first + lanes <= count; first += lanes)
#ifndef __CUDACC__
#pragma GCC unroll 1
#endif
                for (int lane = 0; lane < lanes; ++lane) {
                    const auto one = term(first + lane);
                    for (int k = 0; k < width; ++k)
                        parts[k][lane] += one.of[k];
                }
            for (int k = 0; k < width; ++k)
                for (const float part : parts[k])
                    total.of[k] += part;
        }
        for (; first < count; ++first) {
            const auto one = term(first);
            for (int k = 0; k < width; ++k)
                total.of[k] += one.of[k];
        }
        return total;
    }

    template <class Term, class Keep>
    static void tabulate(int rows, int count, Term term, Keep keep)
    {
        for (int row = 0; row < rows; ++row)
            keep(row, sum(count, [=](int i) { return term(row, i); }));
    }

    template <class Allowed>
    static int highest(real_view values, float floor, Allowed allowed)
    {
        constexpr int run = 64;
        int best = -1;
        for (int first = 0; first < values.size; first += run) {
            const int end = std::min(first + run, values.size);
            int higher = 0;
            for (int i = first; i < end; ++i)
                higher += values[i] > floor ? 1 : 0;
            for (int i = first; higher > 0 && i < end; ++i)
                if (values[i] > floor && allowed(i))
                    floor = values[best = i];
        }
        return best;
    }

    template <class Bin>
    static void histogram(int count, Bin bin_of, real_view counts)
    {
        int whole[most_histogram_bins] = {};
        for (int i = 0; i < count; ++i)
            ++whole[bin_of(i)];
        std::copy_n(whole, counts.size, counts.data);
    }

    static void rotate(complex_view x, double frequency)
    {
        gpudsp::rotate(reinterpret_cast<cfloat*>(x.data), x.size, frequency);
    }

    static void transform(complex_view in, complex_view out)
    {
        forward_plan(in.size).run(reinterpret_cast<cfloat*>(in.data),
                                  reinterpret_cast<cfloat*>(out.data));
    }
};

} // namespace gr::gpudsp::classify
