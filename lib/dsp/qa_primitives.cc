// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/gamma_tail.h"
#include "dsp/interpolation.h"
#include "dsp/interval.h"

#include <gtest/gtest.h>

#include <array>

namespace gr::gpudsp {

namespace {

TEST(parabola, three_heights_give_its_vertex_and_its_top)
{
    const auto at = [](double x) { return 5 - 2 * (x - 0.3) * (x - 0.3); };
    const parabola fitted{at(-1), at(0), at(1)};
    EXPECT_NEAR(fitted.vertex(), 0.3, 1e-12);
    EXPECT_NEAR(fitted.height_at(fitted.vertex()), 5, 1e-12);
    EXPECT_NEAR(parabola_vertex(at(-4) - at(0), at(4) - at(0), 4.0), 0.3, 1e-12);
    EXPECT_NEAR(interpolated_peak({at(-2), at(-1), at(0), at(1)}), 2.3, 1e-12);
    EXPECT_EQ((parabola{at(-4), at(-3), at(-2)}.bounded_vertex()), 1);
    EXPECT_EQ((parabola{3, 1, 2}.bounded_vertex()), 0);
}

TEST(gamma_tail, equals_scipy_for_whole_and_half_shapes)
{
    // Shape, x, and scipy.special.gammaincc of the two.
    for (const auto& [shape, x, tail] :
         std::vector<std::array<double, 3>>{{0.5, 9, 2.20904969986e-05},
                                            {1, 30, 9.35762296884e-14},
                                            {2.5, 2.5, 0.415880186996},
                                            {20, 75, 1.23979215416e-14},
                                            {4096, 4500, 4.64057494872e-10}}) {
        EXPECT_NEAR(gamma_tail(shape, x) / tail, 1, 1e-9) << shape;
        EXPECT_NEAR(gamma_quantile(shape, tail) / x, 1, 1e-7) << shape;
    }
    EXPECT_EQ(gamma_quantile(8, 0.9), 8);
    EXPECT_TRUE(std::isnan(gamma_tail(3, NAN)));
}

TEST(intervals, unsigned_ones_that_are_apart_overlap_by_less_than_0)
{
    EXPECT_EQ((basic_interval<std::size_t>{2, 5}.overlap({9, 12})), -4);
}

TEST(intervals, the_best_one_bridges_a_shallow_dip_only)
{
    const std::vector<double> scores{2, -5, 3, -1, 4, -9, 5};
    const auto best = best_interval(7, [&](int i) { return scores[i]; });
    EXPECT_EQ(best.begin, 2);
    EXPECT_EQ(best.end, 5);
}

} // namespace

} // namespace gr::gpudsp
