# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes __init__.pyi and py.typed into a built package, for editors and type checkers.

Usage: write_stubs.py PACKAGE FOLDER
"""

import inspect
import re
import sys
from collections.abc import Iterator
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from textwrap import indent
from types import ModuleType
from typing import Any

HEAD = """# Written by the build, from the bindings.
import collections.abc
import typing
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, List, Optional, Tuple, overload

import numpy
from numpy.typing import ArrayLike
"""


def widened(signature: str) -> str:
    """Any number is taken for an int or a float, NumPy's too."""
    return re.sub(r"(?<=: )(int|float)\b", "typing.SupportsFloat", signature)


def definition(name: str, signature: str, doc: str | None) -> str:
    return f"def {name}{widened(signature)}:\n    {doc or ''!r}\n"


def bound_function(name: str, function: Any) -> Iterator[str]:
    """pybind11 tells a signature only at the start of a docstring, or of each overload's."""
    _, *parts = re.split(rf"(?m)^(?:\d\. )?{name}(\(.*)$", function.__doc__)
    found = [each for each in zip(parts[::2], parts[1::2], strict=True) if "*args" not in each[0]]
    for signature, doc in found:
        signature = re.sub(r"self: [\w.]+", "self", signature)
        signature = re.sub(r"numpy\.ndarray\[", "numpy.typing.NDArray[", signature)
        yield "@overload\n" * (len(found) > 1) + definition(name, signature, doc.strip())


def block_class(block: Any, written: set[type]) -> Iterator[str]:
    """A block, after those of our base classes that are not yet `written`."""
    base = block.__bases__[0]
    is_ours = base.__module__ == block.__module__
    if is_ours and base not in written:
        yield from block_class(base, written)
    written.add(block)
    body = [f"{block.__doc__!r}\n"]
    if "__signature__" in vars(block):
        body.append(f"def __init__(self, {widened(str(block.__signature__))[1:]} -> None: ...\n")
    for name, method in vars(block).items():
        if not name.startswith("_"):
            body += bound_function(name, method)
    head = f"class {block.__name__}({'' if is_ours else 'gr.'}{base.__name__}):\n"
    yield (
        "@typing.type_check_only\n" * ("__signature__" not in vars(block))
        + head
        + indent("".join(body), "    ")
    )


def declarations(package: ModuleType) -> Iterator[str]:
    written: set[type] = set()
    for name in package.__all__:
        public = getattr(package, name)
        if isinstance(public, str):
            yield f"{name}: str\n"
        elif inspect.isbuiltin(public):
            yield from bound_function(name, public)
        elif public.__module__.endswith("._blocks"):
            yield from block_class(public, written)
        elif hasattr(public, "__signature__"):
            yield definition(name, str(public.__signature__), public.__doc__)
        elif signature := getattr(public.__init__, "__signature__", None):
            constructor = definition("__init__", str(signature), public.__init__.__doc__)
            yield f"class {name}({public.__module__}.{name}):\n" + indent(constructor, "    ")
        else:
            yield f"from {public.__module__} import {name} as {name}\n"
    if written:
        yield "from gnuradio import gr  # type: ignore\n"


def main(name: str, folder: str) -> None:
    # By its path, since Python would prefer an installed package of the same name.
    spec = spec_from_file_location(name, Path(folder, "__init__.py"))
    assert spec and spec.loader
    package = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(package)
    body = "\n".join(declarations(package))
    modules = sorted(set(re.findall(rf"\b({name}\.functions\.\w+)\.\w", body)))
    imports = "".join(f"import {module}\n" for module in modules)
    Path(folder, "__init__.pyi").write_text(f"{HEAD}{imports}\n{body}", "utf-8")
    Path(folder, "py.typed").touch()


if __name__ == "__main__":
    main(*sys.argv[1:])
