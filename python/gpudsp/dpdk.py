# SPDX-License-Identifier: GPL-3.0-or-later
"""The DPDK source. Its extension is loaded on use, so that nothing else needs DPDK."""

from importlib import import_module
from typing import Any

from . import _blocks
from .signatures import configured


@configured(_blocks.dpdk_config)
def dpdk_source(**settings: Any) -> Any:
    """A block that polls a network port for samples in UDP packets, and tags their time.

    Lost and overtaken packets become gaps. Its `counts()` says what became of the packets.
    """
    try:
        extension = import_module("._dpdk", __package__)
    except ModuleNotFoundError as missing:
        raise RuntimeError(
            "dpdk_source: gr-gpudsp was built without DPDK; install libdpdk-dev and build it again"
        ) from missing
    except ImportError as failure:
        raise RuntimeError(f"dpdk_source: DPDK cannot be loaded: {failure}") from failure
    return extension.dpdk_source(_blocks.dpdk_config(**settings))
