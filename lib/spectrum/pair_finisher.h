// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/phasor.h"
#include "spectrum/pair_sums.h"
#include "spectrum/row_finisher.h"

namespace gr::gpudsp {

/// Makes the results of several inputs from their pair_sums. Both back ends run this code.
struct pair_finisher : row_finisher {
    spectrum_products products;
    int inputs;
    std::array<float, max_inputs> fractions; ///< Of a sample, by which each input is still late.

    /// A bin's results are written in so many parts, in any order.
    GPUDSP_INLINE int parts() const
    {
        return products == spectrum_products::visibilities ? inputs * inputs : 1;
    }

    /// As write(), for one part.
    GPUDSP_INLINE void write_part(double* row_sums, int row, int part, int bin) const
    {
        const pair_sums sums{row_sums + scale.fft_bin(bin), inputs, fft_bins};
        if (products != spectrum_products::visibilities)
            write_pair(sums, row, bin);
        else if (part / inputs <= part % inputs)
            write_visibility(sums, row, part / inputs, part % inputs, bin);
    }

private:
    struct mean_product {
        double real, imag;
        float weight;
    };

    /// The delays' fractions are taken out before the memory sees a sum, so that they may change.
    GPUDSP_INLINE mean_product mean_of(const pair_sums& sums, int row, int low, int high,
                                       int bin) const
    {
        const bool spoilt = *sums.total() - *sums.total() != 0;
        const auto take_plane = [&](double sum, int plane) {
            return take(sum, spoilt, row, static_cast<std::size_t>(plane) * bins + bin);
        };
        const double x = *sums.real(low, high);
        if (low == high) {
            const average power = take_plane(x, sums.real_plane(low, high));
            return {power.mean, 0, power.weight};
        }
        const double y = *sums.imag(low, high);
        const double late = double{fractions[high]} - fractions[low];
        const kernel_complex turn =
            late == 0 ? kernel_complex{1, 0} : phasor(late * scale.frequency(bin));
        const average real = take_plane(x * turn.x - y * turn.y, sums.real_plane(low, high));
        const average imag = take_plane(x * turn.y + y * turn.x, sums.imag_plane(low, high));
        return {real.mean, imag.mean, real.weight};
    }

    GPUDSP_INLINE void write_visibility(const pair_sums& sums, int row, int low, int high,
                                        int bin) const
    {
        const mean_product mean = mean_of(sums, row, low, high, bin);
        if (!gives())
            return;
        const std::size_t first = static_cast<std::size_t>(row) * parts();
        auto* matrix = reinterpret_cast<kernel_complex*>(out) + first * bins + bin;
        const kernel_complex value{scale.cross(mean.real, bin), scale.cross(mean.imag, bin)};
        if (low != high)
            matrix[static_cast<std::size_t>(high * inputs + low) * bins] = {value.x, -value.y};
        matrix[static_cast<std::size_t>(low * inputs + high) * bins] = value;
        if (gathers && high == 0)
            out[2 * output_size() * parts() + bin] = mean.weight;
    }

    GPUDSP_INLINE void write_pair(const pair_sums& sums, int row, int bin) const
    {
        const double first = mean_of(sums, row, 0, 0, bin).real;
        const double second = mean_of(sums, row, 1, 1, bin).real;
        const mean_product cross = mean_of(sums, row, 0, 1, bin);
        if (!gives())
            return;
        const std::size_t size = output_size();
        const std::size_t begin = static_cast<std::size_t>(row) * bins;
        if (gathers)
            out[(products == spectrum_products::stokes ? 4 : 5) * size + bin] = cross.weight;
        if (products == spectrum_products::stokes) {
            std::size_t at = 4 * begin + bin;
            for (const double value :
                 {first + second, first - second, 2 * cross.real, -2 * cross.imag}) {
                out[at] = scale.cross(value, bin);
                at += bins;
            }
            return;
        }
        const std::size_t at = begin + bin;
        out[at] = scale.level(first, bin);
        out[size + at] = scale.level(second, bin);
        out[2 * size + 2 * at] = scale.cross(cross.real, bin);
        out[2 * size + 2 * at + 1] = scale.cross(cross.imag, bin);
        const double both = first * second;
        const double coherence =
            both == 0 ? 0 : (cross.real * cross.real + cross.imag * cross.imag) / both;
        out[4 * size + at] = static_cast<float>(coherence > 1 ? 1 : coherence);
    }
};

} // namespace gr::gpudsp
