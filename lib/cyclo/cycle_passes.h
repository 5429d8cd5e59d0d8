// SPDX-License-Identifier: GPL-3.0-or-later
// The cycle detector's arithmetic: FFTs, and passes over arrays between them.
//
// Each bin of a window's spectrum is reduced to its phase. For stationary noise those phases are
// uniform whatever the spectrum's shape, so one threshold serves loud and empty parts alike.
//
// A wide band is correlated with the whole spectrum at once, as a *strip*. Short windows have bands
// of 64 bins, which each back end correlates piece by piece, without writing the products out.
#pragma once

#include "core/cpu_fft.h"
#include "core/stored_sample.h"
#include "cyclo/cycle_kernels.h"
#include "cyclo/ordered_sum.h"
#include "dsp/phasor.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace gr::gpudsp::cycle_passes {

/// All arrays, in the back end's memory.
struct arrays {
    cycle_grid grid;
    const cycle_band* bands;
    const std::uint8_t* needed;
    const float* taper;
    kernel_complex *spectra, *phases; ///< [window][bin]; the phases go on to become a time signal.
    kernel_complex *strips, *spare;   ///< [window][fine band][bin, time or shift], or see pieces.
    double* band_power;               ///< [window][fine band]
    double* energy;                   ///< [window]
    float* statistic;                 ///< [window][band][shift]
    float* scale;                     ///< [window][band][segment]; 0 for a window of no use.
    double *sums, *power_sums;        ///< [band][shift] and [fine band]

    GPUDSP_INLINE int segments() const { return grid.segments(); }
    GPUDSP_INLINE bool needs(int band, int segment) const
    {
        return needed[band * segments() + segment] != 0;
    }
    GPUDSP_INLINE bool usable(int window) const
    {
        return energy[window] > 0 && energy[window] < HUGE_VAL;
    }

    /// The statistic of a cell whose products add up to `sum`.
    GPUDSP_INLINE float statistic_of(const cycle_band& band, int shift, kernel_complex sum) const
    {
        const float value = (sum.x * sum.x + sum.y * sum.y) * band.inverse_variance;
        if (!grid.conjugate)
            return value;
        // Where a band is its own partner, each product comes twice.
        const int off = (shift - 2 * band.first) & (grid.size - 1);
        const int shared = std::max(band.width - std::abs(off - band.width + 1), 0);
        return value / (1 + static_cast<float>(shared) / static_cast<float>(band.width));
    }

    /// A burst fills only part of a window, which raises all of its cells. A segment's scale takes
    /// that out, and leaves alone the scatter that stationary noise has.
    GPUDSP_INLINE float scale_for(int window, float mean) const
    {
        return usable(window) ? 1 / (1 + 1.5F * std::max(mean - 1.25F, 0.0F)) : 0;
    }
    GPUDSP_INLINE float& scale_at(int window, int band, int segment) const
    {
        return scale[(window * grid.all_bands + band) * segments() + segment];
    }

    /// What a window adds to a cell. One of silence or with a NaN counts as noise would.
    GPUDSP_INLINE static float term(float value, float factor)
    {
        return value * factor + (factor == 0 ? 1.0F : 0.0F);
    }
};

/// The mean of `values` over a segment of shifts.
template <class T>
GPUDSP_INLINE double segment_mean(const cycle_grid& grid, const T* values, int segment)
{
    T sum = 0;
    for (int i = 0; i < cycle_grid::segment; ++i) {
        const int shift = segment * cycle_grid::segment + i;
        sum += grid.clear(shift) ? values[shift] : 0;
    }
    return static_cast<double>(sum) / grid.clear_in(segment);
}

template <class Sample>
struct apply_taper {
    arrays at;
    const Sample* input;
    GPUDSP_INLINE void operator()(int window, int n) const
    {
        const Sample sample = input[window * (at.grid.size / 2) + n];
        at.phases[window * at.grid.size + n] = {sample.real() * at.taper[n],
                                                sample.imag() * at.taper[n]};
    }
};

struct sum_band_power {
    arrays at;
    GPUDSP_INLINE void operator()(int window, int band) const
    {
        const kernel_complex* bins = at.spectra + window * at.grid.size + at.bands[band].first;
        double sum = 0;
        for (int i = 0; i < at.grid.fine_width(); ++i)
            sum += bins[i].power();
        at.band_power[window * at.grid.fine_bands + band] = sum;
    }
};

/// Also clears the band powers of a window of no use.
struct sum_energy {
    arrays at;
    GPUDSP_INLINE void operator()(int, int window) const
    {
        double* powers = at.band_power + window * at.grid.fine_bands;
        at.energy[window] =
            ordered_sum(0, 0, at.grid.fine_bands, [&](int band) { return powers[band]; });
        if (!at.usable(window))
            for (int band = 0; band < at.grid.fine_bands; ++band)
                powers[band] = 0;
    }
};

struct keep_phase {
    arrays at;
    GPUDSP_INLINE void operator()(int window, int bin) const
    {
        // Below this a bin may be the taper's leakage, whose phases are anything but random.
        constexpr double least_share = 3e-11;
        kernel_complex& value = at.spectra[window * at.grid.size + bin];
        const double power = value.power();
        const bool used = bin >= at.grid.lowest_bin && power > least_share * at.energy[window];
        const double gain = used ? 1 / sqrt(power) : 0;
        value = used ? kernel_complex{static_cast<float>(value.x * gain),
                                      static_cast<float>(value.y * gain)}
                     : kernel_complex{0, 0};
    }
};

/// A band of 64 bins meets 128 bins of the spectrum in a circular correlation, whose first half
/// gives 64 consecutive shifts.
struct pieces {
    static constexpr int width = 64;
    static constexpr int points = 2 * width;
    static constexpr int in_segment = cycle_grid::segment / width;
    /// Fine bands in the widest band. Such a group shares nothing with another.
    static constexpr int group = 16;

    GPUDSP_INLINE static bool suit(const cycle_grid& grid) { return grid.fine_width() == width; }

    /// A band's piece, and then its partner's, are cut from the spectrum like this. A convolution,
    /// as the conjugate cells are, is a correlation with the band mirrored and conjugated.
    GPUDSP_INLINE static kernel_complex cut(const arrays& at, int window, int band, bool partner,
                                            int point)
    {
        const cycle_grid& grid = at.grid;
        const kernel_complex* bins = at.spectra + window * grid.size;
        if (partner) {
            const int offset = grid.conjugate && point >= width ? point - points : point;
            // The sums get the factor that a strip's transforms leave.
            return scaled(bins[(band * width + offset) & (grid.size - 1)],
                          static_cast<float>(grid.size) / points);
        }
        const int place = grid.conjugate ? -point & (points - 1) : point;
        const kernel_complex bin =
            place < width ? bins[band * width + place] : kernel_complex{0, 0};
        return {bin.x, grid.conjugate ? -bin.y : bin.y};
    }

    /// Where a band lies after its inverse transform, in [window][fine band][own, partner][point].
    GPUDSP_INLINE static kernel_complex* own(const arrays& at, int window, int band)
    {
        return at.spare + (window * at.grid.fine_bands + band) * 2 * points;
    }

    /// Likewise, what it meets at the shifts from 64 * `piece` on.
    GPUDSP_INLINE static const kernel_complex* partner(const arrays& at, int window, int band,
                                                       int piece)
    {
        const int other = at.grid.conjugate ? piece - band : piece + band;
        return own(at, window, other & (at.grid.fine_bands - 1)) + points;
    }

    /// The index of the band that is 4 times as wide as a fine one, and of that 16 times as wide.
    GPUDSP_INLINE static int wider(const cycle_grid& grid, int band)
    {
        return grid.fine_bands + band / 4;
    }
    GPUDSP_INLINE static int widest(const cycle_grid& grid, int band)
    {
        return grid.fine_bands + grid.fine_bands / 4 + band / group;
    }
};

struct cut_strips {
    arrays at;
    GPUDSP_INLINE void operator()(int strip, int bin) const
    {
        const auto into = static_cast<unsigned>(bin - at.bands[strip % at.grid.fine_bands].first);
        at.strips[strip * at.grid.size + bin] =
            into < static_cast<unsigned>(at.grid.fine_width())
                ? at.spectra[strip / at.grid.fine_bands * at.grid.size + bin]
                : kernel_complex{0, 0};
    }
};

/// A product in time is a correlation over frequency.
struct multiply_strips {
    arrays at;
    GPUDSP_INLINE void operator()(int strip, int n) const
    {
        const kernel_complex whole = at.phases[strip / at.grid.fine_bands * at.grid.size + n];
        kernel_complex& part = at.spare[strip * at.grid.size + n];
        part = product({part.x, at.grid.conjugate ? part.y : -part.y}, whole);
    }
};

struct square_cells {
    arrays at;
    GPUDSP_INLINE void operator()(int row, int shift) const
    {
        const cycle_grid& grid = at.grid;
        if (!at.needs(row % grid.all_bands, shift / cycle_grid::segment))
            return;
        const cycle_band band = at.bands[row % grid.all_bands];
        const int first = row / grid.all_bands * grid.fine_bands + band.first / grid.fine_width();
        kernel_complex sum{0, 0};
        for (int i = 0; i < band.width / grid.fine_width(); ++i)
            sum = plus(sum, at.strips[(first + i) * grid.size + shift]);
        at.statistic[row * grid.size + shift] = at.statistic_of(band, shift, sum);
    }
};

struct normalise_segments {
    arrays at;
    GPUDSP_INLINE void operator()(int row, int segment) const
    {
        const int window = row / at.grid.all_bands;
        const int band = row % at.grid.all_bands;
        if (!at.needs(band, segment))
            return;
        const double mean = segment_mean(at.grid, at.statistic + row * at.grid.size, segment);
        at.scale_at(window, band, segment) = at.scale_for(window, static_cast<float>(mean));
    }
};

struct add_band_power {
    arrays at;
    int windows;
    GPUDSP_INLINE void operator()(int, int band) const
    {
        at.power_sums[band] = ordered_sum(at.power_sums[band], 0, windows, [&](int window) {
            return at.band_power[window * at.grid.fine_bands + band];
        });
    }
};

/// Over many windows even a slight excess in a band, as beside a strong tone, would tell.
struct normalise_sums {
    arrays at;
    double windows;
    GPUDSP_INLINE void operator()(int band, int segment) const
    {
        const double mean = segment_mean(at.grid, at.sums + band * at.grid.size, segment) / windows;
        const double scatter = 0.2 / sqrt(windows);
        at.scale[band * at.segments() + segment] =
            static_cast<float>(1 / std::max(mean - scatter, 1.0));
    }
};

struct judge_shifts {
    arrays at;
    double windows, threshold;
    shift_verdict* verdicts;

    GPUDSP_INLINE void operator()(int, int shift) const
    {
        const int wrapped = shift % at.grid.size;
        shift_verdict verdict{0, 0};
        for (int index = 0; index < at.grid.all_bands; ++index) {
            const cycle_band band = at.bands[index];
            if (!at.grid.tested(band, shift))
                continue;
            const double sum = at.sums[index * at.grid.size + wrapped];
            const float scale = at.scale[index * at.segments() + wrapped / cycle_grid::segment];
            const auto ratio = static_cast<float>(sum * scale / threshold);
            verdict.ratio = std::max(verdict.ratio, ratio);
            if (ratio > 1)
                verdict.strength = std::max(verdict.strength,
                                            strength(band, shift, (ratio - 1) * threshold / scale));
        }
        verdicts[shift] = verdict;
    }

    /// The cell's coherence times the levels on its two sides. Only the `excess` over the
    /// threshold counts, so a doubtful cell is weak even where the spectrum is high.
    GPUDSP_INLINE float strength(const cycle_band& band, int shift, double excess) const
    {
        const cycle_grid& grid = at.grid;
        double highest = 0;
        for (int i = 0; i < grid.fine_bands; ++i)
            highest = std::max(highest, at.power_sums[i]);
        const int first = band.first / grid.fine_width();
        const int parts = band.width / grid.fine_width();
        double levels = 0;
        for (int i = first; i < first + parts; ++i) {
            const int other = grid.partner(at.bands[i], shift) & (grid.size - 1);
            levels += sqrt(at.power_sums[i] * at.power_sums[other / grid.fine_width()]);
        }
        const double coherence =
            sqrt(excess / windows / band.inverse_variance) / grid.size / band.width;
        return static_cast<float>(coherence * levels / (parts * highest));
    }
};

/// `Backend` has each(rows, columns, pass), a type fft with run(in, out, rows), and two functions
/// of the arrays and the windows in them. correlate_pieces() writes the statistic and scale of the
/// needed segments, for every `summed` windows as if they were one. add_windows() adds such terms
/// to the sums, in order.
template <class Backend>
class kernels final : public cycle_kernels
{
public:
    template <class Device>
    kernels(Device& on, const cycle_layout& layout, std::size_t most_windows)
        : d_backend{on}, d_device(on), d_format(layout.format), d_most_windows(most_windows),
          d_in_pieces(pieces::suit(layout.grid)), d_strips(most_windows * layout.grid.fine_bands),
          d_forward(on, fft_kind::forward, layout.grid.size, d_in_pieces ? most_windows : d_strips),
          d_bands(on.upload(layout.bands)), d_needed(on.upload(layout.needed)),
          d_taper(on.upload(layout.taper))
    {
        const cycle_grid& grid = layout.grid;
        if (!d_in_pieces)
            d_inverse.emplace(on, fft_kind::inverse, grid.size, d_strips);
        const std::size_t rows = most_windows / window_multiple() * grid.all_bands;
        // An FFT may run over as many rows as it was planned for.
        const std::size_t bins = (d_in_pieces ? most_windows : d_strips) * grid.size;
        const std::size_t points = d_strips * (d_in_pieces ? 2 * pieces::points : grid.size);
        d_at = {grid,
                d_bands.data(),
                d_needed.data(),
                d_taper.data(),
                own<kernel_complex>(bins),
                own<kernel_complex>(bins),
                d_in_pieces ? nullptr : own<kernel_complex>(points),
                own<kernel_complex>(points),
                own<double>(d_strips),
                own<double>(most_windows),
                own<float>(rows * grid.size),
                own<float>(rows * grid.segments()),
                own<double>(grid.all_bands * grid.size),
                own<double>(grid.fine_bands)};
        clear();
    }

    std::size_t most_windows() const override { return d_most_windows; }
    std::size_t window_multiple() const override { return d_in_pieces ? Backend::summed : 1; }

    void add(const void* input, int windows) override
    {
        const cycle_grid& grid = d_at.grid;
        with_stored_type(d_format, [&](auto type) {
            using Sample = decltype(type);
            d_backend.each(windows, grid.size,
                           apply_taper<Sample>{d_at, static_cast<const Sample*>(input)});
        });
        d_forward.run(d_at.phases, d_at.spectra, windows);
        d_backend.each(windows, grid.fine_bands, sum_band_power{d_at});
        d_backend.each(1, windows, sum_energy{d_at});
        d_backend.each(windows, grid.size, keep_phase{d_at});
        if (d_in_pieces)
            d_backend.correlate_pieces(d_at, windows);
        else
            correlate_strips(windows);
        d_backend.add_windows(d_at, ceil_div(windows, static_cast<int>(window_multiple())));
        d_backend.each(1, grid.fine_bands, add_band_power{d_at, windows});
    }

    void judge(double windows, double threshold, shift_verdict* verdicts) override
    {
        d_backend.each(d_at.grid.all_bands, d_at.segments(), normalise_sums{d_at, windows});
        d_backend.each(1, d_at.grid.shifts(), judge_shifts{d_at, windows, threshold, verdicts});
    }

    void clear() override
    {
        const cycle_grid& grid = d_at.grid;
        d_device.zero(d_at.sums, sizeof(double) * grid.all_bands * grid.size, stream_id::compute);
        d_device.zero(d_at.power_sums, sizeof(double) * grid.fine_bands, stream_id::compute);
    }

private:
    void correlate_strips(int windows)
    {
        const cycle_grid& grid = d_at.grid;
        const int strips = windows * grid.fine_bands;
        d_backend.each(strips, grid.size, cut_strips{d_at});
        d_inverse->run(d_at.spectra, d_at.phases, windows);
        d_inverse->run(d_at.strips, d_at.spare, strips);
        d_backend.each(strips, grid.size, multiply_strips{d_at});
        d_forward.run(d_at.spare, d_at.strips, strips);
        d_backend.each(windows * grid.all_bands, grid.size, square_cells{d_at});
        d_backend.each(windows * grid.all_bands, d_at.segments(), normalise_segments{d_at});
    }

    template <class T>
    T* own(std::size_t count)
    {
        d_memory.push_back(d_device.allocate<char>(count * sizeof(T)));
        return reinterpret_cast<T*>(d_memory.back().data());
    }

    Backend d_backend;
    device& d_device;
    sample_format d_format;
    std::size_t d_most_windows;
    bool d_in_pieces;
    std::size_t d_strips; ///< Fine bands in a step.
    typename Backend::fft d_forward;
    std::optional<typename Backend::fft> d_inverse; ///< For strips.
    buffer<cycle_band> d_bands;
    buffer<std::uint8_t> d_needed;
    buffer<float> d_taper;
    std::vector<buffer<char>> d_memory;
    arrays d_at{};
};

} // namespace gr::gpudsp::cycle_passes
