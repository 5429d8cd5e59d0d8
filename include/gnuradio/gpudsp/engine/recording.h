// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_clock.h>
#include <gnuradio/gpudsp/engine/sample_format.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gr::gpudsp {

enum class number_kind { signed_integer, unsigned_integer, floating_point };

/// How a file stores a real sample, or each of I and Q.
struct number_encoding {
    number_kind kind = number_kind::signed_integer;
    std::size_t width = 2; ///< Bytes: 1, 2, 3, 4 or 8 of an integer, and 2, 4 or 8 of a float.
    bool big_endian = false;
    int headroom = 0; ///< Bits at the top of an integer that lie above full scale.
};

/// Samples that lie together in the file, up to the next segment.
struct recording_segment {
    std::uint64_t start = 0; ///< Its first sample, counted through the recording.
    std::uint64_t first_byte = 0;
    std::optional<double> sample_rate, frequency; ///< Hz
    std::optional<timestamp> time;                ///< Of its first sample.
};

/// Frames of numbers that are packed into bytes from the lowest bit up, as in VDIF.
struct packed_frames {
    /// Frames that lie evenly in the file, up to the next run.
    struct run {
        std::uint64_t first_frame = 0; ///< Counted through the recording.
        std::uint64_t first_byte = 0;  ///< Of its samples.
        std::int64_t stride = 0;       ///< Bytes from one frame to the next.
    };
    std::vector<run> runs;     ///< In order, from frame 0.
    std::size_t samples = 0;   ///< Of each channel in a frame.
    std::size_t bits = 2;      ///< Of a number: 1, 2, 4 or 8.
    std::vector<float> levels; ///< The value of each of the 2^bits codes.
    std::size_t channels = 1;  ///< Interleaved sample by sample.
    std::size_t channel = 0;   ///< The one that is read.
};

/// Where a recording's samples lie, and how they are stored.
struct recording_layout {
    std::string path;
    sample_format format = sample_format::cf32; ///< In which the samples are delivered.
    /// If it differs from `format`. Anything becomes a float, and an integer also becomes an
    /// integer of its width. Full scale stays full scale.
    std::optional<number_encoding> encoding;
    std::size_t channels = 1; ///< Interleaved sample by sample.
    std::size_t channel = 0;  ///< The one that is read.
    /// In each channel. By default, as many as the file holds, or as `read` gives.
    std::optional<std::uint64_t> samples;
    std::vector<recording_segment> segments = {{}}; ///< In order, from sample 0.
    /// The spectrum is stored reversed, as in a lower side band, and is turned back: complex
    /// samples are conjugated, and every second real one is negated. For ci8 and ri8.
    bool mirrored = false;
    /// If given, the rest describes the floats of its channel, as if they alone filled the file.
    /// It needs `samples`.
    std::optional<packed_frames> frames;

    /// Takes the place of the file, for an archive or a pipe; `path` then only names it. Writes up
    /// to `size` bytes from `first_byte` on, and returns how many, or nothing at the end. One
    /// thread calls it at a time. Without `samples` it must give whole samples of all channels,
    /// and should return 0 after a short wait if none have arrived.
    std::function<std::optional<std::size_t>(std::uint64_t first_byte, char* into,
                                             std::size_t size)>
        read;
};

/// Reads and converts a recording's samples. Unconverted ones are not copied on the way.
class recording_reader
{
public:
    /// Throws std::invalid_argument for a wrong layout, and std::system_error if the file cannot
    /// be opened.
    static std::unique_ptr<recording_reader> open(recording_layout layout);

    virtual ~recording_reader() = default;

    /// With `samples` filled in, unless it is a pipe.
    virtual const recording_layout& layout() const = 0;

    /// The segment that holds `sample`.
    virtual std::vector<recording_segment>::const_iterator
    segment_of(std::uint64_t sample) const = 0;

    /// Writes from 1 to `most` samples, from `first` on, and returns how many. A pipe may give 0,
    /// and gives nothing at its end. Several threads may read a file at once.
    ///
    /// Throws std::invalid_argument if the file has shrunk, and std::system_error if a read fails.
    virtual std::optional<std::size_t> read(std::uint64_t first, std::size_t most,
                                            void* out) const = 0;
};

} // namespace gr::gpudsp
