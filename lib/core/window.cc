// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/window.h>

#include "core/arguments.h"
#include "core/numbers.h"

#include <algorithm>
#include <array>
#include <locale>

namespace gr::gpudsp {

namespace {

constexpr double default_kaiser_beta = 8.6;

/// A periodic window is even about its middle, so half of it is computed.
template <class Shape>
std::vector<double> even_window(std::size_t size, Shape shape)
{
    std::vector<double> taps(size);
    for (std::size_t i = 0; i <= size / 2; ++i)
        taps[i] = taps[(size - i) % size] =
            shape(static_cast<double>(i) / static_cast<double>(size));
    return taps;
}

std::vector<double> cosine_sum(std::size_t size, const std::array<double, 5>& a)
{
    return even_window(size, [&](double position) {
        const double c1 = std::cos(2 * pi * position);
        const double c2 = 2 * c1 * c1 - 1;
        const double c3 = 2 * c1 * c2 - c1;
        const double c4 = 2 * c2 * c2 - 1;
        return a[0] - a[1] * c1 + a[2] * c2 - a[3] * c3 + a[4] * c4;
    });
}

/// I0 as a power series in x^2 / 4, with terms enough for arguments up to `largest`.
/// std::cyl_bessel_i would take seconds over the longest windows.
class bessel_i0
{
public:
    explicit bessel_i0(double largest)
    {
        double term = 1;
        for (double k = 1; term > 1e-17; ++k) {
            d_coefficients.insert(d_coefficients.begin(), d_coefficients.front() / (k * k));
            term *= largest * largest / (4 * k * k);
        }
    }

    double of_square(double square) const
    {
        double sum = 0;
        for (const double coefficient : d_coefficients)
            sum = sum * (square / 4) + coefficient;
        return sum;
    }

private:
    std::vector<double> d_coefficients{1.0};
};

std::vector<double> kaiser(std::size_t size, double beta)
{
    const bessel_i0 i0(beta);
    const double peak = i0.of_square(beta * beta);
    return even_window(size, [&](double position) {
        return i0.of_square(beta * beta * 4 * position * (1 - position)) / peak;
    });
}

} // namespace

std::vector<double> window_spec::taps(std::size_t size, const std::string& owner) const
{
    const argument_check check(owner);
    if (d_own_taps) {
        check.that(d_taps.size() == size, "window", text(d_taps.size(), " taps long"),
                   text(size, " taps long"));
        for (const double tap : d_taps)
            check.that(std::isfinite(tap), "a tap of window", tap, "finite");
        check.that(std::any_of(d_taps.begin(), d_taps.end(), [](double tap) { return tap != 0; }),
                   "window", "all zeros", "non-zero somewhere");
        return d_taps;
    }
    const std::string prefix = "kaiser:";
    if (d_name.rfind(prefix, 0) == 0) {
        std::istringstream in(d_name.substr(prefix.size()));
        in.imbue(std::locale::classic());
        double beta = -1;
        check.that(in >> beta && in.eof() && beta >= 0 && beta <= 50, "window", d_name,
                   "kaiser:BETA with BETA from 0 to 50");
        return kaiser(size, beta);
    }
    constexpr std::array<std::array<double, 5>, 5> terms = {{
        {1.0},
        {0.5, 0.5},
        {0.54, 0.46},
        {0.35875, 0.48829, 0.14128, 0.01168},
        {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368},
    }};
    const std::size_t index =
        check.choice("window", d_name,
                     {"rectangular", "hann", "hamming", "blackman_harris", "flattop", "kaiser"});
    return index < terms.size() ? cosine_sum(size, terms[index])
                                : kaiser(size, default_kaiser_beta);
}

} // namespace gr::gpudsp
