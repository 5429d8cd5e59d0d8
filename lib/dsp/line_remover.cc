// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/line_remover.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace gr::gpudsp {

namespace {

constexpr std::size_t neighbourhood = 128;

/// Noise passes this many times its mean in one bin of 160,000.
constexpr double least_line = 12;

/// The mean of noise's powers, from their geometric mean, which a few lines hardly move. The bits
/// of a double are close enough to its logarithm.
double noise_level(const std::array<double, neighbourhood>& powers)
{
    constexpr double mean_over_geometric = 1.78;
    std::uint64_t mean_bits = 0;
    for (const double power : powers) {
        std::uint64_t bits;
        std::memcpy(&bits, &power, sizeof bits);
        mean_bits += bits / neighbourhood;
    }
    double geometric;
    std::memcpy(&geometric, &mean_bits, sizeof geometric);
    return mean_over_geometric * geometric;
}

void limit_lines(cfloat* bins)
{
    std::array<double, neighbourhood> powers;
    std::transform(bins, bins + neighbourhood, powers.begin(), [](cfloat z) {
        return double{z.real()} * z.real() + double{z.imag()} * z.imag();
    });
    const double level = noise_level(powers);
    for (std::size_t i = 0; i < neighbourhood; ++i)
        if (powers[i] > least_line * level)
            bins[i] *= static_cast<float>(std::sqrt(level / powers[i]));
}

/// In floats, since a loop over complex values does not vectorise.
void apply_window(const cfloat* in, const std::vector<float>& window, cfloat* out)
{
    const auto* from = reinterpret_cast<const float*>(in);
    auto* to = reinterpret_cast<float*>(out);
    for (std::size_t i = 0; i < window.size(); ++i) {
        const float real = from[2 * i] * window[i], imaginary = from[2 * i + 1] * window[i];
        to[2 * i] = real;
        to[2 * i + 1] = imaginary;
    }
}

} // namespace

line_remover::line_remover(std::size_t frame)
    : d_frame(frame), d_forward(fft_kind::forward, frame),
      d_inverse(fft_kind::inverse, frame, 1, fft_planning::at_once), d_window(frame)
{
    // Applied before and after, so its squares must add up to 1 over the transforms' gain.
    const auto size = static_cast<double>(frame);
    for (std::size_t i = 0; i < frame; ++i)
        d_window[i] = static_cast<float>(std::sin(pi * (i + 0.5) / size) / std::sqrt(size));
    reset();
}

void line_remover::reset()
{
    d_input.assign(d_frame / 2, 0);
    d_overlap.clear();
}

void line_remover::push(const cfloat* in, std::size_t count, std::vector<cfloat>& out)
{
    for (const cfloat* end = in + count; in != end;) {
        const auto taken = std::min<std::size_t>(end - in, d_frame - d_input.size());
        d_input.insert(d_input.end(), in, in + taken);
        in += taken;
        if (d_input.size() == d_frame)
            finish_frame(out);
    }
}

void line_remover::flush(std::vector<cfloat>& out)
{
    const std::size_t total = out.size() + d_input.size() - (d_overlap.empty() ? d_frame / 2 : 0);
    while (out.size() < total) {
        d_input.resize(d_frame);
        finish_frame(out);
    }
    out.resize(total);
    reset();
}

std::vector<cfloat> line_remover::operator()(const std::vector<cfloat>& in)
{
    std::vector<cfloat> out;
    push(in.data(), in.size(), out);
    flush(out);
    return out;
}

void line_remover::finish_frame(std::vector<cfloat>& out)
{
    cfloat* points = d_forward.in();
    const auto half = static_cast<std::ptrdiff_t>(d_frame / 2);
    apply_window(d_input.data(), d_window, points);
    cfloat* bins = d_forward.run();
    for (std::size_t first = 0; first < d_frame; first += neighbourhood)
        limit_lines(bins + first);
    d_inverse.run(bins, points);
    apply_window(points, d_window, points);

    std::transform(d_overlap.begin(), d_overlap.end(), points, d_overlap.begin(), std::plus());
    out.insert(out.end(), d_overlap.begin(), d_overlap.end());
    d_overlap.assign(points + half, points + d_frame);
    d_input.erase(d_input.begin(), d_input.begin() + half);
}

} // namespace gr::gpudsp
