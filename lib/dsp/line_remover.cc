// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/line_remover.h"

#include "dsp/line_logic.h"

#include <algorithm>
#include <array>

namespace gr::gpudsp {

namespace {

void limit_lines(cfloat* bins)
{
    std::array<double, line_neighbourhood> powers;
    std::transform(bins, bins + line_neighbourhood, powers.begin(), [](cfloat z) {
        return double{z.real()} * z.real() + double{z.imag()} * z.imag();
    });
    const double level = noise_level(powers.data());
    for (std::size_t i = 0; i < line_neighbourhood; ++i)
        bins[i] *= line_gain(powers[i], level);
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

class cpu_lines final : public line_kernels
{
public:
    void run(const stream_view& input, const interval& wanted, cfloat* out) override
    {
        if (wanted.begin == 0)
            d_remover.reset();
        const interval fresh{wanted.begin == 0 ? 0 : wanted.begin + half,
                             round_up<std::int64_t>(wanted.end, half) + half};
        d_plain.resize(fresh.size());
        input.read(fresh, d_plain.data());
        d_clean.clear();
        d_remover.push(d_plain.data(), d_plain.size(), d_clean);
        std::copy_n(d_clean.begin(), wanted.size(), out);
    }

private:
    line_remover d_remover{frame};
    std::vector<cfloat> d_plain, d_clean;
};

} // namespace

std::unique_ptr<line_kernels> line_kernels::make(cpu_device&)
{
    return std::make_unique<cpu_lines>();
}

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
    for (std::size_t first = 0; first < d_frame; first += line_neighbourhood)
        limit_lines(bins + first);
    d_inverse.run(bins, points);
    apply_window(points, d_window, points);

    std::transform(d_overlap.begin(), d_overlap.end(), points, d_overlap.begin(), std::plus());
    out.insert(out.end(), d_overlap.begin(), d_overlap.end());
    d_overlap.assign(points + half, points + d_frame);
    d_input.erase(d_input.begin(), d_input.begin() + half);
}

} // namespace gr::gpudsp
