// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/pipeline.h"
#include "core/stored_sample.h"
#include "dsp/complex.h"
#include "dsp/interval.h"

namespace gr::gpudsp {

inline interval interval_of(const step_input& input)
{
    return {static_cast<std::int64_t>(input.first),
            static_cast<std::int64_t>(input.first + input.count)};
}

/// The DC offset of a stream: a ring with one value for each block of samples.
struct dc_view {
    const kernel_complex* values = nullptr; ///< Null if there is no offset.
    int shift = 0;                          ///< A block has 2^shift samples.
    std::int64_t mask = 0;                  ///< The ring's size less 1.

    GPUDSP_INLINE kernel_complex at(std::int64_t position) const
    {
        return values != nullptr ? values[(position >> shift) & mask] : kernel_complex{0, 0};
    }

    /// Subtracts it from the samples `part`, which lie at `x`. Only for host memory.
    void subtract(const interval& part, cfloat* x) const
    {
        for (std::int64_t first = part.begin; first < part.end && values != nullptr;) {
            const std::int64_t end = std::min(((first >> shift) + 1) << shift, part.end);
            if (const cfloat offset(at(first).x, at(first).y); offset != 0.0F)
                for (std::int64_t i = first - part.begin; i < end - part.begin; ++i)
                    x[i] -= offset;
            first = end;
        }
    }
};

/// A part of a stream in the back end's memory.
struct stream_view {
    const void* data;
    sample_format format;
    interval held;

    /// 0 outside of what is held, and for a sample that is not finite.
    template <class Stored>
    GPUDSP_INLINE kernel_complex at(std::int64_t position, const dc_view& less = {}) const
    {
        if (!held.holds(position))
            return {0, 0};
        const Stored stored = static_cast<const Stored*>(data)[position - held.begin];
        const kernel_complex offset = less.at(position);
        const kernel_complex value{stored.real() - offset.x, stored.imag() - offset.y};
        return value.is_finite() ? value : kernel_complex{0, 0};
    }

    /// Decodes `wanted` into `out`, with 0 outside of what is held. Only for host memory.
    void read(const interval& wanted, cfloat* out, const dc_view& less = {}) const
    {
        const interval present = wanted.within(held);
        if (present.size() < wanted.size())
            std::fill_n(out, wanted.size(), cfloat());
        if (present.size() <= 0)
            return;
        const std::size_t skipped = (present.begin - held.begin) * item_size(format);
        out += present.begin - wanted.begin;
        decode(format, static_cast<const char*>(data) + skipped, present.size(), out);
        less.subtract(present, out);
    }
};

/// A frame is divided by this, so that no gain of the receiver overflows a square.
GPUDSP_INLINE float frame_scale(float largest) { return largest > 1e-36F ? largest : 1.0F; }

} // namespace gr::gpudsp
