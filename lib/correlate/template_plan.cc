// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/template_plan.h"

#include "core/arguments.h"
#include "dsp/complex.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr std::size_t most_templates = 65536;
constexpr std::size_t most_frequencies = 32767;
constexpr std::size_t most_windows = 4096;
constexpr std::size_t longest_extent = bank_shape::largest_size / 2;

/// Frequencies closer than this, in bins, share a spectrum.
constexpr double same_fraction = 1e-7;

void validate(const template_scan& scan, const argument_check& check)
{
    check.positive("sample_rate", scan.sample_rate);
    const double nyquist = scan.sample_rate / 2;
    check.within("offset", scan.offset, -nyquist, nyquist);
    check.within("max_offset", scan.max_offset, 0, nyquist);
    check.that(scan.max_offset == 0 || scan.frequencies.empty(), "max_offset", scan.max_offset,
               "0 if frequencies are given");
    check.within("the number of frequencies", scan.frequencies.size(), 0, most_frequencies);
    for (const double frequency : scan.frequencies)
        check.within("a frequency", frequency, -nyquist, nyquist);
    check.within("coherent", scan.coherent, 1, longest_extent / 2);
    check.within("noncoherent", scan.noncoherent, 1, most_windows);
    check.that(scan.spacing > 0 && scan.spacing <= 16 && is_power_of_two(scan.spacing), "spacing",
               scan.spacing, "1, 2, 4, 8 or 16");
}

double checked_period(const template_scan& scan, std::size_t longest, const argument_check& check)
{
    const auto covered = static_cast<double>(longest * scan.spacing);
    const double period = scan.period.value_or(covered);
    const bool copies_meet = scan.circular || scan.coherent > 1;
    check.within("period", period, copies_meet ? covered : 1, longest_extent);
    check.that(!scan.circular || period == std::floor(period), "period", period,
               "whole for a circular correlation");
    check.that(static_cast<double>(scan.coherent) * period <= longest_extent, "coherent",
               scan.coherent,
               text("at most ", std::floor(longest_extent / period), " for a period of ", period,
                    " samples"));
    return period;
}

/// A block that is a transform's size needs no padding, as long as every frequency is a bin.
bool fills_a_window(const template_scan& scan, std::size_t block)
{
    const auto is_bin = [&](double frequency) {
        const double bins = frequency / scan.sample_rate * static_cast<double>(block);
        return std::abs(bins - std::round(bins)) < same_fraction;
    };
    return is_power_of_two(block) && block >= bank_shape::smallest_size && scan.max_offset == 0 &&
           is_bin(scan.offset) &&
           std::all_of(scan.frequencies.begin(), scan.frequencies.end(), is_bin);
}

template_layout layout_for(const template_scan& scan, int longest, double period)
{
    template_layout layout{};
    layout.windows = static_cast<int>(scan.noncoherent);
    layout.coherent = static_cast<int>(scan.coherent);
    layout.spacing = static_cast<int>(scan.spacing);
    layout.period = period;
    layout.periodic = scan.circular || scan.coherent > 1 || scan.noncoherent > 1;
    layout.block = scan.circular ? layout.copy_start(layout.coherent) : 0;
    const int extent = layout.extent(longest);
    const auto size_for = [](std::size_t points) {
        return static_cast<int>(std::clamp(next_power_of_two(points), bank_shape::smallest_size,
                                           bank_shape::largest_size));
    };
    if (layout.periodic) {
        layout.lags = static_cast<int>(std::ceil(period));
        layout.hop = layout.coherent * period;
        layout.size = scan.circular && fills_a_window(scan, layout.block)
                          ? layout.block
                          : size_for(layout.lags + std::max(layout.block, extent) - 1);
    } else {
        // Four templates to a window waste little on overlap; the largest size is slower.
        const auto points = static_cast<std::size_t>(extent);
        layout.size = size_for(std::max(std::min(4 * points, longest_extent), 2 * points));
        layout.lags = (layout.size - extent + 1) & -static_cast<int>(cell_peak::lags);
        layout.hop = layout.lags;
    }
    layout.reach = layout.lags + extent - 1;
    return layout;
}

/// Steps of at most half a turn over the coherent time, which lose up to 0.9 dB, and of whole bins
/// if possible, which need no further spectra.
std::vector<double> even_grid(const template_plan& plan, int longest, const argument_check& check)
{
    const template_layout& layout = plan.layout;
    const int bins = layout.size / (2 * std::max(layout.block, layout.extent(longest)));
    const double step = std::max<double>(bins, 0.5) * plan.scan.sample_rate / layout.size;
    const double each_side = std::ceil(plan.scan.max_offset / step - 0.5);
    constexpr std::size_t most_each_side = most_frequencies / 2;
    check.that(each_side <= most_each_side, "max_offset", plan.scan.max_offset,
               text("at most ", most_each_side * step, " for templates this long"));
    std::vector<double> grid;
    for (int k = -static_cast<int>(each_side); k <= each_side; ++k)
        grid.push_back(k * step);
    return grid;
}

void split_into_bins(template_plan& plan)
{
    const int size = plan.layout.size;
    for (const double frequency : plan.frequencies) {
        const double bins = (plan.scan.offset + frequency) / plan.scan.sample_rate * size;
        const double whole = std::floor(bins + 2 * same_fraction);
        const double fraction = bins - whole;
        const auto variant =
            std::find_if(plan.fractions.begin(), plan.fractions.end(),
                         [&](double known) { return std::abs(known - fraction) < same_fraction; }) -
            plan.fractions.begin();
        if (variant == static_cast<std::ptrdiff_t>(plan.fractions.size()))
            plan.fractions.push_back(fraction);
        plan.steps.push_back({static_cast<std::uint32_t>(std::llround(whole) & (size - 1)),
                              static_cast<std::uint32_t>(variant)});
    }
}

} // namespace

double template_plan::nearest_to_0_hz() const
{
    const auto is_nearer = [&](double a, double b) {
        return std::abs(scan.offset + a) < std::abs(scan.offset + b);
    };
    return scan.offset + *std::min_element(frequencies.begin(), frequencies.end(), is_nearer);
}

template_plan plan_templates(const template_scan& scan, const std::vector<std::size_t>& lengths,
                             const std::string& owner)
{
    const argument_check check(owner);
    validate(scan, check);
    check.within("the number of templates", lengths.size(), 1, most_templates);
    for (const std::size_t length : lengths)
        check.within("the length of a template", length, 2, longest_extent / scan.spacing);
    const auto longest = static_cast<int>(*std::max_element(lengths.begin(), lengths.end()));

    template_plan plan{};
    plan.scan = scan;
    plan.layout = layout_for(scan, longest, checked_period(scan, longest, check));
    plan.lengths.assign(lengths.begin(), lengths.end());
    plan.frequencies =
        scan.frequencies.empty() ? even_grid(plan, longest, check) : scan.frequencies;
    split_into_bins(plan);
    return plan;
}

std::vector<cfloat> window_of_template(const template_plan& plan, const std::vector<cfloat>& values,
                                       double fraction)
{
    const template_layout& layout = plan.layout;
    double energy = 0;
    for (const cfloat& value : values)
        energy += std::norm(cdouble(value));
    const double scale = 1 / (layout.size * std::sqrt(layout.coherent * energy));
    const double radians = 2 * pi * fraction / layout.size;
    const cdouble turn = std::polar(1.0, radians * layout.spacing);

    // Wrapping around a block is sliding along it with one more copy in front.
    const int first_copy = layout.block > 0 && layout.block < layout.size ? -1 : 0;
    std::vector<cfloat> window(layout.size);
    for (int copy = first_copy; copy < layout.coherent; ++copy) {
        int place = layout.copy_start(copy);
        cdouble factor = std::polar(scale, radians * place);
        for (const cfloat& value : values) {
            if (place > -layout.lags)
                window[place & (layout.size - 1)] = cfloat(factor * cdouble(value));
            factor *= turn;
            place += layout.spacing;
        }
    }
    return window;
}

} // namespace gr::gpudsp
