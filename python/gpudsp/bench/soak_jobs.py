# SPDX-License-Identifier: GPL-3.0-or-later
"""The jobs of the soak, each with a radio of its own and a check of what it gives."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gnuradio import blocks, gr

from .. import _blocks
from ..samples import Array, encode
from ..sim import cell_signals
from ..sim.scene import BIT_RATE, DEVIATION, add_tag_packet
from ..sinks import MessageSink
from .soak_radio import OverflowingRadio, PacketChecker
from .timing import Figure, Setup, random_samples

RATE, BITS, TAGS = 8_000_000, 1024, 4
#: Low enough that days of samples are unlikely to give one.
FALSE_ALARM_RATE = 1e-9
TONE, TONE_AMPLITUDE, PATTERN = 1 / 8, 0.2, 1 << 20


class Job:
    """A block on its radio. What `faults` yields is wrong; it is asked before `figures`."""

    #: Whether it must pass 2^32 samples in a whole soak on a GPU. Its radio is then not paced.
    fast = False

    def __init__(self, graph: gr.top_block, radio: OverflowingRadio, block: Any) -> None:
        self.radio, self.block, self.name = radio, block, str(block.name())
        graph.connect(radio, block)

    def unaccounted(self) -> int:
        return int(abs(self.radio.place - self.block.samples_read() - self.block.samples_lost()))

    def figures(self) -> Iterator[Figure]:
        yield f"{self.name}, read", self.block.samples_read() / 1e6, "M items"

    def faults(self) -> Iterator[str]:
        stretches = self.radio.stretches()
        sent = sum(stretches), self.radio.place - sum(stretches), len(self.radio.gaps)
        seen = self.block.samples_read(), self.block.samples_lost(), self.block.gaps()
        if self.block.error():
            yield self.block.error()
        elif seen != sent:
            yield f"samples read, samples lost and gaps are {seen}, not {sent}"


class RowJob(Job):
    """`rows_in(n)` is the fewest and most rows of n unbroken items. `is_right` judges the last."""

    def expect(
        self,
        graph: gr.top_block,
        rows_in: Callable[[int], tuple[int, int]],
        is_right: Callable[[Array], Any],
    ) -> "RowJob":
        self._rows_in, self._is_right = rows_in, is_right
        self._last = blocks.probe_signal_vf(
            self.block.output_signature().sizeof_stream_item(0) // 4
        )
        graph.connect(self.block, self._last)
        return self

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        fewest, most = np.sum([self._rows_in(n) for n in self.radio.stretches()], axis=0)
        rows = self._last.nitems_read(0)
        if not fewest <= rows <= most:
            yield f"it gave {rows} rows, not {fewest}" + (f" to {most}" if most > fewest else "")
        elif rows and not self._is_right(np.array(self._last.level(), np.float32)):
            yield "its last row is wrong"


class PacketJob(Job):
    def expect(self, graph: gr.top_block, port: str, checker: PacketChecker) -> "PacketJob":
        self.checker, self._sink = checker, MessageSink(checker.add)
        graph.msg_connect(self.block, port, self._sink, "in")
        return self

    def figures(self) -> Iterator[Figure]:
        yield from super().figures()
        yield f"{self.name}, found once", self.checker.found, "packets"
        yield f"{self.name}, cut by a gap", self.checker.cut, "packets"

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        self.checker.close()
        if self._sink.error():
            yield self._sink.error()
        if self.checker.missed or self.checker.wrong:
            yield f"{self.checker.missed} packets missed, {self.checker.wrong} detections wrong"


class FindingJob(Job):
    """It must find its steady signal in every stretch of `enough` items."""

    def expect(
        self,
        graph: gr.top_block,
        port: str,
        enough: int,
        is_planted: Callable[[Mapping[str, Any]], bool],
    ) -> "FindingJob":
        self._enough, self._is_planted, self._found = enough, is_planted, 0
        self._sink = MessageSink(self._add)
        graph.msg_connect(self.block, port, self._sink, "in")
        return self

    def _add(self, finding: Mapping[str, Any]) -> None:
        self._found += self._is_planted(finding)

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        due = sum(n >= self._enough for n in self.radio.stretches())
        if self._found < due:
            yield f"it found its signal {self._found} times in {due} stretches"


def _in_noise(signal: Array, format: str = "ci16") -> Array:
    return encode(signal + random_samples(len(signal), "cf32") / 4, format)


def _tone(format: str = "ci16") -> Array:
    return _in_noise(TONE_AMPLITUDE * np.exp(2j * np.pi * TONE * np.arange(PATTERN)), format)


def _whole(stride: int, overlap: int = 0) -> Callable[[int], tuple[int, int]]:
    return lambda n: (max(n - overlap, 0) // stride,) * 2


def _near(value: float, wanted: float) -> bool:
    return bool(abs(value / wanted - 1) < 0.05)


def _fast_row_jobs(graph: gr.top_block, on: dict[str, Any]) -> Iterator[Job]:
    averager = _blocks.spectrum_averager(4096, 256, decibels=False, sample_rate=RATE, **on)
    yield RowJob(graph, OverflowingRadio(_tone(), RATE), averager).expect(
        graph, _whole(4096 * 256), lambda row: _near(row[2048 + 512], TONE_AMPLITUDE**2)
    )
    fam = _blocks.spectral_correlation(256, 32, sample_rate=RATE, averages=64, **on)
    yield RowJob(graph, OverflowingRadio(_tone(), RATE), fam).expect(
        graph, _whole(2048 * 64, 192), lambda row: row.argmax() == 2048
    )
    # Floats, so that the watch for NaN runs too.
    taps, floats = np.hanning(2048) / 1023.5, on | {"format": "cf32"}
    fir = _blocks.fir_filter(taps, 2048, TONE * RATE, RATE, **floats)
    yield RowJob(graph, OverflowingRadio(_tone("cf32"), RATE), fir).expect(
        graph, _whole(2048), lambda row: _near(np.hypot(*row), TONE_AMPLITUDE)
    )


def _packet_jobs(graph: gr.top_block, on: dict[str, Any], spacing: int) -> Iterator[Job]:
    random, length = np.random.default_rng(1), int(BITS * RATE / BIT_RATE)
    codes = {f"tag{tag}": random.integers(0, 2, BITS, np.uint8) for tag in range(TAGS)}
    pattern, templates = random_samples(TAGS * spacing, "ci16"), {}
    for tag, (name, bits) in enumerate(codes.items()):
        templates[name] = packet = np.zeros(length, np.complex64)
        add_tag_packet(packet, bits, 0, 0.2)
        pattern[tag * spacing + spacing // 2 :][:length] += encode(packet, "ci16")
    middles = [tag * spacing + (spacing + length) // 2 for tag in range(TAGS)]

    search = {"false_alarm_rate": FALSE_ALARM_RATE, **on}
    signal = (codes, RATE, BIT_RATE, DEVIATION)
    tracking = {"period": TAGS * spacing / RATE, "ring_seconds": 1, "source": "file"}
    for block, port, key in (
        (_blocks.fsk_receiver(*signal, **search), "detections", "code"),
        (_blocks.tag_tracker(*signal, **search, **tracking), "detections", "code"),
        # A rate would hold for white noise, but not for the other tags' packets.
        (_blocks.template_correlator(templates, RATE, threshold=0.5, **on), "peaks", "template"),
    ):
        radio = OverflowingRadio(pattern, RATE, gap_starts=middles)
        checker = PacketChecker(radio, list(codes), spacing, length, key)
        yield PacketJob(graph, radio, block).expect(graph, port, checker)


def _signal_jobs(graph: gr.top_block, on: dict[str, Any], pace: float) -> Iterator[Job]:
    symbols = np.random.default_rng(2).choice([-0.2, 0.2], PATTERN // 8)
    bpsk = _in_noise(np.outer(symbols, np.sin(np.pi * np.arange(8) / 8)).ravel())
    cycles = _blocks.cycle_detector(RATE, 4096, **on)
    yield FindingJob(graph, OverflowingRadio(bpsk, RATE, pace), cycles).expect(
        graph, "cycles", 1 << 16, lambda found: _near(found["alpha"], RATE / 8)
    )
    classifier = _blocks.modulation_classifier(RATE, segment=1 << 17, **on)
    yield FindingJob(graph, OverflowingRadio(_tone(), RATE, pace), classifier).expect(
        graph, "signals", 1 << 16, lambda found: _near(found["center_frequency"], TONE * RATE)
    )
    for make, rate, signal in (
        (_blocks.gps_search, 2_048_000, cell_signals.gps_signal(7, 2.048e6, 81920, 100, 0)),
        (_blocks.umts_search, 3_840_000, cell_signals.umts_pilot(7, 3.84e6, 38400, 100)),
        (_blocks.lte_search, 1_920_000, cell_signals.lte_signal(7, 1.92e6, 19200, 100)),
    ):
        search = make(rate, max_offset=0, dwell=0.01, interval=0.5, ids=range(1, 9), **on)
        radio = OverflowingRadio(_in_noise(0.1 * signal), rate, pace)
        yield FindingJob(graph, radio, search).expect(
            graph, "found", rate // 100, lambda found: found["id"] == 7
        )


def _baseband_jobs(graph: gr.top_block, on: dict[str, Any], pace: float) -> Iterator[Job]:
    # A stretch loses its samples up to a subframe's start, and gives an unfinished subframe too.
    demodulator = _blocks.ofdm_demodulator(128, **on)
    yield RowJob(graph, OverflowingRadio(_tone(), 1_920_000, pace), demodulator).expect(
        graph, lambda n: (n // 1920 - 1, n // 1920 + 1), lambda row: np.isfinite(row).all()
    )
    symbols = np.ones((16, 14 * 72), np.complex64)
    detector = _blocks.mimo_detector(1, 1, 0.1, "zf", 72, backend=on["backend"])
    graph.connect(_blocks.replay_source(np.full((1, 72), 2, np.complex64), 2**62), (detector, 1))
    yield RowJob(graph, OverflowingRadio(symbols, 1000, pace / 1920), detector).expect(
        graph, _whole(1), lambda row: np.allclose(row.view(np.complex64), 0.5)
    )


def connect_jobs(graph: gr.top_block, setup: Setup) -> list[Job]:
    on = {"format": "ci16", "backend": setup.backend, "threads": setup.threads}
    fast = [*_fast_row_jobs(graph, on), *_packet_jobs(graph, on, 1 << (22 if setup.on_gpu else 17))]
    for job in fast:
        job.fast = True
    pace = 2e6 if setup.on_gpu else 1e5
    return [*fast, *_signal_jobs(graph, on, pace), *_baseband_jobs(graph, on, pace)]
