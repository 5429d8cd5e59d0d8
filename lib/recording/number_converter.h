// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/recording.h>

namespace gr::gpudsp {

/// Turns one channel of stored samples into a format of the engines.
class number_converter
{
public:
    /// Throws std::invalid_argument if the layout's encoding cannot become its format.
    explicit number_converter(const recording_layout& layout);

    /// Bytes of one sample of every channel.
    std::size_t frame() const { return d_shape.stride * d_width; }

    /// Whether the stored bytes are the delivered ones already.
    bool is_identity() const { return d_identity; }

    void convert(const char* frames, std::size_t count, void* out) const;

    struct shape {
        std::size_t parts;  ///< Numbers in a sample.
        std::size_t stride; ///< Numbers in a frame.
        bool flips_sign;    ///< Of an integer.
        float scale;        ///< Of an integer that becomes a float.
    };
    using loop = void (*)(const unsigned char* first, std::size_t count, shape, void* out);

private:
    shape d_shape{};
    std::size_t d_width, d_first_byte;
    bool d_identity;
    loop d_loop;
};

} // namespace gr::gpudsp
