# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets a size be written as 4096.0 or 1e6, as it comes out of a calculation with a rate."""

import functools
import inspect
import numbers
import re
from collections.abc import Callable
from typing import Any

#: A parameter and its type, in the signature with which pybind11 begins a docstring.
_BOUND_PARAMETER = re.compile(r"(?:\(|, )(\w+): ([^ ,)]+)")
_WHOLE_TYPE = re.compile(r"\bint\b|SupportsInt")


def _parameters(function: Callable[..., Any]) -> list[tuple[str, str]]:
    """Their names and types, in order."""
    if inspect.isfunction(function):
        listed = inspect.signature(function).parameters.values()
        return [(each.name, str(each.annotation)) for each in listed]
    return _BOUND_PARAMETER.findall((function.__doc__ or "").partition("\n")[0])


def _whole(owner: str, name: str, value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_whole(owner, name, each) for each in value)
    if not isinstance(value, numbers.Real) or isinstance(value, numbers.Integral):
        return value
    if not float(value).is_integer():
        raise ValueError(f"{owner}: {name} is {value}, but must be a whole number")
    return int(float(value))


def _wrapped(owner: str, function: Callable[..., Any]) -> Callable[..., Any]:
    parameters = _parameters(function)
    # A union that also takes floats, such as a window's taps, is no size.
    sizes = {
        name: place
        for place, (name, type) in enumerate(parameters)
        if _WHOLE_TYPE.search(type) and not re.search("float|Template|ndarray", type)
    }
    if not sizes:
        return function

    @functools.wraps(function)
    def call(*given: Any, **named: Any) -> Any:
        arguments = list(given)
        for name, place in sizes.items():
            if name in named:
                named[name] = _whole(owner, name, named[name])
            elif place < len(arguments):
                arguments[place] = _whole(owner, name, arguments[place])
        return function(*arguments, **named)

    return call


def taking_whole_floats(public: Any) -> Any:
    """A function whose integer parameters take whole floats too, or a class with such methods."""
    if not inspect.isclass(public):
        return _wrapped(public.__name__, public) if inspect.isfunction(public) else public
    for each in public.__mro__:
        if "gpudsp" not in each.__module__.split("."):
            continue
        for name, method in list(vars(each).items()):
            is_public = name == "__init__" or not name.startswith("_")
            is_method = inspect.isfunction(method) or type(method).__name__ == "instancemethod"
            if is_public and is_method and not hasattr(method, "__wrapped__"):
                function = getattr(each, name)
                if (wrapped := _wrapped(each.__name__, function)) is not function:
                    setattr(each, name, wrapped)
    return public
