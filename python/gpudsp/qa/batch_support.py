# SPDX-License-Identifier: GPL-3.0-or-later
"""A Dask cluster on loopback, and recordings with breaks, for the tests of `gpudsp batch`."""

import json
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from gnuradio.gpudsp.sim.scene import add_fsk_packet

from support import as_hex, noise, running, tone, until

RATE, EPOCH = 1e6, "2024-03-01T12:00:"
BITS = np.random.default_rng(5).integers(0, 2, 256, np.uint8)
DETECT = ["--code", as_hex(BITS), "--bit-rate", "125k", "--deviation", "47k"]


def scene(count, arrivals=(), seed=1):
    """Noise, a tone, BPSK at a tenth of the rate, and packets of `BITS`."""
    symbols = np.random.default_rng(seed).choice([-1, 1], count // 10 + 1)
    x = noise(count, seed, 0.03) + tone(count, -0.31, 0.05)
    x += np.convolve(symbols.repeat(10), np.hanning(12) / 5.5)[:count] * tone(count, 0.3, 0.1)
    for arrival in arrivals:
        add_fsk_packet(x, BITS, 8, 0.047, arrival, 0.1)
    return x


def write_sigmf(path, x, captures=((0, 0, 1e8),), rate=RATE):
    """A capture is its first sample, the samples lost so far, and its frequency."""
    x.astype(np.complex64).tofile(path.with_suffix(".sigmf-data"))
    meta = {
        "global": {"core:datatype": "cf32_le", "core:version": "1.0.0", "core:sample_rate": rate},
        "captures": [
            {
                "core:sample_start": start,
                "core:datetime": f"{EPOCH}{(start + lost) / rate:012.9f}Z",
                "core:frequency": frequency,
            }
            for start, lost, frequency in captures
        ],
        "annotations": [],
    }
    path.with_suffix(".sigmf-meta").write_text(json.dumps(meta))
    return path.with_suffix(".sigmf-meta")


def assert_same(got, wanted, tolerance=1e-5):
    """Records of a batch and of the single command. Times agree to a thousandth of a sample."""
    assert wanted and len(got) == len(wanted)
    for one, other in zip(got, wanted, strict=True):
        assert list(one) == ["file", *other]
        for field, value in other.items():
            within = {"sample": 1e-3, "time_fraction": 1e-9}.get(field)
            if isinstance(value, float):
                value = pytest.approx(value, abs=within or tolerance * max(abs(value), 1))
            assert one[field] == value, field


@contextmanager
def dask_cluster(folder):
    """A scheduler and two workers, each a process. Gives the address and the processes."""
    from distributed import Client

    quiet = {"stderr": subprocess.DEVNULL, "cwd": folder}
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    card = folder / "scheduler.json"

    def address():
        try:
            return json.loads(card.read_text())["address"]
        except (OSError, ValueError):
            return None

    program = [sys.executable, "-m", "distributed.cli.dask_scheduler", *loopback, "--port", 0]
    with running(*program, "--scheduler-file", card, **quiet) as scheduler:
        until(address, 60)
        program = [sys.executable, "-m", "distributed.cli.dask_worker", address(), *loopback]
        program += ["--nthreads", 1, "--no-nanny", "--local-directory", folder]
        with running(*program, **quiet) as first, running(*program, **quiet) as second:
            with Client(address(), set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
            yield address(), scheduler, [first, second]
