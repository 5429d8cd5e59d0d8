# SPDX-License-Identifier: GPL-3.0-or-later
"""Saves each signal as a SigMF recording of its own, centred and decimated."""

import json
import re
import shutil
import warnings
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..functions.filters import filtered
from ..functions.modulations import Signal
from ..recordings import Recording, times
from ..recordings.readers import read_samples
from ..recordings.sigmf import DATA, META
from ..recordings.sigmf_export import EXTENSION
from ..recordings.sigmf_repair import START, VERSION
from ..results.destinations import new_files
from ..results.files import printable, replacing
from ..results.lines import finite
from ..samples import Array, decode
from .looks import Look
from .tags import in_two_parts, ticks

#: Gives the stream's samples from one position up to another.
Read = Callable[[int, int], Array]

#: The least rate of a recording, in bandwidths and in symbol rates.
_OVERSAMPLING = 3
#: It leaves room for a carrier to drift.
_MOST_DECIMATION = 1024
#: In a recording's samples: half of the filter, and what is kept before and after the signal.
_HALF, _MARGIN = 12, 32
#: With this Kaiser window the filter is flat to _PASS of the new rate, and aliases are 70 dB down.
_BETA, _PASS = 7.0, 0.4
#: Samples beyond a signal's end that its recording may need.
REACH = (_HALF + _MARGIN + 1) * _MOST_DECIMATION
_PIECE = 1 << 20
#: Bytes that stay free, so that the run can still write its results.
_RESERVE = 1 << 26
_MOST_OPEN = 1024
_MEASURES = ("label", "confidence", "center_frequency", "bandwidth", "symbol_rate", "power", "snr")


def file_reader(recording: Recording, start: int) -> Read:
    """For a stream that begins at the recording's sample `start`."""
    segments = recording.segments

    def read(begin: int, end: int) -> Array:
        pieces, at = [], start + begin
        while at < start + end:
            after = bisect_right(segments, at, key=lambda segment: segment.start)
            until = min([start + end, *(segment.start for segment in segments[after : after + 1])])
            pieces.append(read_samples(recording, segments[after - 1], at, until))
            at = until
        return np.concatenate(pieces)

    return read


@dataclass(eq=False)
class _Extract:
    """Its sample k lies at the stream's sample `origin + k * decimation`."""

    #: The first record, which gives it its centre and its name.
    signal: Signal
    look: Look
    origin: int
    decimation: int
    #: Where the signal ends, so far.
    end: int
    written: int = 0
    files: tuple[Path, ...] = ()

    @property
    def sample_rate(self) -> float:
        return self.look.sample_rate / self.decimation

    @property
    def time(self) -> int:
        lead = times.duration(self.signal["start"] - self.origin, self.look.sample_rate)
        return ticks(self.signal["time_seconds"], self.signal["time_fraction"]) - lead

    def distance(self, signal: Signal) -> float:
        return float(abs(signal["frequency_offset"] - self.signal["frequency_offset"]))

    def goes_on_as(self, signal: Signal, look: Look) -> bool:
        room = _PASS * self.sample_rate - signal["bandwidth"] / 2
        near = max(self.signal["bandwidth"] / 2, _PASS * look.sample_rate / _MOST_DECIMATION)
        return (
            look is self.look
            and signal["start"] == self.end
            and (self.distance(signal) <= room or self.decimation == 1)
            and self.distance(signal) <= near
        )

    def name(self) -> str:
        """It has no dot, which some programs would take for the start of an extension."""
        began = ticks(self.signal["time_seconds"], self.signal["time_fraction"])
        if times.is_date(began):
            when = re.sub("[-:.]", "", times.to_text(began, times.SECOND // 1000))
        else:
            when = f"{max(round(began * 1000 / times.SECOND), 0):08}ms"
        label = re.sub(r"[^\w-]", "_", self.signal["label"], flags=re.ASCII)[:40]
        return f"{when}_{round(self.signal['center_frequency'])}Hz_{label}"


class Extractor:
    """A signal that is reported again and again stays one recording.

    `source` names the input, and `start` is its sample at which the stream begins.
    """

    def __init__(self, folder: Path, read: Read, source: str, start: int) -> None:
        self._folder, self._read, self._source, self._start = folder, read, source, start
        self._open: deque[_Extract] = deque(maxlen=_MOST_OPEN)
        #: Records that were not saved, or not whole.
        self.missed = 0

    def add(self, signal: Signal, look: Look) -> None:
        begun = [each for each in self._open if each.goes_on_as(signal, look)]
        if begun:
            extract = min(begun, key=lambda each: each.distance(signal))
            self._open.remove(extract)
        else:
            extract = _planned(signal, look)
        extract.end = signal["start"] + signal["count"]
        try:
            self._save(extract)
        except (LookupError, OSError) as fault:  # The analysis is worth going on with.
            if not self.missed:
                cause = getattr(fault, "strerror", None) or fault
                warnings.warn(f"{self._folder}: a signal is not saved: {cause}", stacklevel=1)
            self.missed += 1
            return
        # Short bursts would crowd out the signals that go on.
        if len(self._open) == _MOST_OPEN:
            self._open.remove(min(self._open, key=lambda each: each.end - each.origin))
        self._open.append(extract)

    def _save(self, extract: _Extract) -> None:
        step = extract.decimation
        end = min(extract.end + _MARGIN * step, extract.look.end)
        total, before = -((extract.origin - end) // step), extract.written
        try:
            while extract.written < total:
                samples = self._cut(extract, min(total - extract.written, _PIECE // step))
                if shutil.disk_usage(self._folder).free < _RESERVE + samples.nbytes:
                    raise OSError("the disk is nearly full")
                is_new = not extract.files
                if is_new:
                    extract.files = new_files(self._folder, extract.name(), (DATA, META))
                with extract.files[0].open("ab") as file:
                    file.write(samples.astype("<c8", copy=False).tobytes())
                extract.written += len(samples)
                if is_new:  # A run that is killed leaves a recording that opens.
                    extract.files[1].write_bytes(self._metadata(extract))
                    before = extract.written
        finally:
            if extract.written > before:
                with replacing(extract.files[1]) as file:
                    file.write(self._metadata(extract))

    def _cut(self, extract: _Extract, count: int) -> Array:
        """The next `count` samples of the recording."""
        look, step = extract.look, extract.decimation
        begin = extract.origin + (extract.written - _HALF) * step
        end = begin + (count + 2 * _HALF) * step
        first, last = max(begin, look.begin), min(end, look.end)
        x = np.pad(decode(self._read(first, last)), (first - begin, end - last))
        offset = extract.signal["frequency_offset"] / look.sample_rate
        cutoff = 0.5 / step
        if not np.iscomplexobj(x):  # Keeps out the signal's mirror image.
            half_width = extract.signal["bandwidth"] / look.sample_rate / 2
            cutoff = min(cutoff, max(min(offset, 0.5 - offset), half_width))
        lags = np.arange(-_HALF * step, _HALF * step + 1)
        taps = np.sinc(2 * cutoff * lags) * np.kaiser(len(lags), _BETA)
        # Each signal needs an engine of its own, and only this one is quick to make.
        y = filtered(
            x, taps / taps.sum(), decimation=step, offset=offset, method="direct", backend="cpu"
        )
        turns = offset * (begin - extract.origin - _HALF * step) % 1
        return np.asarray(y[2 * _HALF :] * np.complex64(np.exp(-2j * np.pi * turns)))

    def _metadata(self, extract: _Extract) -> bytes:
        signal, step = extract.signal, extract.decimation
        centre, half = signal["center_frequency"], signal["bandwidth"] / 2
        seconds, fraction = in_two_parts(extract.time)
        capture: dict[str, Any] = {
            START: 0,
            "core:frequency": centre,
            "gpudsp:time_seconds": seconds,
            "gpudsp:time_fraction": fraction,
            "gpudsp:source_sample": self._start + extract.origin,
        }
        if times.is_date(extract.time):
            capture["core:datetime"] = times.to_text(extract.time)
        first = min((signal["start"] - extract.origin) // step, extract.written - 1)
        end = min(-((extract.origin - extract.end) // step), extract.written)
        annotation = {
            START: first,
            "core:sample_count": end - first,
            "core:freq_lower_edge": centre - half,
            "core:freq_upper_edge": centre + half,
            "core:label": signal["label"],
            "core:generator": "gpudsp --extract",
            **finite({f"gpudsp:{name}": signal[name] for name in _MEASURES}),
        }
        about = {
            "core:datatype": "cf32_le",
            "core:version": VERSION,
            "core:sample_rate": extract.sample_rate,
            "core:recorder": "gpudsp",
            "core:extensions": [EXTENSION],
            "gpudsp:source": printable(self._source),
            "gpudsp:decimation": step,
        }
        metadata = {"global": about, "captures": [capture], "annotations": [annotation]}
        return (json.dumps(metadata, indent=2) + "\n").encode()


def _planned(signal: Signal, look: Look) -> _Extract:
    least_rate = _OVERSAMPLING * max(signal["bandwidth"], signal["symbol_rate"] or 0, 1e-9)
    step = int(np.clip(look.sample_rate // least_rate, 1, _MOST_DECIMATION))
    origin = max(signal["start"] - _MARGIN * step, look.begin)
    return _Extract(signal, look, origin, step, signal["start"])
