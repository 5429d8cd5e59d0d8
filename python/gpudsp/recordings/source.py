# SPDX-License-Identifier: GPL-3.0-or-later
"""A recording as a GNU Radio source."""

from gnuradio import gr

from ..samples import Array, item_type
from ..sinks import KeepsFailure
from .recording import Recording


class RecordingSource(gr.sync_block, KeepsFailure):
    def __init__(self, recording: Recording, start: int, count: int | None) -> None:
        gr.sync_block.__init__(self, "recording_source", None, [item_type(recording.format)])
        count = recording.samples if count is None else count
        self._recording, self._next, self._end = recording, start, start + count

    def work(self, input_items: list[Array], output_items: list[Array]) -> int:
        try:
            wanted = min(len(output_items[0]), self._end - self._next)
            samples = self._recording.read(self._next, wanted)
        except Exception as failure:
            self.failure = failure
            return int(gr.WORK_DONE)
        output_items[0][: len(samples)] = samples
        self._next += len(samples)
        return len(samples) or int(gr.WORK_DONE)
