# SPDX-License-Identifier: GPL-3.0-or-later
"""Reading a VDIF file in the page cache, beside the package baseband. It needs no GPU."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr

from ..packages import imported
from ..recordings import open_recording
from ..recordings.readers import read_samples
from ..recordings.source import RecordingSource
from .timing import Figure, Setup, check_close, median_seconds

#: Of 8032 bytes, in one thread of 2 bits at 32 MS/s.
FRAMES, IN_FRAME, IN_SECOND = 2**14, 32000, 1000


def _write(path: Path) -> None:
    header = imported("baseband.vdif", "this suite").VDIFHeader.fromvalues(
        edv=1, bps=2, nchan=1, samples_per_frame=IN_FRAME, sampling_unit=True, sampling_rate=16
    )
    words = np.random.default_rng(1).integers(0, 2**32, (FRAMES, 8 + IN_FRAME // 16), np.uint32)
    words[:, :8] = header.words
    words[:, 0], words[:, 1] = np.divmod(np.arange(FRAMES), IN_SECOND)
    words.tofile(path)


def measure(setup: Setup) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        _write(path := Path(scratch) / "0.vdif")
        open_recording(path)
        path.touch()  # So that it is searched again, now that the imports are done.
        began = time.monotonic()
        recording = open_recording(path)
        yield "VDIF, finding the frames", FRAMES * 8032 / (time.monotonic() - began) / 1e6, "MB/s"

        def play() -> float:
            graph, source = (
                gr.top_block(),
                RecordingSource(recording, 0, None, False, setup.threads),
            )
            source.set_min_output_buffer(2**22)
            graph.connect(source, blocks.null_sink(4))
            began = time.monotonic()
            graph.run()
            if source.error():
                raise RuntimeError(source.error())
            return time.monotonic() - began

        yield "VDIF of 2 bits to floats", FRAMES * IN_FRAME / median_seconds(play, 3) / 1e6, "MS/s"
        theirs = np.ones(FRAMES * IN_FRAME // 16, np.float32)
        with imported("baseband.vdif", "this suite").open(path, "rs") as stream:
            began = time.monotonic()
            stream.read(out=theirs)
            seconds = time.monotonic() - began
        ours = read_samples(recording, recording.segments[0], 0, len(theirs))
        check_close("VDIF", ours, theirs / theirs.max())
        yield "VDIF of 2 bits to floats, baseband", len(theirs) / seconds / 1e6, "MS/s"
