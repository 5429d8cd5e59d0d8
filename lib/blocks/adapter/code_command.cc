// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/code_command.h"

#include "blocks/adapter/field_reader.h"

#include <cctype>

namespace gr::gpudsp {

namespace {

void require(bool holds, const char* otherwise)
{
    if (!holds)
        throw std::invalid_argument(otherwise);
}

/// Most significant bit first, as in a codes file.
std::vector<std::uint8_t> bits_of_hex(std::string digits)
{
    if (digits.rfind("0x", 0) == 0 || digits.rfind("0X", 0) == 0)
        digits.erase(0, 2);
    std::vector<std::uint8_t> bits;
    for (const char digit : digits) {
        require(std::isxdigit(static_cast<unsigned char>(digit)) != 0,
                "its hex is not hexadecimal");
        const int value = std::stoi(std::string(1, digit), nullptr, 16);
        for (int place = 3; place >= 0; --place)
            bits.push_back((value >> place) & 1);
    }
    return bits;
}

std::vector<std::uint8_t> bits_of(const pmt::pmt_t& listed)
{
    constexpr const char* fault = "its bits are not a vector of 0 and 1";
    if (pmt::is_u8vector(listed))
        return pmt::u8vector_elements(listed);
    require(pmt::is_vector(listed) || pmt::is_tuple(listed), fault);
    const pmt::pmt_t tuple = pmt::to_tuple(listed);
    std::vector<std::uint8_t> bits(pmt::length(tuple));
    for (std::size_t i = 0; i < bits.size(); ++i) {
        const pmt::pmt_t bit = pmt::tuple_ref(tuple, i);
        require(pmt::is_integer(bit) && (pmt::to_long(bit) == 0 || pmt::to_long(bit) == 1), fault);
        bits[i] = static_cast<std::uint8_t>(pmt::to_long(bit));
    }
    return bits;
}

} // namespace

code_command read_code_command(const pmt::pmt_t& message)
{
    require(pmt::is_dict(message), "it is not a dictionary");
    const auto has = [&](const char* key) { return pmt::dict_has_key(message, pmt::intern(key)); };
    const auto value = [&](const char* key) {
        return pmt::dict_ref(message, pmt::intern(key), pmt::PMT_NIL);
    };
    require(has("add") != has("remove"), "it must have either add or remove");
    code_command command{has("add"), {}, {}};
    const field_reader read{message};
    read(command.adds ? "add" : "remove", command.code.name);
    std::size_t keys = 1;
    if (command.adds) {
        require(has("bits") != has("hex"), "it must have either bits or hex");
        std::string digits;
        if (has("hex"))
            read("hex", digits);
        command.code.bits = has("hex") ? bits_of_hex(digits) : bits_of(value("bits"));
        if (has("period")) {
            require(pmt::is_real(value("period")) || pmt::is_integer(value("period")),
                    "its period is not a number");
            command.period = pmt::to_double(value("period"));
        }
        keys = command.period ? 3 : 2;
    }
    require(pmt::length(message) == keys, "it has a key that means nothing here");
    return command;
}

} // namespace gr::gpudsp
