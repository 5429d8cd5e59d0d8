// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/make_for_backend.h"
#include "core/stored_sample.h"
#include "dsp/complex.h"

namespace gr::gpudsp {

/// A row is computed in three steps. The samples under the taps are weighted and folded into
/// `size` points. Those are rotated, so that sample n lands on point n mod `size`, which gives each
/// channel a phase that runs on from row to row. Their DFT holds the channels.
struct channelizer_shape {
    sample_format format;
    int size; ///< Points of the DFT.
    int taps_per_channel, oversampling;
    int channels;  ///< Those that the input has: for real samples, about half of `size`.
    int first_bin; ///< The bin of channel 0.
    int most_rows; ///< In a task.

    GPUDSP_INLINE int decimation() const { return size / oversampling; }

    /// The samples under the taps of so many successive rows.
    GPUDSP_INLINE int samples_for(int rows) const
    {
        return (rows - 1) * decimation() + size * taps_per_channel;
    }

    /// `index` modulo `size`, if it is below twice that.
    GPUDSP_INLINE int wrapped(int index) const { return index < size ? index : index - size; }

    /// A channel's value, from a row's DFT.
    template <class Complex>
    GPUDSP_INLINE Complex channel_of(const Complex* bins, int channel) const
    {
        const Complex bin = bins[wrapped(first_bin + channel)];
        const bool doubled = !is_complex(format) && channel > 0 && 2 * channel < size;
        return doubled ? Complex{2 * bin.x, 2 * bin.y} : bin;
    }
};

/// One call of the kernels. Row j has the samples from j * decimation on under its taps.
struct channelizer_task {
    const void* stored; ///< Sample `zeros`.
    int zeros;          ///< Samples that lie before the stream's start.
    int rows;
    int rotation;            ///< The point on which sample 0 lands.
    std::uint64_t first_row; ///< Rows of the stream before these.
    void* out;               ///< [most_rows, channels], or if some are kept, [kept, rows].

    GPUDSP_INLINE int rotation_of(int row, const channelizer_shape& shape) const
    {
        return shape.wrapped(rotation + (row & (shape.oversampling - 1)) * shape.decimation());
    }
};

struct channelizer_plan {
    channelizer_shape shape;
    std::vector<float> taps;
    std::vector<int> kept;
};

class channelizer_kernels
{
public:
    virtual ~channelizer_kernels() = default;

    virtual void run(const channelizer_task& task) = 0;

    static std::unique_ptr<channelizer_kernels> make(cpu_device& cpu, const channelizer_plan& plan);
    static std::unique_ptr<channelizer_kernels> make(cuda_device& gpu,
                                                     const channelizer_plan& plan);
};

} // namespace gr::gpudsp
