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

std::vector<double> tukey(std::size_t size, double alpha)
{
    return even_window(size, [&](double position) {
        return 2 * position < alpha ? 0.5 - 0.5 * std::cos(2 * pi * position / alpha) : 1.0;
    });
}

std::vector<double> gaussian(std::size_t size, double sigma)
{
    return even_window(size, [&](double position) {
        const double distance = (0.5 - position) * static_cast<double>(size) / sigma;
        return std::exp(-0.5 * distance * distance);
    });
}

double triangle(double x) { return 1 - x; }
double half_cosine(double x) { return std::cos(pi * x / 2); }
double lanczos(double x) { return x == 0 ? 1 : std::sin(pi * x) / (pi * x); }
double bohman(double x) { return (1 - x) * std::cos(pi * x) + std::sin(pi * x) / pi; }
double barthann(double x) { return 0.62 - 0.24 * x + 0.38 * std::cos(pi * x); }
double parzen(double x) { return x <= 0.5 ? 1 - 6 * x * x * (1 - x) : 2 * std::pow(1 - x, 3); }

struct cosine_window {
    const char* name;
    std::array<double, 5> coefficients;
};

constexpr cosine_window cosine_windows[] = {
    {"rectangular", {1.0}},
    {"hann", {0.5, 0.5}},
    {"boxcar", {1.0}},
    {"hamming", {0.54, 0.46}},
    {"blackman", {0.42, 0.5, 0.08}},
    {"blackman_harris", {0.35875, 0.48829, 0.14128, 0.01168}},
    {"blackmanharris", {0.35875, 0.48829, 0.14128, 0.01168}},
    {"nuttall", {0.3635819, 0.4891775, 0.1365995, 0.0106411}},
    {"flattop", {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368}},
};

/// A shape given by the distance from the middle, which a margin of further samples would bring
/// to 1. The margin may depend on whether the size is even.
struct shaped_window {
    const char* name;
    double (*shape)(double distance);
    std::size_t even_margin, odd_margin;

    std::vector<double> taps(std::size_t size) const
    {
        const std::size_t margin = size % 2 == 0 ? even_margin : odd_margin;
        const double scale = static_cast<double>(size) / static_cast<double>(size + margin);
        return even_window(size,
                           [&](double position) { return shape((1 - 2 * position) * scale); });
    }
};

constexpr shaped_window shaped_windows[] = {
    {"bartlett", triangle, 0, 0}, {"triang", triangle, 2, 1}, {"barthann", barthann, 0, 0},
    {"bohman", bohman, 0, 0},     {"parzen", parzen, 1, 1},   {"cosine", half_cosine, 1, 1},
    {"lanczos", lanczos, 0, 0},
};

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
    const std::size_t colon = d_name.find(':');
    const std::string name = d_name.substr(0, colon);
    const auto parameter = [&](const char* called, double lowest, double highest, double usual) {
        if (colon == std::string::npos && usual > 0)
            return usual;
        std::istringstream in(d_name.substr(colon + 1));
        in.imbue(std::locale::classic());
        double value = -1;
        check.that(in >> value && in.eof() && value >= lowest && value <= highest, "window", d_name,
                   text(name, ":", called, " with ", called, " from ", lowest, " to ", highest));
        return value;
    };
    if (name == "kaiser")
        return kaiser(size, parameter("BETA", 0, 50, default_kaiser_beta));
    if (name == "tukey")
        return tukey(size, parameter("ALPHA", 0, 1, 0.5));
    if (name == "gaussian")
        return gaussian(size, parameter("SIGMA", 0.5, 1e9, 0));
    std::string names;
    for (const cosine_window& known : cosine_windows) {
        if (d_name == known.name)
            return cosine_sum(size, known.coefficients);
        names += text(known.name, ", ");
    }
    for (const shaped_window& known : shaped_windows) {
        if (d_name == known.name)
            return known.taps(size);
        names += text(known.name, ", ");
    }
    check.that(false, "window", text('"', d_name, '"'),
               text("one of ", names, "kaiser[:BETA], tukey[:ALPHA], gaussian:SIGMA, or taps"));
    return {};
}

} // namespace gr::gpudsp
