# SPDX-License-Identifier: GPL-3.0-or-later

import os
from contextlib import ExitStack

import pytest

from either_package import _engines, require_cuda

# Tests compare runs to the last digit. qa_manual.py uses the default.
os.environ["GPUDSP_FFT_MEASURE"] = "0"


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    """Each back end in turn. Without a GPU, cuda skips, or fails if GPUDSP_REQUIRE_CUDA=1."""
    if request.param == "cuda":
        require_cuda()
    return request.param


@pytest.fixture(params=["cuda"])
def gpu(request):
    """The first GPU's name, for tests that have no CPU counterpart."""
    require_cuda()
    return _engines.resolve_backend(request.param)


@pytest.fixture
def network(tmp_path, monkeypatch):
    """Makes a network_support.Network, and ends what it has started."""
    from network_support import Network  # It needs GNU Radio, which some tests do without.

    monkeypatch.setattr("gnuradio.gpudsp.network.publisher.LINGER_PAUSE", 0.0)
    with ExitStack() as stack:

        def make(seconds, max_delay=15):
            made = Network(tmp_path, seconds, max_delay)
            stack.enter_context(made.running)
            return made

        yield make
