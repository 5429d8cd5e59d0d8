// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectrum/bin_statistics.h"

namespace gr::gpudsp {

/// Makes the results of a run's finished rows. Both back ends run this code.
struct row_finisher {
    /// After the planes of the remembered sums come these, and then one count of clipped samples.
    /// All but the first are for gathering.
    enum plane_after_sums { weights, kept_frames, powers, squared_powers, further_planes };

    bin_scale scale;
    frame_run run;
    spectrum_averaging mode;
    bin_sums kind;
    bool gives_kurtosis, gathers;
    gathering blocks;
    int bins, fft_bins;
    int rows;       ///< Finished by this run.
    double* memory; ///< For gathering, and for modes other than linear.
    std::uint64_t* clipped;
    float* out;

    /// Sums that the averaging mode applies to.
    GPUDSP_INLINE int averaged_planes() const { return kind == bin_sums::paired ? 4 : 1; }

    /// Writes bin `bin` of `row` from that row's planes of sums. If there is a memory, a bin's
    /// rows must come in order.
    GPUDSP_INLINE void write(const double* sums, int row, int bin) const
    {
        sums += scale.fft_bin(bin);
        if (gathers) {
            gather(sums, bin);
            if (blocks.closes > 0)
                close(bin);
            return;
        }
        const auto frames = static_cast<double>(run.averages);
        const std::size_t at = static_cast<std::size_t>(row) * bins + bin;
        const std::size_t plane = static_cast<std::size_t>(rows) * bins;
        if (gives_kurtosis)
            out[plane + at] =
                static_cast<float>(kurtosis(sums[fft_bins], sums[2 * fft_bins], frames, bin));
        means mean{};
        if (memory != nullptr)
            mean = remembered(sums, row, bin);
        else
            for (int i = 0; i < 4; ++i)
                if (i < averaged_planes())
                    mean[i] = sums[i * fft_bins] / frames;
        write_levels(mean, at, plane, bin);
    }

    /// Takes a row's count of clipped samples, in the same order.
    GPUDSP_INLINE void write_clipped(int row, std::uint64_t count) const
    {
        if (!gathers) {
            clipped[row] = count;
            return;
        }
        double& total = after_sums(further_planes, 0);
        total += static_cast<double>(count);
        if (blocks.closes > 0) {
            *clipped = static_cast<std::uint64_t>(total);
            total = 0;
        }
    }

private:
    using means = std::array<double, 4>;

    GPUDSP_INLINE double& after_sums(int plane, int bin) const
    {
        return memory[static_cast<std::size_t>(averaged_planes() + plane) * bins + bin];
    }

    GPUDSP_INLINE bool holds() const { return mode >= spectrum_averaging::max_hold; }

    GPUDSP_INLINE void write_levels(const means& mean, std::size_t at, std::size_t plane,
                                    int bin) const
    {
        out[at] = scale.level(mean[0], bin);
        if (kind != bin_sums::paired)
            return;
        out[plane + at] = scale.level(mean[1], bin);
        out[2 * plane + 2 * at] = scale.cross(mean[2], bin);
        out[2 * plane + 2 * at + 1] = scale.cross(mean[3], bin);
        const double product = mean[0] * mean[1];
        const double coherence =
            product == 0 ? 0 : (mean[2] * mean[2] + mean[3] * mean[3]) / product;
        out[4 * plane + at] = static_cast<float>(coherence > 1 ? 1 : coherence);
    }

    /// The unbiased estimator: 1 for Gaussian noise, 0 for a steady tone, more for bursts.
    GPUDSP_INLINE double kurtosis(double sum, double squares, double m, int bin) const
    {
        if (m <= 1 || sum == 0)
            return 1; // Nothing speaks against noise.
        return ((scale.is_real(bin) ? m / 2 : m) + 1) / (m - 1) * (m * squares / (sum * sum) - 1);
    }

    /// A minimum may hold an infinity, which is the reciprocal of 0.
    GPUDSP_INLINE bool is_spoilt(const double* sums) const
    {
        double total = 0;
        for (int i = 0; i < averaged_planes(); ++i)
            total += sums[i * fft_bins];
        return holds() ? total != total : total - total != 0;
    }

    GPUDSP_INLINE means read_memory(int bin) const
    {
        means mean{};
        for (int i = 0; i < 4; ++i)
            if (i < averaged_planes())
                mean[i] = memory[i * bins + bin];
        if (mode == spectrum_averaging::min_hold && mean[0] != 0)
            mean[0] = 1 / mean[0];
        return mean;
    }

    /// Takes the row into the memory, unless it is not finite, and reads the memory.
    GPUDSP_INLINE means remembered(const double* sums, int row, int bin) const
    {
        if (is_spoilt(sums))
            return {NAN, NAN, NAN, NAN};
        double* kept = memory + bin;
        if (holds()) {
            kept[0] = larger(kept[0], sums[0]);
            return read_memory(bin);
        }
        double& weight = after_sums(weights, bin);
        const auto frames = static_cast<double>(run.averages);
        const auto growing = static_cast<double>(run.growing(row, run.averages));
        const double added =
            run.growth == 0 ? frames
                            : frames - growing + expm1(run.growth * growing) / -expm1(-run.growth);
        // Past frames count as the running mean's share of a full average, and no more.
        const double room = run.growth == 0 ? 0 : -1 / expm1(-run.growth);
        const double old = weight < room ? weight : room;
        for (int i = 0; i < averaged_planes(); ++i)
            kept[i * bins] = (old * kept[i * bins] + sums[i * fft_bins]) / (old + added);
        weight = run.growth == 0 || old + frames < room ? old + frames : room;
        return read_memory(bin);
    }

    /// The kurtosis of Gaussian noise is independent of its mean power, so the blocks that are
    /// kept have no bias.
    GPUDSP_INLINE void gather(const double* sums, int bin) const
    {
        const auto frames = static_cast<double>(blocks.frames);
        if (kind == bin_sums::detailed) {
            const double sum = sums[fft_bins], squares = sums[2 * fft_bins];
            after_sums(powers, bin) += sum;
            after_sums(squared_powers, bin) += squares;
            const double value = kurtosis(sum, squares, frames, bin);
            if (!scale.is_real(bin) &&
                (value < blocks.limits.lowest || value > blocks.limits.highest))
                return;
        }
        if (blocks.left_out || is_spoilt(sums))
            return;
        after_sums(kept_frames, bin) += frames;
        const double weight = after_sums(weights, bin) += frames;
        const double share =
            weight > blocks.filled && weight > frames ? blocks.renewed : frames / weight;
        for (int i = 0; i < averaged_planes(); ++i) {
            double& kept = memory[i * bins + bin];
            const double sum = sums[i * fft_bins];
            kept = holds() ? larger(kept, sum) : kept + share * (sum / frames - kept);
        }
    }

    GPUDSP_INLINE void close(int bin) const
    {
        const auto frames = static_cast<double>(blocks.closes);
        const bool missing = after_sums(weights, bin) == 0;
        write_levels(missing ? means{NAN, NAN, NAN, NAN} : read_memory(bin), bin, bins, bin);
        if (gives_kurtosis)
            out[bins + bin] = static_cast<float>(
                kurtosis(after_sums(powers, bin), after_sums(squared_powers, bin), frames, bin));
        const int before = kind == bin_sums::paired ? 5 : gives_kurtosis ? 2 : 1;
        out[before * bins + bin] = static_cast<float>(after_sums(kept_frames, bin) / frames);
        const int first = mode == spectrum_averaging::linear ? -averaged_planes() : kept_frames;
        for (int plane = first; plane < further_planes; ++plane)
            after_sums(plane, bin) = 0;
    }
};

} // namespace gr::gpudsp
