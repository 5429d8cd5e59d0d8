# SPDX-License-Identifier: GPL-3.0-or-later
"""Packages that only some file formats need, imported on use."""

import sys
import warnings
from importlib import import_module
from typing import Any

_SOURCES = {
    "baseband": "pip install baseband",
    "h5py": "apt install python3-h5py, or pip install h5py",
}


def imported(module: str, purpose: str) -> Any:
    """Raises ValueError that says how to get the package."""
    if loaded := sys.modules.get(module):  # catch_warnings is not safe among running threads.
        return loaded
    package = module.partition(".")[0]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return import_module(module)
    except ImportError as fault:
        needs = f"{purpose} needs the Python package {package} ({fault})"
        raise ValueError(f"{needs}; get it with {_SOURCES[package]}") from None
