// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/features/lines.h"
#include "classify/features/measurement.h"

namespace gr::gpudsp::classify {

/// Cycle frequencies that may be the symbol rate, and a row of features for each.
struct rate_guesses {
    real_view rates; ///< Cycles a sample of the isolated signal.
    real_view features;
};

/// The cyclic features of an isolated signal.
class cycles
{
public:
    /// Those from `first_detectors` on came with version 2 of the model.
    static constexpr int first_detectors = 7, detector_count = 10;

    template <class Work>
    GPUDSP_COLLECTIVE cycles(Work& work, const signal_view& isolated)
        : signal(isolated), d_slowest(std::max(7.0 / signal.samples.size, signal.width / 150)),
          d_fastest(std::min(1.7 * signal.width, 0.49))
    {
        const complex_view x = signal.samples;
        const int padding = x.size < 4096 ? 2 : 1;
        form_products(work);
        for (int i = 0; i < detector_count; ++i) {
            detectors[i] = line_spectrum::of(work, products[i], true, padding);
            detected[i] = detectors[i].template strongest<3>(work, d_slowest, d_fastest);
        }
        // A short code makes lines all over, and those nearest to the bandwidth are not the
        // clearest.
        d_near_width =
            detectors[0]
                .strongest<1>(work, 0.72 * signal.width, std::min(1.05 * signal.width, 0.49))[0]
                .frequency;
        message = line_spectrum::of(work, limited_frequency(work), true, 1);
        const complex_view square = work.mapped(x, [](kernel_complex z) { return square_of(z); });
        const complex_view raised[] = {x, square, work.mapped(square, [](kernel_complex z) {
                                           return square_of(direction_of(z));
                                       })};
        for (int i = 0; i < 3; ++i) {
            powers[i] = line_spectrum::of(work, raised[i], false, padding);
            power_lines[i] = powers[i].template strongest<4>(work);
        }
        fourth_moment = work.mean_power(square);
    }

    /// Never empty. A preamble or a wide index makes other lines stronger than the symbol rate's.
    /// They come from the first `used` detectors.
    template <class Work>
    GPUDSP_COLLECTIVE rate_guesses guesses(Work& work, int used) const
    {
        const real_view room = work.template make<float>(3 * detector_count + 11);
        const view<int> count = work.generated(1, [&](int) { return list_rates(room, used); });
        const rate_guesses found{room.part(0, count[0]),
                                 work.template make<float>(count[0] * guess_feature_count)};
        work.each(count[0], [&](int i) {
            describe(found.rates[i], {&found.features[i * guess_feature_count]});
        });
        return found;
    }

    /// `guess`, made exact on the detector that shows it best.
    template <class Work>
    GPUDSP_COLLECTIVE double refined(Work& work, double guess, int used) const
    {
        int best = 0;
        for (int i = 1; i < used; ++i)
            if (detectors[i].strength_at(guess) > detectors[best].strength_at(guess))
                best = i;
        return refined_frequency(work, products[best], guess);
    }

    GPUDSP_INLINE int lag(double widths) const { return signal.lag(widths); }

    signal_view signal;
    real_view frequency{}; ///< The smoothed discriminator, in bandwidths from its mean.
    float middle = 0;      ///< That mean, in cycles a sample.
    float fourth_moment = 0;

    /// Series with lines at the symbol rate: the power, three lag products, the steps of the
    /// frequency, at two scales, and of the envelope. Then the rises alone of the envelope and of
    /// the frequency, which keep time when pulses run long or short, and the frequency's square.
    std::array<complex_view, detector_count> products{};
    std::array<line_spectrum, detector_count> detectors;
    std::array<std::array<line, 3>, detector_count> detected;
    line_spectrum message; ///< Of the discriminator.

    /// Of the signal, its square (conjugate spectral correlation) and its fourth power.
    std::array<line_spectrum, 3> powers;
    std::array<std::array<line, 4>, 3> power_lines;

private:
    GPUDSP_INLINE static kernel_complex direction_of(kernel_complex z)
    {
        return scaled(z, 1 / (length_of(z) + 0.2F));
    }

    /// Writes `measure` of x[i + lag] and x[i - lag], and zeros at the ends.
    template <class Work, class Measure>
    GPUDSP_COLLECTIVE static void write_steps(Work& work, complex_view x, int lag, complex_view out,
                                              Measure measure)
    {
        work.each(std::min(lag, x.size), [=](int i) { out[i] = out[x.size - 1 - i] = {0, 0}; });
        work.each(x.size - 2 * lag, [=](int i) {
            out[i + lag] = {measure(x[i + 2 * lag], x[i]), 0};
        });
    }

    /// A click of the discriminator is cut short.
    template <class Work>
    GPUDSP_COLLECTIVE complex_view limited_frequency(Work& work) const
    {
        return work.mapped(frequency, [](float f) {
            return kernel_complex{std::min(std::max(f, -0.6F), 0.6F), 0};
        });
    }

    template <class Work>
    GPUDSP_COLLECTIVE void form_products(Work& work)
    {
        const complex_view x = signal.samples;
        products[0] = work.mapped(x, [](kernel_complex z) {
            return kernel_complex{norm_of(z), 0};
        });
        products[1] = work.lag_product(x, lag(0.6));
        products[2] = work.lag_product(x, lag(1.3));
        products[3] = work.lag_product(x, lag(2.6));
        for (int i = 4; i < detector_count; ++i)
            products[i] = work.template make<kernel_complex>(x.size);
        const real_view own = frequency = work.template make<float>(x.size);

        const typename Work::scope temporary(work);
        const complex_view turns = work.smoothed(work.lag_product(x, 1), lag(1));
        const kernel_complex usual = work.autocorrelation(x, 1);
        const float angle = atan2f(usual.y, usual.x);
        middle = angle / static_cast<float>(2 * pi);
        const auto gain = static_cast<float>(1 / (2 * pi * signal.width));
        work.each(x.size, [=](int i) { own[i] = (angle_of(turns[i]) - angle) * gain; });

        const auto direction = [](kernel_complex z) { return direction_of(z); };
        const auto step = [](kernel_complex a, kernel_complex b) { return norm_of(minus(a, b)); };
        const auto positive_square = [](float rise) { return rise > 0 ? rise * rise : 0.0F; };
        write_steps(work, work.mapped(turns, direction), 1, products[4], step);
        const complex_view slow_turns =
            work.mapped(work.smoothed(work.lag_product(x, 2), lag(3)), direction);
        write_steps(work, slow_turns, lag(1.2), products[5], step);
        const complex_view envelope =
            work.smoothed(work.mapped(x,
                                      [](kernel_complex z) {
                                          return kernel_complex{length_of(z), 0};
                                      }),
                          lag(1));
        write_steps(work, envelope, lag(0.6), products[6], step);
        write_steps(work, envelope, lag(1), products[7],
                    [=](kernel_complex a, kernel_complex b) { return positive_square(a.x - b.x); });
        write_steps(work, slow_turns, lag(1.2), products[8],
                    [=](kernel_complex a, kernel_complex b) {
                        return positive_square(conjugate_product(a, b).y);
                    });
        const complex_view limited = limited_frequency(work), squares = products[9];
        work.each(x.size, [=](int i) { squares[i] = {limited[i].x * limited[i].x, 0}; });
    }

    /// Returns how many it wrote. Where two are alike, the stronger line's stands.
    GPUDSP_COLLECTIVE int list_rates(real_view out, int used) const
    {
        int count = 0;
        const auto offer = [&](float rate) {
            for (int i = 0; i < count; ++i)
                if (fabsf(out[i] - rate) < 1.5F / signal.samples.size)
                    return;
            if (rate >= d_slowest && rate <= d_fastest)
                out[count++] = rate;
        };
        float strongest = 0;
        std::array<int, detector_count> taken{};
        for (int turn = 0; turn < 3 * used; ++turn) {
            int best = -1;
            for (int i = 0; i < used; ++i)
                if (taken[i] < 3 && (best < 0 || detected[i][taken[i]].strength >
                                                     detected[best][taken[best]].strength))
                    best = i;
            const float rate = detected[best][taken[best]++].frequency;
            strongest = turn == 0 ? rate : strongest;
            offer(rate);
        }
        for (const auto& each : power_lines)
            for (int other = 1; other < 3; ++other)
                offer(fabsf(each[0].frequency - each[other].frequency));
        for (const float multiple : {2.0F, 0.5F, 1.0F / 3, 0.25F})
            offer(strongest * multiple);
        if (used > first_detectors)
            offer(d_near_width);
        if (count == 0)
            out[count++] = static_cast<float>(d_fastest / 2);
        return count;
    }

    GPUDSP_COLLECTIVE void add_multiples(feature_list& features, double rate, int first,
                                         int end) const
    {
        for (const double multiple : {1.0, 0.5, 2.0})
            for (int i = first; i < end; ++i)
                features.add(rate * multiple < 0.5
                                 ? log_strength(detectors[i].strength_at(rate * multiple))
                                 : 0);
    }

    GPUDSP_SHARED_STEP void describe(double rate, feature_list features) const
    {
        const auto length = static_cast<float>(signal.samples.size);
        for (int i = 0; i < first_detectors; ++i)
            features.add(log_strength(detected[i][0].strength));
        for (const auto& each : power_lines)
            features.add(log_strength(each[0].strength));
        features.add(fourth_moment);
        features.add(logf(signal.snr + 0.1F));
        features.add(logf(length));
        features.add(sqrtf(power_lines[0][0].power));
        add_multiples(features, rate, 0, first_detectors);
        for (const double multiple : {1.0 / 3, 0.25, 2.0 / 3, 1.5, 3.0, 4.0}) {
            float best = 0;
            for (int i = 0; i < first_detectors; ++i)
                best = std::max(best, detectors[i].strength_at(std::min(rate * multiple, 0.5)));
            features.add(log_strength(best));
        }
        for (int order = 0; order < 3; ++order) {
            const double strongest = power_lines[order][0].frequency;
            const float below = powers[order].strength_at(strongest - rate);
            const float above = powers[order].strength_at(strongest + rate);
            features.add(log_strength(std::max(below, above)));
            features.add(log_strength(std::min(below, above)));
        }
        // Symbols leave little power in the discriminator or the envelope above half their rate.
        const auto add_shares = [&](const line_spectrum& spectrum) {
            for (const double multiple : {0.25, 0.55, 0.9})
                features.add(2 * spectrum.share(0, std::min(rate * multiple, 0.5)));
        };
        add_shares(detectors[0]);
        add_shares(detectors[1]);
        const auto spacings = static_cast<float>(
            fabsf(power_lines[0][0].frequency - power_lines[0][1].frequency) / rate);
        const auto in_widths = static_cast<float>(rate / signal.width);
        features.add(expf(-50 * fabsf(spacings - 1)));
        features.add(std::min(spacings, 8.0F));
        features.add(logf(in_widths));
        features.add(in_widths);
        features.add(logf(static_cast<float>(rate) * length));

        for (int i = first_detectors; i < detector_count; ++i)
            features.add(log_strength(detected[i][0].strength));
        add_multiples(features, rate, first_detectors, detector_count);
        add_shares(message);
        // A preamble is a line of the message at half the rate, and symbols have a null at the
        // rate.
        const auto add_shape = [&](const line_spectrum& spectrum) {
            const auto near = [&](double multiple) {
                return spectrum.share(std::min(rate * (multiple - 0.1), 0.5),
                                      std::min(rate * (multiple + 0.1), 0.5)) +
                       1e-5F;
            };
            features.add(logf(near(1) / near(0.5)));
            features.add(logf(near(0.75) / near(0.25)));
        };
        add_shape(message);
        add_shape(detectors[0]);
        features.add(log_strength(message.strength_at(rate)));
        features.add(log_strength(message.strength_at(rate / 2)));
        // Edges that all keep to a rate put no more power into a multiple of it, or into its half.
        for (const int rises : {7, 8})
            for (const double multiple : {0.5, 2.0, 3.0}) {
                const float other = detectors[rises].power_at(std::min(rate * multiple, 0.5));
                features.add(other / (other + detectors[rises].power_at(rate) + 1e-9F));
            }
    }

    double d_slowest, d_fastest;
    float d_near_width = 0;
};

} // namespace gr::gpudsp::classify
