# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed as a user meets it: commands on a file in the page cache, and functions of NumPy arrays.

No option is given that a first-time user would not give.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ..functions.filters import filtered
from ..functions.spectrum import averaged_spectrum
from ..results import Record
from ..sim.scene import SAMPLE_RATE
from . import recording
from .spectrum import reference_spectrum
from .timing import Figure, Setup, check_close, link_shares, median_seconds, random_samples

#: The recording takes 4 MiB of the temporary folder for each.
GPU_PERIODS, CPU_PERIODS = 4096, 128


def _seconds(call: Callable[[], object]) -> float:
    began = time.monotonic()
    call()
    return time.monotonic() - began


#: Runs command lines in one process, and prints each one's seconds after its output. CUDA's
#: start-up varies by more than a whole file takes, and only the first line pays it.
_IN_TURN = """
import json, os, runpy, sys, time
main = runpy.run_path(sys.argv[1])["main"]
output = os.dup(1)
for words in json.loads(sys.argv[2]):
    os.dup2(output, 1)  # A command keeps it for its results, and sends libraries to stderr.
    began = time.monotonic()
    if status := main(words):
        sys.exit(status)
    print("seconds", time.monotonic() - began, flush=True)
"""


def command_seconds(
    words: list[str], is_right: Callable[[list[Record], int], bool], lengths: list[int]
) -> list[float]:
    """The seconds of a run over each number of periods."""
    lines = [[*words, "--count", str(periods * recording.PERIOD)] for periods in lengths]
    script = [sys.executable, "-c", _IN_TURN, sys.argv[0], json.dumps(lines)]
    done = subprocess.run(script, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    parts = re.split(r"^seconds (.*)\n", done.stdout, flags=re.MULTILINE)
    for output, periods in zip(parts[:-1:2], lengths, strict=True):
        if not is_right(list(map(json.loads, output.splitlines())), periods):
            raise RuntimeError(f"{words[0]} on a file: the timed output is wrong")
    return list(map(float, parts[1::2]))


def files(setup: Setup) -> Iterator[Figure]:
    """A rate comes from the difference between a long and a short run, and start-up is the rest."""
    periods, with_share = GPU_PERIODS if setup.on_gpu else CPU_PERIODS, link_shares(setup)
    with tempfile.TemporaryDirectory() as scratch:
        path, search = recording.write(Path(scratch), periods, codes=128)
        common = [str(path), "--rate", str(SAMPLE_RATE), "--json", "--backend", setup.backend]
        jobs = [
            ("spectrum", [], lambda peaks, n: recording.has_the_tone(peaks[:1], n), periods),
            ("scd", [], recording.has_the_symbol_rate, periods // (4 if setup.on_gpu else 16)),
            (
                "detect",
                search,
                recording.has_each_packet_once,
                periods // (2 if setup.on_gpu else 4),
            ),
        ]
        for job, flags, is_right, most in jobs:
            few = most // 8
            run = partial(command_seconds, [job, *common, *flags], is_right)
            seconds = run([few, *[few, most] * 3])[1:]
            each = (min(seconds[1::2]) - min(seconds[::2])) / (most - few)
            yield from with_share(f"{job} of a ci16 file", recording.PERIOD / each / 1e6, 4)
            yield f"{job} of a ci16 file, start-up", _seconds(partial(run, [few])) - few * each, "s"


def arrays(setup: Setup) -> Iterator[Figure]:
    """From an array in ordinary memory to another."""
    size, total = 4096, 2**28 if setup.on_gpu else 2**24
    with_share = link_shares(setup)
    frame = random_samples(size, "cf32")
    x = np.tile(frame, total // size)
    spectrum = partial(averaged_spectrum, x, size, total // size, **setup._asdict())
    check_close("averaged_spectrum", spectrum()[0], reference_spectrum(frame, size))
    seconds = median_seconds(partial(_seconds, spectrum), 3)
    yield from with_share("averaged_spectrum of a NumPy array, cf32 2^12", total / seconds / 1e6, 8)

    taps = random_samples(1024, "cf32", seed=2)
    filtering = partial(filtered, x[: total // 4], taps, **setup._asdict())
    wanted = np.fft.ifft(np.fft.fft(frame) * np.fft.fft(taps, size))
    check_close("filtered", filtering()[-size:], wanted)
    seconds = median_seconds(partial(_seconds, filtering), 3)
    yield from with_share("filtered of a NumPy array, 1024 taps", total / 4 / seconds / 1e6, 8)
