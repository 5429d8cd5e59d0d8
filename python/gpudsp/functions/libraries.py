# SPDX-License-Identifier: GPL-3.0-or-later
"""What differs between array libraries. None is imported here: the caller has done that."""

import sys
from typing import Any

import numpy as np

from .. import _engines
from ..samples import Array

#: DLPack's device types: ordinary and pinned host memory, then CUDA's own and managed memory.
_HOST, _CUDA = (1, 3), (2, 13)


def _is_foreign(x: Any) -> bool:
    return hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray)


def gpu_of(x: Any) -> str | None:
    """The GPU that holds `x`, as cuda:N, or None for the host."""
    if not _is_foreign(x):
        return None
    kind, index = x.__dlpack_device__()
    if kind not in _HOST + _CUDA:
        raise ValueError(
            f"x is on a device of DLPack type {int(kind)}, but must be on the host or a CUDA GPU"
        )
    return f"cuda:{index}" if kind in _CUDA else None


class Library:
    """Any library. Unless `module` follows the array API standard, it gets our own arrays back."""

    def __init__(self, module: Any = None) -> None:
        self.module = module

    def plain(self, x: Any) -> Any:
        """`x` in a state in which DLPack can describe it."""
        return x

    def to_numpy(self, x: Any) -> Array:
        return np.from_dlpack(x) if _is_foreign(x) else np.asarray(x)

    def copy_as(self, x: Any, dtype: str) -> Any:
        """A contiguous copy on the same device."""
        if not hasattr(self.module, "astype"):
            raise ValueError(f"x must be contiguous {dtype}, aligned to the size of a sample")
        flat = self.module.astype(self.module.reshape(x, (-1,)), getattr(self.module, dtype))
        return self.module.reshape(flat, x.shape)

    def empty(self, shape: tuple[int, ...], gpu: str) -> Any:
        """Room for complex64 results, from the library's own pool if it has one."""
        return self.adopt(_engines.DeviceArray.empty(shape, gpu))

    def adopt(self, result: Any) -> Any:
        return self.module.from_dlpack(result) if hasattr(self.module, "from_dlpack") else result


class _CuPy(Library):
    def plain(self, x: Any) -> Any:
        return self.module.ascontiguousarray(x)

    def copy_as(self, x: Any, dtype: str) -> Any:
        return x.astype(dtype, order="C", copy=True)

    def empty(self, shape: tuple[int, ...], gpu: str) -> Any:
        return self.module.empty(shape, "complex64")


class _PyTorch(Library):
    def plain(self, x: Any) -> Any:
        # PyTorch may note a conjugation or a negation as a flag, and leave the memory as it was.
        return x.detach().resolve_conj().resolve_neg()

    def to_numpy(self, x: Any) -> Array:
        x = self.plain(x)
        if x.is_complex() or x.is_floating_point():  # NumPy lacks bfloat16 and complex32.
            x = x.to(self.module.complex64 if x.is_complex() else self.module.float32)
        return np.asarray(x.numpy())

    def copy_as(self, x: Any, dtype: str) -> Any:
        layout = self.module.contiguous_format
        return x.to(getattr(self.module, dtype), copy=True, memory_format=layout)

    def empty(self, shape: tuple[int, ...], gpu: str) -> Any:
        return self.module.empty(shape, dtype=self.module.complex64, device=gpu)

    def adopt(self, result: Any) -> Any:
        on_host = isinstance(result, np.ndarray)
        return self.module.from_numpy(result) if on_host else self.module.from_dlpack(result)


def library_of(x: Any) -> Library:
    if not _is_foreign(x):
        return Library()
    for name, array_type, kind in (("torch", "Tensor", _PyTorch), ("cupy", "ndarray", _CuPy)):
        module = sys.modules.get(name)
        if module and isinstance(x, getattr(module, array_type)):
            return kind(module)
    return Library(x.__array_namespace__() if hasattr(x, "__array_namespace__") else None)
