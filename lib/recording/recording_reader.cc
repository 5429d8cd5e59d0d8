// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/recording.h>

#include "core/arguments.h"
#include "recording/frame_unpacker.h"
#include "recording/number_converter.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace gr::gpudsp {

namespace {

/// Bytes that are converted at a time: few enough to stay in a core's cache meanwhile.
constexpr std::size_t scratch_bytes = 1 << 18;

class input_file
{
public:
    /// O_NONBLOCK means nothing to a file, and keeps a FIFO from waiting for a writer.
    explicit input_file(const std::string& path)
        : d_path(path), d_descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))
    {
        if (d_descriptor < 0)
            fail(errno, "");
        posix_fadvise(d_descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    }
    ~input_file() { close(d_descriptor); }
    input_file(const input_file&) = delete;
    input_file& operator=(const input_file&) = delete;

    std::uint64_t size() const
    {
        const off_t end = lseek(d_descriptor, 0, SEEK_END);
        if (end < 0)
            fail(errno, ": its size is unknown");
        return end;
    }

    /// Returns 0 at the end.
    std::size_t read(std::uint64_t first_byte, char* into, std::size_t size) const
    {
        while (true) {
            const ssize_t count = pread(d_descriptor, into, size, static_cast<off_t>(first_byte));
            if (count >= 0)
                return count;
            if (const int code = errno; code != EINTR)
                fail(code, text(": byte ", first_byte, " cannot be read"));
        }
    }

private:
    [[noreturn]] void fail(int code, const std::string& what) const
    {
        throw std::system_error(code, std::generic_category(), d_path + what);
    }

    std::string d_path;
    int d_descriptor;
};

/// Negates the numbers at odd positions, where `first` is the position of the first.
void mirror(std::int8_t* numbers, std::uint64_t first, std::size_t count)
{
    // Every number is written, so that the compiler vectorizes the loop.
    auto odd = static_cast<std::uint8_t>(first);
    for (std::size_t i = 0; i < count; ++i, ++odd) {
        const auto negated = static_cast<std::int8_t>(-std::max<std::int8_t>(numbers[i], -127));
        numbers[i] = odd % 2 ? negated : numbers[i];
    }
}

class reader final : public recording_reader
{
public:
    explicit reader(recording_layout layout) : d_layout(std::move(layout)), d_converter(d_layout)
    {
        check_segments();
        const argument_check check("recording_source");
        const sample_format format = d_layout.format;
        check.that(!d_layout.mirrored || format == sample_format::ci8 ||
                       format == sample_format::ri8,
                   "format", to_string(format), "ci8 or ri8 to be mirrored");
        if (d_layout.frames) {
            check.that(d_layout.samples && !d_layout.read && d_converter.is_identity(), "frames",
                       "given", "in a file, with samples, one channel and no other encoding");
            d_unpacker.emplace(*d_layout.frames, format);
        }
        if (d_layout.read)
            return;
        d_file = std::make_unique<input_file>(d_layout.path);
        if (!d_layout.samples) {
            const recording_segment& last = d_layout.segments.back();
            const std::uint64_t bytes = std::max(d_file->size(), last.first_byte) - last.first_byte;
            d_layout.samples = last.start + bytes / d_converter.frame();
        }
    }

    const recording_layout& layout() const override { return d_layout; }

    std::vector<recording_segment>::const_iterator segment_of(std::uint64_t sample) const override
    {
        return std::prev(std::upper_bound(
            d_layout.segments.begin(), d_layout.segments.end(), sample,
            [](std::uint64_t wanted, const auto& segment) { return wanted < segment.start; }));
    }

    std::optional<std::size_t> read(std::uint64_t first, std::size_t most, void* out) const override
    {
        const std::optional<std::size_t> count = read_as_stored(first, most, out);
        if (const std::size_t parts = is_complex(d_layout.format) ? 2 : 1; d_layout.mirrored)
            mirror(static_cast<std::int8_t*>(out), first * parts, count.value_or(0) * parts);
        return count;
    }

private:
    static char* scratch()
    {
        thread_local std::vector<char> bytes(scratch_bytes);
        return bytes.data();
    }

    std::optional<std::size_t> read_as_stored(std::uint64_t first, std::size_t most,
                                              void* out) const
    {
        const std::size_t frame = d_converter.frame();
        const auto segment = segment_of(first);
        if (const auto next = std::next(segment); next != d_layout.segments.end())
            most = std::min<std::uint64_t>(most, next->start - first);
        const std::uint64_t first_byte = segment->first_byte + (first - segment->start) * frame;
        if (d_unpacker) {
            const auto piece = d_unpacker->find(first_byte / frame, most, scratch_bytes);
            read_at_least(piece.bytes, piece.first_byte, scratch(), piece.bytes);
            d_unpacker->unpack(piece, scratch(), static_cast<float*>(out));
            return piece.numbers * sizeof(float) / frame;
        }
        if (d_converter.is_identity())
            return read_frames(first_byte, most, static_cast<char*>(out));

        const std::optional<std::size_t> count =
            read_frames(first_byte, std::min(most, scratch_bytes / frame), scratch());
        d_converter.convert(scratch(), count.value_or(0), out);
        return count;
    }

    void check_segments() const
    {
        const argument_check check("recording_source");
        const std::vector<recording_segment>& segments = d_layout.segments;
        check.that(!segments.empty(), "segments", "empty", "one or more");
        check.that(segments[0].start == 0, "the first segment's start", segments[0].start, "0");
        std::uint64_t before = 0;
        for (const recording_segment& segment : segments) {
            if (segment.start < before)
                check.that(false, "a segment's start", segment.start, text(before, " or more"));
            if (segment.sample_rate)
                check.positive("sample_rate", *segment.sample_rate);
            before = segment.start;
        }
    }

    std::optional<std::size_t> read_frames(std::uint64_t first_byte, std::size_t most,
                                           char* into) const
    {
        const std::size_t frame = d_converter.frame(), size = most * frame;
        if (!d_layout.samples) {
            const std::optional<std::size_t> bytes = d_layout.read(first_byte, into, size);
            return bytes ? std::optional(*bytes / frame) : std::nullopt;
        }
        return read_at_least(frame, first_byte, into, size) / frame;
    }

    std::size_t read_at_least(std::size_t least, std::uint64_t first_byte, char* into,
                              std::size_t size) const
    {
        std::size_t done = 0;
        while (done < least) {
            const std::size_t bytes =
                d_file ? d_file->read(first_byte + done, into + done, size - done)
                       : d_layout.read(first_byte + done, into + done, size - done).value_or(0);
            if (bytes == 0)
                throw std::invalid_argument(d_layout.path + ": the file shrank while it was read");
            done += bytes;
        }
        return done;
    }

    recording_layout d_layout;
    number_converter d_converter;
    std::optional<frame_unpacker> d_unpacker;
    std::unique_ptr<input_file> d_file;
};

} // namespace

std::unique_ptr<recording_reader> recording_reader::open(recording_layout layout)
{
    return std::make_unique<reader>(std::move(layout));
}

} // namespace gr::gpudsp
