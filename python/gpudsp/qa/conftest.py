# SPDX-License-Identifier: GPL-3.0-or-later
import os

import pytest
from gnuradio.gpudsp import _engines


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    """Each back end in turn. Without a GPU, cuda skips, or fails if GPUDSP_REQUIRE_CUDA=1."""
    reason = _engines.cuda_unavailable_reason()
    if request.param == "cuda" and reason:
        (pytest.fail if os.environ.get("GPUDSP_REQUIRE_CUDA") == "1" else pytest.skip)(reason)
    return request.param
