// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace gr::gpudsp {

/// Writes values to bytes or reads them back, so that a class lists its state once, in a method
/// `serialize(archive&)`. Plain structs need none. The bytes are in this processor's order.
class archive
{
public:
    archive() = default; ///< For writing
    explicit archive(std::string bytes) : d_bytes(std::move(bytes)), d_reading(true) {}

    const std::string& bytes() const { return d_bytes; }

    template <class... Values>
    void operator()(Values&... values)
    {
        (pass(values), ...);
    }

    void raw(void* data, std::size_t size)
    {
        if (!d_reading) {
            d_bytes.append(static_cast<const char*>(data), size);
        } else if (size > 0) {
            std::memcpy(data, d_bytes.data() + d_position, available(size));
            d_position += size;
        }
    }

private:
    std::size_t available(std::size_t size) const
    {
        if (d_reading && size > d_bytes.size() - d_position)
            throw std::invalid_argument("what the locator had learnt is cut short");
        return size;
    }

    std::size_t count(std::uint64_t size)
    {
        pass(size);
        return available(size);
    }

    template <class T>
    void pass(T& value)
    {
        if constexpr (std::is_trivially_copyable_v<T>)
            raw(&value, sizeof value);
        else
            value.serialize(*this);
    }

    template <class Sequence>
    void pass_each(Sequence& values)
    {
        values.resize(count(values.size()));
        for (auto& value : values)
            pass(value);
    }

    void pass(std::string& values) { pass_each(values); }

    template <class T>
    void pass(std::vector<T>& values)
    {
        pass_each(values);
    }

    template <class T>
    void pass(std::deque<T>& values)
    {
        pass_each(values);
    }

    template <class Key, class T>
    void pass(std::map<Key, T>& values)
    {
        std::vector<Key> keys;
        for (const auto& entry : values)
            keys.push_back(entry.first);
        pass(keys);
        if (d_reading)
            values.clear();
        for (const Key& key : keys)
            pass(values[key]);
    }

    std::string d_bytes;
    std::size_t d_position = 0;
    bool d_reading = false;
};

} // namespace gr::gpudsp
