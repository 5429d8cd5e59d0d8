// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

/// The binary interface of DLPack 1.x, by which Python's array libraries lend one another memory.
namespace gr::gpudsp::dlpack {

enum device_kind : std::int32_t { cpu = 1, cuda = 2, cuda_pinned = 3, cuda_managed = 13 };

enum type_code : std::uint8_t {
    signed_integer = 0,
    unsigned_integer = 1,
    floating = 2,
    bfloat = 4,
    complex = 5,
    boolean = 6
};

struct location {
    std::int32_t kind, index;
};

struct element {
    std::uint8_t code, bits;
    std::uint16_t lanes;
};

struct tensor {
    void* data;
    location where;
    std::int32_t axes;
    element type;
    std::int64_t* shape;
    std::int64_t* strides; ///< In elements. Null means row-major.
    std::uint64_t byte_offset;
};

/// Whoever takes a loan renames its capsule from `offered` to `taken`, and calls `deleter` once.
struct loan {
    static constexpr const char* offered = "dltensor_versioned";
    static constexpr const char* taken = "used_dltensor_versioned";

    std::uint32_t major = 1, minor = 0;
    void* context = nullptr;
    void (*deleter)(loan*) = nullptr;
    std::uint64_t flags = 0;
    tensor array{};
};

/// A loan from before DLPack 1.0.
struct legacy_loan {
    static constexpr const char* offered = "dltensor";
    static constexpr const char* taken = "used_dltensor";

    tensor array{};
    void* context = nullptr;
    void (*deleter)(legacy_loan*) = nullptr;
};

} // namespace gr::gpudsp::dlpack
