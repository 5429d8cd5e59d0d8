// SPDX-License-Identifier: GPL-3.0-or-later
#include "cellular/cell_finder.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

baseband_search::baseband_search(device& on, const cell_settings& settings, double cutoff,
                                 std::size_t capacity, const template_plan& plan,
                                 const search_appetite& appetite,
                                 const template_search::source& templates)
    : d_device(on), d_ratio(settings.sample_rate / plan.scan.sample_rate),
      d_resampler(on, low_pass(std::min(cutoff / settings.sample_rate, 0.5)), d_ratio,
                  settings.offset / settings.sample_rate),
      d_remover(4096), d_search(on, plan, appetite, templates, settings.owner),
      d_values(on.allocate<cfloat>(capacity)),
      d_peaks(on.allocate<segment_peak>(d_search.dwell_peaks())),
      d_host_peaks(on.allocate_host<segment_peak>(d_search.dwell_peaks()))
{
}

std::size_t baseband_search::load(const stream_view& dwell)
{
    d_resampler.run(dwell, {0, static_cast<std::int64_t>(d_values.size())}, d_values.data(),
                    dwell.held.begin);
    return std::min<std::size_t>(std::llround(static_cast<double>(dwell.held.size()) / d_ratio),
                                 d_values.size());
}

std::vector<cfloat> baseband_search::fetch(const stream_view& dwell)
{
    std::vector<cfloat> values(load(dwell));
    d_device.copy(values.data(), d_values.data(), values.size() * sizeof(cfloat), lane::compute);
    d_device.synchronize();
    values = d_remover(values);
    const double energy =
        std::accumulate(values.begin(), values.end(), 0.0,
                        [](double sum, cfloat value) { return sum + std::norm(cdouble(value)); });
    if (!(energy > 0 && std::isfinite(energy)))
        return {};
    const double scale = std::sqrt(static_cast<double>(values.size()) / energy);
    for (cfloat& value : values)
        value = cfloat(cdouble(value) * scale);
    return values;
}

void baseband_search::load(const cfloat* values, std::size_t count)
{
    d_device.zero(d_values.data(), d_values.bytes(), lane::compute);
    d_device.copy(d_values.data(), values, count * sizeof(cfloat), lane::compute);
    d_device.synchronize();
}

const segment_peak* baseband_search::peaks(std::size_t count, search_request request)
{
    request.input = {d_values.data(), sample_format::cf32, {0, static_cast<std::int64_t>(count)}};
    d_search.find_peaks(request, d_peaks.data());
    d_device.copy(d_host_peaks.data(), d_peaks.data(), d_peaks.bytes(), lane::compute);
    d_device.synchronize();
    return d_host_peaks.data();
}

host_transform::host_transform(fft_kind kind, std::size_t size)
    : d_fft(kind, size, 1, fft_planning::at_once)
{
    cpu_device host(1);
    d_in = host.allocate<cfloat>(size);
    d_out = host.allocate<cfloat>(size);
}

const cfloat* host_transform::run()
{
    d_fft.run(d_in.data(), d_out.data());
    return d_out.data();
}

periodic_filter::periodic_filter(std::size_t from, std::size_t to,
                                 const std::function<cfloat(int)>& gain)
    : d_forward(fft_kind::forward, from), d_inverse(fft_kind::inverse, to), d_gains(to)
{
    const auto size = static_cast<int>(to);
    for (int bin = 0; bin < size; ++bin)
        d_gains[bin] =
            std::conj(gain(2 * bin < size ? bin : bin - size)) / static_cast<float>(from);
}

std::vector<cfloat> periodic_filter::operator()(const std::vector<cfloat>& values)
{
    const std::size_t from = d_forward.size();
    const std::size_t to = d_inverse.size();
    std::fill(std::copy(values.begin(), values.end(), d_forward.in()), d_forward.in() + from, 0);
    const cfloat* bins = d_forward.run();
    // Harmonics beyond the input's band are its images.
    std::size_t source = (from - to / 2 % from) % from;
    for (std::size_t i = 0, bin = to - to / 2; i < to; ++i) {
        d_inverse.in()[bin] = times_conjugate(bins[source], d_gains[bin]);
        source = source + 1 == from ? 0 : source + 1;
        bin = bin + 1 == to ? 0 : bin + 1;
    }
    const cfloat* out = d_inverse.run();
    return {out, out + to};
}

cdouble turned_sum(const cfloat* values, std::size_t count, double turns)
{
    const cdouble turn = std::polar(1.0, 2 * pi * turns);
    double real = 0, imaginary = 0;
    for (std::size_t k = count; k-- > 0;) {
        const double turned = real * turn.real() - imaginary * turn.imag();
        imaginary = real * turn.imag() + imaginary * turn.real() + values[k].imag();
        real = turned + values[k].real();
    }
    return {real, imaginary};
}

double vertex_of(double before, double at, double after)
{
    const double curvature = 2 * at - before - after;
    return curvature > 0 ? std::clamp((after - before) / 2 / curvature, -1.0, 1.0) : 0;
}

} // namespace gr::gpudsp
