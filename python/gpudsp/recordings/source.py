# SPDX-License-Identifier: GPL-3.0-or-later
"""A recording as a GNU Radio source, tagged as a radio would tag it."""

from bisect import bisect_right
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

import pmt
from gnuradio import gr

from .. import _blocks
from ..samples import Array, item_type
from ..signatures import whole_sizes
from ..sinks import KeepsFailure, rx_time
from . import checksums, open_recording
from .readers import WAIT_SECONDS, reader_of
from .recording import Recording
from .segments import Segment
from .times import SECOND

_ENDLESS = 2**63
#: How long a flowgraph that is stopped early waits for a checksum.
_VERIFYING_SECONDS = 2.0

#: A flowgraph owns only the C++ half of a Python block, and crashes if the other half has gone.
_connected: set["recording_source"] = set()


class RecordingSource(gr.sync_block, KeepsFailure):
    """Plays `count` samples of an opened recording from `start` on, or all if `count` is None."""

    def __init__(
        self, recording: Recording, start: int, count: int | None, repeat: bool = False
    ) -> None:
        if start < 0 or (count is not None and count < 0):
            raise ValueError(f"start is {start} and count is {count}, but neither may be negative")
        if repeat and recording.samples is None:
            raise ValueError(f"{recording.name} is a pipe, which cannot repeat")
        gr.sync_block.__init__(self, "recording_source", None, [item_type(recording.format)])
        with suppress(AttributeError):  # Early releases of 3.10 lack it.
            self.set_blkd_input_timer_value(1)
        self.recording = recording
        self._reader = reader_of(recording)
        length = _ENDLESS if recording.samples is None else recording.samples
        self._first = self._next = start
        self._end = length if count is None else min(length, start + count)
        self._repeat = repeat and start < self._end
        self._starts = [segment.start for segment in recording.segments] + [_ENDLESS]
        self._laps_time = 0
        self._tags_due = True
        self._sent, self._most = 0, _ENDLESS
        self._verification = checksums.Verification(recording)

    def start(self) -> bool:
        self._tags_due = True  # unlock() has cleared the tags that were under way.
        self._verification.start()
        return True

    def stop(self) -> bool:
        self._is_verified(_VERIFYING_SECONDS)
        return True

    def end_after(self, count: int = 0) -> None:
        """Ends the stream once `count` samples were sent, so that the blocks after it drain."""
        self._most = count

    def work(self, input_items: list[Array], output_items: list[Array]) -> int:
        out, done = output_items[0][: max(0, min(self._reader.most, self._most - self._sent))], 0
        # The scheduler rests after an empty call, 0.25 s by default, so wait here for a pipe.
        deadline = monotonic() + WAIT_SECONDS
        try:
            while done < len(out) and self._next < self._end:
                done += self._play(out[done:], self.nitems_written(0) + done)
                if self.recording.samples is None and (done or monotonic() >= deadline):
                    break
        except Exception as failure:
            self._fail(failure)
        self._sent += done
        # The stream ends only once the checksum is known.
        verified = self._is_verified(0 if done or self._next < self._end else WAIT_SECONDS)
        more = (
            self._next < self._end or not (verified or self.failure)
        ) and self._sent < self._most
        return done if done or more else int(gr.WORK_DONE)

    def _is_verified(self, seconds: float) -> bool:
        try:
            return self._verification.report(seconds)
        except Exception as failure:
            self._fail(failure)
            return True

    def _fail(self, failure: Exception) -> None:
        self.failure, self._end = failure, 0

    def _play(self, out: Array, offset: int) -> int:
        """Reads up to the end of the segment at most."""
        index = bisect_right(self._starts, self._next) - 1
        segment = self.recording.segments[index]
        wanted = min(self._starts[index + 1], self._end) - self._next
        count = self._reader.read(segment, self._next, out[:wanted])
        if count is None:
            return self._end_of_pipe()
        if count and (self._tags_due or self._next == segment.start):
            self._tag(segment, offset)
        self._next += count
        if self._repeat and self._next == self._end:
            self._begin_lap(segment)
        return count

    def _end_of_pipe(self) -> int:
        if self._next == self._first:
            beyond = f" from sample {self._first} on" if self._first else ""
            raise ValueError(f"{self.recording.name}: there are no samples{beyond}")
        self._end = self._next
        return 0

    def _begin_lap(self, last: Segment) -> None:
        """Time runs on, so the seam is no gap."""
        first = self.recording.segments[bisect_right(self._starts, self._first) - 1]
        self._laps_time += (last.time_of(self._end) or 0) - (first.time_of(self._first) or 0)
        self._next, self._tags_due = self._first, True

    def _tag(self, segment: Segment, offset: int) -> None:
        self._tags_due = False
        time = segment.time_of(self._next)
        if time is not None:
            time += self._laps_time
            seconds = max(0, time // SECOND)
            self.add_item_tag(0, offset, *rx_time(seconds, (time - seconds * SECOND) / SECOND))
        for key, value in (("rx_rate", segment.sample_rate), ("rx_freq", segment.frequency)):
            if value is not None:
                self.add_item_tag(0, offset, pmt.intern(key), pmt.from_double(value))


class recording_source(RecordingSource):
    """Plays a SigMF, WAV, .sdriq, File Meta, .npy or raw file, or standard input if `path` is "-".

    Sends rx_time, rx_rate and rx_freq at the start and at each capture, header or GPS stamp.
    `format`, `sample_rate` and `center_frequency` override the file; `recording` tells what holds.
    `output`, if given, is the format that the next block expects, and any other is refused.
    A SigMF checksum is verified beside the run if that is quick, and a mismatch is a warning.
    With `verify` it is verified at any size, and a mismatch is an `error()`.
    """

    @whole_sizes
    def __init__(
        self,
        path: str | Path,
        format: str | None = None,
        sample_rate: float | None = None,
        center_frequency: float | None = None,
        channel: int = 0,
        start: int = 0,
        count: int | None = None,
        repeat: bool = False,
        output: str | None = None,
        verify: bool = False,
    ) -> None:
        _connected.difference_update([old for old in list(_connected) if not old._in_a_graph()])
        recording = open_recording(path, format, sample_rate, center_frequency, channel)
        if output not in (None, recording.format):
            raise ValueError(f"{path} gives {recording.format}, but the output format is {output}")
        if recording.samples is not None and recording.samples <= start:
            beyond = f" from sample {start} on" if recording.samples else ""
            raise ValueError(f"{path}: there are no samples{beyond}")
        super().__init__(
            checksums.required(recording) if verify else recording, start, count, repeat
        )
        self._owners_when_alone: int = _blocks.owners(self.gateway)

    def to_basic_block(self) -> Any:
        """`connect` calls this."""
        _connected.add(self)
        return super().to_basic_block()

    def _in_a_graph(self) -> bool:
        return bool(_blocks.owners(self.gateway) > self._owners_when_alone)

    def _fail(self, failure: Exception) -> None:
        """Nobody polls `error()` in a flowgraph from Companion."""
        super()._fail(failure)
        gr.logger("recording_source").error(str(failure))
