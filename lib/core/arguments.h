// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/text.h>

#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <stdexcept>
#include <string>

namespace gr::gpudsp {

/// Checks one owner's arguments. A failure reads "OWNER: NAME is VALUE, but must be RULE".
class argument_check
{
public:
    explicit argument_check(std::string owner) : d_owner(std::move(owner)) {}

    template <class Value>
    void that(bool holds, const char* name, const Value& value, const std::string& rule) const
    {
        if (!holds)
            throw std::invalid_argument(
                text(d_owner, ": ", name, " is ", value, ", but must be ", rule));
    }

    template <class Value, class Low, class High>
    void within(const char* name, Value value, Low low, High high) const
    {
        that(value >= static_cast<Value>(low) && value <= static_cast<Value>(high), name, value,
             text("from ", low, " to ", high));
    }

    void positive(const char* name, double value) const
    {
        that(std::isfinite(value) && value > 0, name, value, "above 0 and finite");
    }

    /// The position of `value` among `choices`.
    std::size_t choice(const char* name, const std::string& value,
                       std::initializer_list<const char*> choices) const
    {
        std::string listed;
        std::size_t index = 0;
        for (const char* candidate : choices) {
            if (value == candidate)
                return index;
            listed += text(index++ == 0 ? "" : ", ", candidate);
        }
        that(false, name, '"' + value + '"', "one of " + listed);
        return index;
    }

private:
    std::string d_owner;
};

} // namespace gr::gpudsp
