// SPDX-License-Identifier: GPL-3.0-or-later
#include "recording/frame_unpacker.h"

#include "core/arguments.h"

#include <algorithm>
#include <cstring>

namespace gr::gpudsp {

namespace {

/// Returns how many numbers it wrote.
template <std::size_t InByte>
std::size_t unpack_whole_bytes(const unsigned char* codes, std::size_t numbers, const float* table,
                               float* out)
{
    for (std::size_t i = 0; i < numbers / InByte; ++i)
        std::memcpy(out + i * InByte, table + codes[i] * InByte, sizeof(float) * InByte);
    return numbers / InByte * InByte;
}

} // namespace

frame_unpacker::frame_unpacker(const packed_frames& frames, sample_format format)
    : d_frames(frames), d_parts(is_complex(format) ? 2 : 1),
      d_stride(frames.channels * d_parts * frames.bits)
{
    const argument_check check("recording_source");
    const std::size_t bits = frames.bits;
    check.that(item_size(format) == d_parts * sizeof(float), "format", to_string(format),
               "cf32 or rf32 for packed frames");
    check.that(bits == 1 || bits == 2 || bits == 4 || bits == 8, "bits", bits, "1, 2, 4 or 8");
    check.within("the number of levels", frames.levels.size(), 1U << bits, 1U << bits);
    check.within("channels", frames.channels, 1, 1 << 24);
    check.within("channel", frames.channel, 0, frames.channels - 1);
    check.within("a frame's samples", frames.samples, 1, 1 << 30);
    check.that(!frames.runs.empty() && frames.runs[0].first_frame == 0, "the first run", "missing",
               "that of frame 0");
    for (std::size_t byte = 0; byte < 256; ++byte)
        for (std::size_t bit = 0; bit < 8; bit += bits)
            d_table.push_back(frames.levels[(byte >> bit) % frames.levels.size()]);
}

frame_unpacker::piece frame_unpacker::find(std::uint64_t first, std::size_t most,
                                           std::size_t most_bytes) const
{
    const std::uint64_t frame = first / d_frames.samples, within = first % d_frames.samples;
    const auto run = std::prev(std::upper_bound(
        d_frames.runs.begin() + 1, d_frames.runs.end(), frame,
        [](std::uint64_t wanted, const auto& each) { return wanted < each.first_frame; }));
    const std::size_t fit = std::max<std::size_t>(1, 8 * (most_bytes - 1) / d_stride);
    const std::size_t count = std::min<std::uint64_t>({most, fit, d_frames.samples - within});
    const std::size_t sample_bits = d_parts * d_frames.bits;
    const std::uint64_t bit = within * d_stride + d_frames.channel * sample_bits;
    return {run->first_byte + (frame - run->first_frame) * run->stride + bit / 8,
            (bit % 8 + (count - 1) * d_stride + sample_bits + 7) / 8, bit % 8, count * d_parts};
}

void frame_unpacker::unpack(const piece& found, const char* bytes, float* out) const
{
    const auto* codes = reinterpret_cast<const unsigned char*>(bytes);
    const std::size_t bits = d_frames.bits, mask = d_frames.levels.size() - 1;
    std::size_t done = 0;
    if (d_frames.channels == 1 && found.first_bit == 0) {
        const auto loop = bits == 1   ? unpack_whole_bytes<8>
                          : bits == 2 ? unpack_whole_bytes<4>
                          : bits == 4 ? unpack_whole_bytes<2>
                                      : unpack_whole_bytes<1>;
        done = loop(codes, found.numbers, d_table.data(), out);
    }
    const float* levels = d_frames.levels.data();
    const auto level = [&](std::size_t bit) { return levels[(codes[bit / 8] >> bit % 8) & mask]; };
    for (std::size_t bit = found.first_bit + done * bits; done < found.numbers; bit += d_stride) {
        out[done++] = level(bit);
        if (d_parts == 2)
            out[done++] = level(bit + bits);
    }
}

} // namespace gr::gpudsp
