// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/recording.h>

namespace gr::gpudsp {

/// Finds one channel's samples in `packed_frames`, and turns them into floats.
class frame_unpacker
{
public:
    /// Bytes of the file that lie in one frame, and the floats to be taken from them.
    struct piece {
        std::uint64_t first_byte;
        std::size_t bytes, first_bit, numbers;
    };

    /// `frames` must outlive it. Throws std::invalid_argument if they are wrongly described.
    frame_unpacker(const packed_frames& frames, sample_format format);

    /// From 1 to `most` samples from `first` on, in at most `most_bytes`.
    piece find(std::uint64_t first, std::size_t most, std::size_t most_bytes) const;

    void unpack(const piece& found, const char* bytes, float* out) const;

private:
    const packed_frames& d_frames;
    std::size_t d_parts;  ///< Numbers in a sample.
    std::size_t d_stride; ///< Bits in a sample of every channel.
    /// For each value of a byte, the levels of its numbers.
    std::vector<float> d_table;
};

} // namespace gr::gpudsp
