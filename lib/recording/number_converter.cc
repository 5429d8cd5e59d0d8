// SPDX-License-Identifier: GPL-3.0-or-later
#include "recording/number_converter.h"

#include "core/arguments.h"

#include <cstring>
#include <type_traits>

namespace gr::gpudsp {

namespace {

using shape = number_converter::shape;

template <class To, class From>
To same_bits(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

/// A number of `Width` bytes, at the top of a word.
template <class Word, std::size_t Width, bool BigEndian>
Word load(const unsigned char* bytes)
{
    if constexpr (Width == sizeof(Word) && !BigEndian) {
        Word word;
        std::memcpy(&word, bytes, Width);
        return word;
    }
    Word word = 0;
    for (std::size_t i = 0; i < Width; ++i)
        word |= Word{bytes[BigEndian ? i : Width - 1 - i]} << 8 * (sizeof(Word) - 1 - i);
    return word;
}

float float_of(std::uint16_t half)
{
    const std::uint32_t magnitude = half & 0x7fffU, sign = (half & 0x8000U) << 16;
    const std::uint32_t bits =
        magnitude < 0x400    ? same_bits<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
        : magnitude < 0x7c00 ? (magnitude << 13) + ((127U - 15U) << 23)
                             : (magnitude << 13) | 0x7f800000U;
    return same_bits<float>(sign | bits);
}

float float_of(std::uint32_t word) { return same_bits<float>(word); }
float float_of(std::uint64_t word) { return static_cast<float>(same_bits<double>(word)); }

enum class route { integer_to_integer, integer_to_float, float_to_float };

template <route Route, class Word>
auto converted(Word word, const shape& how)
{
    const Word integer = word ^ (Word{how.flips_sign} << (8 * sizeof(Word) - 1));
    if constexpr (Route == route::integer_to_integer)
        return integer;
    else if constexpr (Route == route::integer_to_float)
        return static_cast<float>(static_cast<std::make_signed_t<Word>>(integer)) * how.scale;
    else
        return float_of(word);
}

template <route Route, class Word, std::size_t Width, bool BigEndian>
void convert_all(const unsigned char* first, std::size_t count, shape how, void* out)
{
    const auto number = [&](std::size_t index) {
        return converted<Route>(load<Word, Width, BigEndian>(first + index * Width), how);
    };
    auto* to = static_cast<decltype(number(0))*>(out);
    if (how.stride == how.parts) { // One channel, in a loop that the compiler vectorizes.
        for (std::size_t i = 0; i < count * how.parts; ++i)
            to[i] = number(i);
        return;
    }
    for (std::size_t i = 0; i < count; ++i) {
        *to++ = number(i * how.stride);
        if (how.parts == 2)
            *to++ = number(i * how.stride + 1);
    }
}

template <route Route, class Word, std::size_t Width = sizeof(Word)>
number_converter::loop loop_if(const number_encoding& stored)
{
    if (stored.width != Width)
        return nullptr;
    return stored.big_endian ? convert_all<Route, Word, Width, true>
                             : convert_all<Route, Word, Width, false>;
}

/// Null for a width that `Route` does not have.
template <route Route>
number_converter::loop loop_of(const number_encoding& stored)
{
    if constexpr (Route != route::float_to_float) {
        if (stored.width == 1)
            return loop_if<Route, std::uint8_t>(stored);
        if (stored.width == 3)
            return loop_if<Route, std::uint32_t, 3>(stored);
    }
    return stored.width == 2   ? loop_if<Route, std::uint16_t>(stored)
           : stored.width == 4 ? loop_if<Route, std::uint32_t>(stored)
                               : loop_if<Route, std::uint64_t>(stored);
}

number_encoding encoding_of(sample_format format)
{
    const std::size_t width = item_size(format) / (is_complex(format) ? 2 : 1);
    return {width == sizeof(float)         ? number_kind::floating_point
            : format == sample_format::cu8 ? number_kind::unsigned_integer
                                           : number_kind::signed_integer,
            width};
}

} // namespace

number_converter::number_converter(const recording_layout& layout)
{
    const number_encoding wanted = encoding_of(layout.format);
    const number_encoding stored = layout.encoding.value_or(wanted);
    const bool from_float = stored.kind == number_kind::floating_point;
    const bool to_float = wanted.kind == number_kind::floating_point;
    d_loop = from_float ? loop_of<route::float_to_float>(stored)
             : to_float ? loop_of<route::integer_to_float>(stored)
                        : loop_of<route::integer_to_integer>(stored);

    const argument_check check("recording_source");
    check.within("channels", layout.channels, 1, 4096);
    check.within("channel", layout.channel, 0, layout.channels - 1);
    check.that(d_loop != nullptr, "width", stored.width,
               from_float ? "2, 4 or 8" : "1, 2, 3, 4 or 8");
    check.within("headroom", stored.headroom, 0, from_float ? 0 : 8 * stored.width - 1);
    check.that(to_float || (!from_float && stored.width == wanted.width && stored.headroom == 0),
               "format", to_string(layout.format), "cf32 or rf32 for this encoding");

    const std::size_t parts = is_complex(layout.format) ? 2 : 1;
    const int bits = stored.width == 3 ? 32 : 8 * static_cast<int>(stored.width);
    d_shape = {parts, parts * layout.channels,
               (stored.kind == number_kind::unsigned_integer) !=
                   (wanted.kind == number_kind::unsigned_integer),
               std::ldexp(1.0F, 1 - bits + stored.headroom)};
    d_width = stored.width;
    d_first_byte = layout.channel * parts * d_width;
    d_identity = layout.channels == 1 && stored.kind == wanted.kind && d_width == wanted.width &&
                 (!stored.big_endian || d_width == 1);
}

void number_converter::convert(const char* frames, std::size_t count, void* out) const
{
    d_loop(reinterpret_cast<const unsigned char*>(frames) + d_first_byte, count, d_shape, out);
}

} // namespace gr::gpudsp
