# SPDX-License-Identifier: GPL-3.0-or-later
"""Functions that take their parameters, defaults and help from a configuration struct."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from . import _engines

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")
_INTEGERS = "int", "int | None", int, int | None


def _by_name(
    function: Callable[..., _Result], signature: inspect.Signature
) -> Callable[..., _Result]:
    """Calls `function` with every parameter of `signature` by name, and 4096 for 4096.0."""
    owner, listed = function.__qualname__.removesuffix(".__init__"), signature.parameters.values()
    positional = [each.name for each in listed if each.kind != each.KEYWORD_ONLY]
    defaults = {each.name: each.default for each in listed if each.default is not each.empty}
    integers = [each.name for each in listed if each.annotation in _INTEGERS]
    names = set(signature.parameters)

    @functools.wraps(function)
    def call(*given: Any, **named: Any) -> _Result:
        stated = dict(zip(positional, given, strict=False)) | named
        values = defaults | stated
        # Signature.bind() takes as long as a small job, so it only explains a wrong call.
        if len(stated) != len(given) + len(named) or values.keys() != names:
            try:
                signature.bind_partial(*given, **named)  # A misspelt name is not a missing one.
                signature.bind(*given, **named)
            except TypeError as fault:
                raise TypeError(f"{owner}: {fault}") from None
        for name in integers:
            if values[name] is not None and type(values[name]) is not int:
                values[name] = _engines.whole_number(owner, name, values[name])
        return function(**values)

    return call


def whole_sizes(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    """Lets the function's integers be written 4096.0 or 1e6."""
    return _by_name(function, inspect.signature(function))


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
        call = _by_name(function, signature)
        listed = [f"    {each.name}: {factory.__fields__[each.name].doc}" for each in taken]
        call.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *listed])
        call.__signature__ = signature  # type: ignore[attr-defined]
        return call

    return decorate
