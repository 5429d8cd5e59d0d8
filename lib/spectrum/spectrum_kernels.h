// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/make_for_backend.h"
#include "core/pipeline.h"
#include "spectrum/pair_finisher.h"

#include <utility>

namespace gr::gpudsp {

/// What stays fixed for an engine's life.
struct spectrum_layout {
    sample_format format;
    std::size_t fft_size, hop;
    std::vector<float> window; ///< fft_size taps, or a filter bank's multiple of that.
    std::size_t inputs;
    bin_sums kind;         ///< Of one input.
    bool moments;          ///< The kurtosis's sums are read.
    std::size_t most_rows; ///< That one step finishes.

    /// Bins that a transform gives.
    std::size_t fft_bins() const { return is_complex(format) ? fft_size : fft_size / 2 + 1; }

    /// Of sums, in a row.
    int planes() const
    {
        return inputs > 1 ? pair_sums::planes(static_cast<int>(inputs)) : planes_of(kind);
    }

    std::size_t taps_per_channel() const { return window.size() / fft_size; }
};

/// The arithmetic: window, transform, and sums in double that last between steps.
class spectrum_kernels
{
public:
    virtual ~spectrum_kernels() = default;

    static std::unique_ptr<spectrum_kernels> make(cpu_device& cpu, const spectrum_layout& layout);
    static std::unique_ptr<spectrum_kernels> make(cuda_device& gpu, const spectrum_layout& layout);

    /// The most frames that one run may have.
    virtual std::size_t most_frames() const = 0;

    /// Adds the frames of `finisher.run` to their rows, and has `finisher` write the finished ones.
    /// It gets each such row's count of clipped samples, among the first hop of each frame.
    virtual void average(const step_input& input, const pair_finisher& finisher) = 0;

    /// Forgets the open row.
    virtual void clear() = 0;
};

/// What make() gives on the CPU for several inputs.
std::unique_ptr<spectrum_kernels> make_cpu_correlator(cpu_device& cpu,
                                                      const spectrum_layout& layout);

} // namespace gr::gpudsp
