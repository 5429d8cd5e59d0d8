# SPDX-License-Identifier: GPL-3.0-or-later
"""Functions that take their parameters, defaults and help from a configuration struct."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, ParamSpec, TypeVar

from . import _engines

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")
_INTEGERS = "int", "int | None", int, int | None


def _owner(function: Callable[..., Any]) -> str:
    return function.__qualname__.removesuffix(".__init__")


def _bound(owner: str, signature: inspect.Signature, given: Any, named: Any) -> dict[str, Any]:
    """Every parameter's value, with 4096 for 4096.0 where it is an integer."""
    try:
        values = signature.bind_partial(*given, **named).arguments
    except TypeError as fault:
        raise TypeError(f"{owner}: {fault}") from None
    for name, parameter in signature.parameters.items():
        value = values.setdefault(name, parameter.default)
        if value is Parameter.empty:
            raise TypeError(f"{owner}: missing a required argument: {name!r}")
        if type(value) not in (int, type(None)) and parameter.annotation in _INTEGERS:
            values[name] = _engines.whole_number(owner, name, value)
    return values


def whole_sizes(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    """Lets the function's integers be written 4096.0 or 1e6."""
    owner, signature = _owner(function), inspect.signature(function)

    @functools.wraps(function)
    def call(*given: _Given.args, **named: _Given.kwargs) -> _Result:
        by_name: Callable[..., _Result] = function
        return by_name(**_bound(owner, signature, given, named))

    return call


def configured(
    factory: Any, without: str = "", keywords: str | None = None, **defaults: Any
) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """Gives a function the parameters of one of the bindings' factories, in place of `**settings`.

    It gets none of those in `without`, and of the keyword-only ones just `keywords`, if these are
    given. `defaults` replace the factory's.
    """
    taken = []
    for name, each in inspect.signature(factory).parameters.items():
        unlisted = keywords is not None and name not in keywords.split()
        if name in without.split() or (unlisted and each.kind == each.KEYWORD_ONLY):
            continue
        default, annotation = defaults.get(name, each.default), each.annotation
        if default is None and not annotation.endswith("None"):
            annotation = type(annotation)(f"{annotation} | None")
        taken.append(each.replace(default=default, annotation=annotation))

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        own = inspect.signature(function)
        signature = own.replace(parameters=[*list(own.parameters.values())[:-1], *taken])
        owner = _owner(function)

        @functools.wraps(function)
        def call(*given: Any, **named: Any) -> _Result:
            return function(**_bound(owner, signature, given, named))

        listed = [f"    {each.name}: {factory.__fields__[each.name].doc}" for each in taken]
        call.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *listed])
        call.__signature__ = signature  # type: ignore[attr-defined]
        return call

    return decorate
