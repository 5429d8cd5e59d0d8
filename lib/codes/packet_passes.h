// SPDX-License-Identifier: GPL-3.0-or-later
// The sample-rate work of subtracting a packet. A *value* is the sum of `step` samples.
#pragma once

#include "dsp/phasor.h"

namespace gr::gpudsp {

/// The packet as it was sent, at baseband. A column is a value.
struct sent_packet_pass {
    int step;
    double start;   ///< The sample at which the first bit begins.
    double advance; ///< Nominal samples to a sample.
    double samples_per_bit;
    int bits;
    const float* balance;           ///< [bit]: ones less zeros before it, and after the last.
    double turns;                   ///< Of the phase for each unit of the balance.
    const kernel_complex* waveform; ///< Null if the balance alone gives the packet.
    int length;                     ///< Of the waveform.
    kernel_complex *samples, *values;

    GPUDSP_INLINE void operator()(int, int column) const
    {
        kernel_complex sum{0, 0};
        for (int n = column * step; n < (column + 1) * step; ++n)
            sum = plus(sum, samples[n] = at((n - start) * advance));
        values[column] = sum;
    }

    GPUDSP_INLINE kernel_complex at(double time) const
    {
        const double place = time / samples_per_bit;
        if (place < 0 || place >= bits)
            return {0, 0};
        const auto bit = static_cast<int>(place);
        const kernel_complex turn =
            phasor(turns * (balance[bit] + (place - bit) * (balance[bit + 1] - balance[bit])));
        return waveform == nullptr ? turn : product(turn, interpolated(time));
    }

    /// Lagrange's cubic.
    GPUDSP_INLINE kernel_complex interpolated(double time) const
    {
        const auto whole = static_cast<int>(time);
        const auto t = static_cast<float>(time - whole);
        const float weights[] = {-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2,
                                 -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6};
        kernel_complex sum{0, 0};
        for (int i = 0; i < 4; ++i)
            if (const int n = whole - 1 + i; n >= 0 && n < length)
                sum = plus(sum, scaled(waveform[n], weights[i]));
        return sum;
    }
};

/// Mixes the received samples down, and keeps the carrier. A column is a value.
struct mix_down_pass {
    int step;
    double frequency; ///< Cycles a sample.
    const kernel_complex* received;
    kernel_complex *carrier, *samples, *values;

    GPUDSP_INLINE void operator()(int, int column) const
    {
        kernel_complex sum{0, 0};
        for (int n = column * step; n < (column + 1) * step; ++n) {
            carrier[n] = phasor(frequency * n);
            samples[n] = received[n].is_finite() ? conjugate_product(received[n], carrier[n])
                                                 : kernel_complex{0, 0};
            sum = plus(sum, samples[n]);
        }
        values[column] = sum;
    }
};

/// The sum of a[n] conj(b[n]).
GPUDSP_INLINE kernel_complex inner_product(const kernel_complex* a, const kernel_complex* b,
                                           int count)
{
    // Products of like and of unlike parts, two samples at a time, fill a CPU's vectors.
    float like[4] = {}, unlike[4] = {};
    int n = 0;
    for (; n + 1 < count; n += 2) {
        const float u[] = {a[n].x, a[n].y, a[n + 1].x, a[n + 1].y};
        const float v[] = {b[n].x, b[n].y, b[n + 1].x, b[n + 1].y};
        for (int i = 0; i < 4; ++i) {
            like[i] += u[i] * v[i];
            unlike[i] += u[i] * v[i ^ 1];
        }
    }
    const kernel_complex sum{like[0] + like[1] + like[2] + like[3],
                             unlike[1] - unlike[0] + unlike[3] - unlike[2]};
    return n < count ? plus(sum, conjugate_product(a[n], b[n])) : sum;
}

/// The sums of a[n] conj(b[n - lag]) over each chunk. A row is a chunk, and a column a lag.
struct chunk_correlation_pass {
    const kernel_complex *a, *b;
    int chunk, first_lag, lags;
    kernel_complex* sums;

    GPUDSP_INLINE void operator()(int row, int column) const
    {
        sums[row * lags + column] =
            inner_product(a + row * chunk, b + row * chunk - (first_lag + column), chunk);
    }
};

/// Sends the packet through its channel, whose taps are `step` apart. A column is a sample.
struct channel_pass {
    const kernel_complex* sent; ///< What the first tap sees of sample 0.
    const kernel_complex* taps;
    int count, step;
    kernel_complex* out;

    GPUDSP_INLINE void operator()(int, int column) const
    {
        kernel_complex by_real{0, 0}, by_imaginary{0, 0};
        for (int i = 0; i < count; ++i) {
            const kernel_complex sample = sent[column - i * step];
            by_real = plus(by_real, scaled(sample, taps[i].x));
            by_imaginary = plus(by_imaginary, scaled(sample, taps[i].y));
        }
        out[column] = {by_real.x - by_imaginary.y, by_real.y + by_imaginary.x};
    }
};

/// Gives the model its carrier and its gain, which runs straight between the pieces' centres. A
/// column is a sample.
struct gain_pass {
    const kernel_complex *carrier, *gains;
    int piece, pieces;
    kernel_complex* model;

    GPUDSP_INLINE void operator()(int, int column) const
    {
        const int since = column > piece / 2 ? column - piece / 2 : 0;
        const int before = since / piece, after = before + 1 < pieces ? before + 1 : before;
        const float part = static_cast<float>(since % piece) / static_cast<float>(piece);
        const kernel_complex gain =
            plus(scaled(gains[before], 1 - part), scaled(gains[after], part));
        model[column] = product(product(model[column], carrier[column]), gain);
    }
};

/// Adds or subtracts a model. A column is a sample.
struct add_model_pass {
    const kernel_complex* model;
    float sign;
    kernel_complex* samples;

    GPUDSP_INLINE void operator()(int, int column) const
    {
        samples[column] = plus(samples[column], scaled(model[column], sign));
    }
};

} // namespace gr::gpudsp
