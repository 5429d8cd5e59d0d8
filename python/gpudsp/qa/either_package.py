# SPDX-License-Identifier: GPL-3.0-or-later
"""The package under test: gnuradio.gpudsp, or gpudsp if it was built without GNU Radio."""

import os

import pytest

try:
    from gnuradio import gpudsp
except ImportError as failure:
    if failure.name != "gnuradio":
        raise
    import gpudsp

_engines = gpudsp._engines


def require_cuda():
    if reason := _engines.cuda_unavailable_reason():
        (pytest.fail if os.environ.get("GPUDSP_REQUIRE_CUDA") == "1" else pytest.skip)(reason)
