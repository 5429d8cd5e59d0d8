// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/isolate.h"

#include "classify/slice_passes.h"

namespace gr::gpudsp::classify {

namespace {

constexpr double margin = 0.17;      ///< Of the bandwidth, kept on each side.
constexpr double oversampling = 3.2; ///< Leaves room for the lines of the fourth power.
constexpr double fewest_bins = 48;

} // namespace

void add_strip(isolated& signal, slicer& slices, span time, band place)
{
    if (time.size() * place.width() < 3 * most_bins || fourth_moment(signal.samples) < 1.8)
        return;
    const double width = place.width() / 12, centre = place.centre() + 2 * width;
    const slice spectrum = slices.middle_of(time, width, most_bins * 3 / 2);
    const std::size_t size = transform_size(spectrum.bin_of(2 * width));
    signal.strip = spectrum.extract({band{centre, centre}.widened(width / 2)}, centre, size);
    signal.strip_rate = 1.0 * size / spectrum.size;
    scale_to_unit_power(signal.strip);
}

candidate isolate(slicer& slices, presence kind, span time, band place, band range, double noise,
                  cfloat carrier)
{
    const double width = std::min(std::max(place.width(), fewest_bins / time.size()), 1.0);
    if (place.low < range.low || place.high > range.high)
        range = range.moved(range.width() < 1 ? 0 : place.centre());
    const band kept = place.widened((width - place.width()) / 2 + margin * width).within(range);
    const slice spectrum = slices.middle_of(time, width, most_bins);
    const std::size_t size = transform_size(spectrum.bin_of(oversampling * width));
    const double rate = 1.0 * size / spectrum.size;
    const double noise_power = noise * kept.width();
    segment& source = slices.source();
    const isolate_band task{spectrum.cut({kept}, place.centre(), size),
                            width / rate,
                            noise_power,
                            kind == presence::intermittent,
                            {carrier.real(), carrier.imag()},
                            -1.0 * spectrum.bin_of(place.centre()) / size,
                            place.width() * time.size() < 6 * fewest_bins,
                            source.results<isolate_band::findings>(),
                            source.results<kernel_complex>() + 16};
    source.run(task);
    const isolate_band::findings active = *task.found;

    candidate found;
    found.has_offset = active.has_carrier;
    found.kind = kind;
    found.noise = noise;
    found.time = time;
    if (spectrum.time.size() == time.size()) {
        // The slice's faded ends are not the signal's.
        const int faded = task.cut.length / 80;
        if (active.begin > faded)
            found.time.begin += static_cast<std::size_t>(active.begin / rate);
        if (active.end + faded < task.cut.length)
            found.time.end = time.begin + static_cast<std::size_t>(active.end / rate);
    }
    found.place = place;
    found.power = std::max(active.power - noise_power, 0.01 * active.power);
    found.shape = active.shape;
    if (found.shape == envelope::keyed)
        found.duty = 1 / active.fourth_moment;
    const auto* x = reinterpret_cast<const cfloat*>(task.out);
    found.signal = {
        {x, x + active.end - active.begin}, rate, width / rate, found.power / noise_power};
    add_strip(found.signal, slices, time, place);
    return found;
}

} // namespace gr::gpudsp::classify
