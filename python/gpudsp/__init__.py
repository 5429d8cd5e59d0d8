# SPDX-License-Identifier: GPL-3.0-or-later
"""Spectra, cyclostationary analysis and code search on the GPU or the CPU.

Blocks go into flowgraphs; functions take arrays. Each takes `backend`: auto, cpu, cuda or cuda:N.
"""

from ._blocks import spectral_correlation, spectrum_averager
from ._engines import backends
from ._engines import version as __version__
from .cyclo import alpha_profile
from .spectrum import averaged_spectrum

__all__ = [
    "__version__",
    "alpha_profile",
    "averaged_spectrum",
    "backends",
    "spectral_correlation",
    "spectrum_averager",
]
