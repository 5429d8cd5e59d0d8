// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_format.h>

#include "classify/features/workspace.h"
#include "classify/series.h"
#include "core/make_for_backend.h"
#include "dsp/interval.h"

namespace gr::gpudsp::classify {

/// Samples of a segment.
using span = basic_interval<std::size_t>;

constexpr int trace_block = 32, frames_in_run = 8;

void launch_transform(cuda_device& gpu, kernel_complex* in, kernel_complex* out, int size);

/// What a segment's stored samples add up to.
struct segment_sums {
    std::vector<cdouble> means; ///< Of equal parts.
    double power = 0;           ///< Not finite if a sample is not.
};

/// A stretch of the stream in a back end's memory, and the means to work on it there. Only what
/// decisions need comes to the host.
///
/// A *task* is a function of a group's workspace (features/workspace.h) and of a number.
class segment
{
public:
    /// It allocates again only for more than `longest` samples.
    segment(device& on, std::size_t longest);

    device& backend() const { return d_device; }
    std::size_t size() const { return d_count; }
    const kernel_complex* samples() const { return d_samples.data(); }

    /// Room for transform_size(size()) values, which any call may overwrite.
    kernel_complex* scratch() const { return d_scratch.data(); }

    /// Host memory that the back end writes to, and that any call may overwrite. It holds the
    /// longest extract, and a float for each cell of the spectrogram.
    template <class T>
    T* results() const
    {
        return reinterpret_cast<T*>(d_results.data());
    }

    /// Host memory that the back end reads from. It holds a float for each bin of the spectrogram,
    /// or two ints for each cell of a density.
    template <class T>
    T* arguments() const
    {
        return reinterpret_cast<T*>(d_arguments.data());
    }

    void resize(std::size_t count);

    /// `stored` lies in the back end's memory.
    segment_sums sums_of(const void* stored, sample_format format, int parts);

    /// Makes the samples `stored` times `gain`, less `offset`. Returns the power of each whole
    /// block of trace_block.
    values load(const void* stored, sample_format format, double gain, cfloat offset);

    /// Every `step`th sample of `time`.
    series sampled(span time, std::size_t step);

    /// Queues an unnormalised forward FFT of the scratch. `size` comes from transform_size().
    void transform_scratch(kernel_complex* bins, std::size_t size);

    /// Waits for the queued work, and leaves the core to other segments' threads meanwhile.
    void wait();

    /// Runs the tasks below `count`, each with `bytes` of workspace, and waits for them.
    /// Defined in tasks.h.
    template <class Task>
    void run(const Task& task, std::size_t count = 1, std::size_t bytes = workspace_size);

private:
    static constexpr int workspace_size = 4 << 20;

    device& d_device;
    std::size_t d_count = 0;
    buffer<kernel_complex> d_samples, d_scratch, d_results;
    buffer<char> d_workspace, d_arguments;
    std::unique_ptr<event> d_done = d_device.make_event();
};

} // namespace gr::gpudsp::classify
