// SPDX-License-Identifier: GPL-3.0-or-later
// From the arguments of a Python call to configuration structs. A struct's describe() names its
// fields once; signatures, defaults, help(), the commands' flags and the type stubs follow from it.
#pragma once

#include "common.h"

namespace gr::gpudsp::bindings {

/// An integer, which may be written 4096.0 or 1e6, as it comes out of a calculation with a rate.
std::int64_t whole_number(const std::string& owner, const std::string& name, py::handle given,
                          std::int64_t least = INT64_MIN, std::int64_t most = INT64_MAX);

/// The arguments of one call. describe(arguments&, Config&) shows it each field of a struct, and it
/// assigns the argument of that name. With no `given` at all, it lists the fields instead.
class arguments
{
public:
    explicit arguments(std::string owner, py::object given = {});

    template <class Config>
    Config as()
    {
        Config config;
        describe(*this, config);
        return config;
    }

    /// For bool, int, std::int64_t, std::size_t, double, std::string, and optional numbers.
    template <class T>
    void field(const char* name, T& value, const char* doc);

    /// For an int or a double whose 0 is None in Python.
    template <class T>
    void optional_field(const char* name, T& value, const char* doc);

    /// For an enumeration. `parse` takes a name, and perhaps the owner.
    template <class Enum, class... Owner>
    void choice(const char* name, Enum& value, Enum (*parse)(const std::string&, const Owner&...),
                std::initializer_list<const char*> names, const char* doc = "")
    {
        const auto parsed = [&](const std::string& chosen) {
            return parse(chosen, static_cast<const Owner&>(d_owner)...);
        };
        const auto is_default = [&](const char* each) { return parsed(each) == value; };
        value =
            parsed(chosen(name, *std::find_if(names.begin(), names.end(), is_default), names, doc));
    }

    /// For any other type: the argument, or null if there is none. `type` is an annotation.
    py::handle other_field(const char* name, const std::string& type, const char* doc,
                           const py::object& by_default = py::none());

    /// The latest field's argument. Throws TypeError, naming it, unless pybind11 can convert it.
    template <class T>
    T convert(const char* name, py::handle given) const
    {
        try {
            return given.cast<T>();
        } catch (const py::cast_error&) {
            refuse(name, given);
        }
    }

    const std::string& owner() const { return d_owner; }

    /// By name, all fields so far, each with its annotation, default, doc and choices.
    const py::dict& fields() const { return d_fields; }

private:
    std::string chosen(const char* name, const char* by_default,
                       std::initializer_list<const char*> names, const char* doc);
    [[noreturn]] void refuse(const char* name, py::handle given) const;

    std::string d_owner;
    py::object d_given; ///< A dictionary, or null.
    py::dict d_fields;
    std::string d_annotation; ///< Of the latest field.
};

/// Names of fields, with spaces between. Any field that is not named here is keyword-only.
struct parameters {
    std::string required;
    std::string optional{}; ///< Those that may follow by position.
    std::string left_out{};
};

class signature
{
public:
    /// `described` has been shown the structs that the call fills.
    signature(const arguments& described, const parameters& order);

    /// Throws TypeError for a missing or unknown argument.
    arguments bind(const py::args& by_position, const py::kwargs& by_name) const;

    /// Gives a callable its __signature__, its __fields__, and a __doc__ that lists them.
    void document(py::handle callable, const std::string& summary) const;

private:
    std::string d_owner;
    py::dict d_fields;
    py::object d_signature;
};

template <class... Configs>
signature signature_of(const std::string& owner, const parameters& order)
{
    arguments described(owner);
    (described.as<Configs>(), ...);
    return {described, order};
}

/// Lets inspect find the signature of a Python subclass's own __init__.
void keep_signature_from_subclasses(py::handle bound);

/// Gives a class the constructor that takes the fields of the structs that `make` takes.
template <class Class, class Made, class... Configs>
Class with_constructor(Class bound, const std::string& owner, Made (*make)(const Configs&...),
                       const parameters& order, const std::string& summary)
{
    const signature takes = signature_of<Configs...>(owner, order);
    takes.document(bound, summary);
    keep_signature_from_subclasses(bound);
    return bound.def(
        py::init([takes, make](const py::args& by_position, const py::kwargs& by_name) {
            arguments given = takes.bind(by_position, by_name);
            return make(given.as<Configs>()...);
        }),
        "The arguments are listed with the class.");
}

void define_factory(py::module_& module, const char* name, const signature& takes,
                    const std::function<py::object(arguments&)>& make);

/// The same as a function of the module. `make` runs without the GIL.
template <class Made, class... Configs>
void define_factory(py::module_& module, const char* name, const std::string& owner,
                    Made (*make)(const Configs&...), const parameters& order)
{
    define_factory(module, name, signature_of<Configs...>(owner, order), [make](arguments& given) {
        const auto released = [make](const Configs&... configs) {
            const py::gil_scoped_release gil;
            return make(configs...);
        };
        return py::cast(released(given.as<Configs>()...));
    });
}

/// A method's argument for whole_number().
struct integer {
    py::handle given;
};

} // namespace gr::gpudsp::bindings

template <>
struct pybind11::detail::type_caster<gr::gpudsp::bindings::integer> {
    PYBIND11_TYPE_CASTER(gr::gpudsp::bindings::integer, const_name("int"));

    bool load(handle given, bool /*convert*/)
    {
        value.given = given;
        return true;
    }
};
