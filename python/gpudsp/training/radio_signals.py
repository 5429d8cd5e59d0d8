# SPDX-License-Identifier: GPL-3.0-or-later
"""Test signals from GNU Radio's own modulators and channel model, which training never sees."""

from typing import Any, NamedTuple

import numpy as np
from gnuradio import analog, blocks, channels, digital, gr
from gnuradio import filter as filters

from ..samples import Array

LABELS = ["cw", "am", "fm", "ook", "2fsk", "4fsk", "gmsk", "bpsk", "qpsk", "8psk", "qam16", "ofdm"]
FURTHER_LABELS = ["pi4dqpsk", "qam64", "8fsk", "chirp", "ssb", "dsss"]
SYMBOLS = 4096


def _square(side: int) -> Array:
    steps = np.arange(side) - (side - 1) / 2
    return np.ravel(np.add.outer(steps, 1j * steps))


def _ring(count: int) -> Array:
    return np.asarray(np.exp(2j * np.pi * np.arange(count) / count))


_POINTS = {
    "qam64": _square(8),
    "6psk": _ring(6),
    "12psk": _ring(12),
    "6pam": np.arange(6) - 2.5,
    "6ask": np.arange(6.0),
    "qam9": _square(3),
    "qam25": _square(5),
    "hexagonal19": np.r_[0, _ring(6), 2 * _ring(6), (1 + _ring(6)[1]) * _ring(6)],
}
#: Classes that have no label, and that the simulator does not make.
HELD_OUT = [*(name for name in _POINTS if name != "qam64"), "6fsk", "10fsk"]


class Sent(NamedTuple):
    """Frequencies are in cycles a sample."""

    samples: Array
    #: The band in which the signal-to-noise ratio is stated: the symbol rate, if there is one.
    width: float
    symbol_rate: float | None = None


def _through(source: Any, *chain: Any) -> Array:
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(source, *chain, sink)
    graph.run()
    return np.array(sink.data(), np.complex64)


def _bytes(count: int, random: np.random.Generator, below: int = 256) -> Any:
    return blocks.vector_source_b(random.integers(below, size=count).tolist())


def _linear(label: str, period: int, random: np.random.Generator) -> Array:
    name = "16qam" if label == "qam16" else label
    constellation = getattr(digital, f"constellation_{name}")().base()
    modulator = digital.generic_mod(
        constellation, False, period, excess_bw=random.uniform(0.2, 0.5)
    )
    return _through(_bytes(SYMBOLS * constellation.bits_per_symbol() // 8, random), modulator)


def _pulsed(symbols: Array, period: int, random: np.random.Generator) -> Array:
    taps = filters.firdes.root_raised_cosine(1, period, 1, random.uniform(0.2, 0.5), 11 * period)
    source = blocks.vector_source_c(symbols.astype(complex).tolist())
    return _through(source, filters.interp_fir_filter_ccf(period, taps))


def _symbols(label: str, random: np.random.Generator) -> Array:
    if label == "pi4dqpsk":
        return np.asarray(_ring(8)[np.cumsum(random.choice([1, 3, 5, 7], SYMBOLS)) % 8])
    if label == "dsss":
        degree = int(random.integers(4, 9))
        code = _through(digital.glfsr_source_f(degree, False), blocks.float_to_complex())
        return np.kron(random.choice([-1, 1], SYMBOLS // len(code)), code)
    return random.choice(_POINTS[label], SYMBOLS)


def _tones(tones: int, period: int, random: np.random.Generator) -> Array:
    index = random.uniform(0.3, min(1.0, period / (1.5 * tones)))
    levels = digital.map_bb([(2 * tone + 1 - tones) % 256 for tone in range(tones)])
    modulator = digital.cpmmod_bc(analog.cpm.LREC, index, period, 1)
    return _through(_bytes(SYMBOLS, random, tones), levels, modulator)


def _chirps(period: int, random: np.random.Generator) -> Sent:
    chips = 2 ** int(random.integers(6, 10))
    starts = random.integers(chips, size=SYMBOLS // chips) / chips
    sweeps = np.add.outer(starts, np.arange(chips * period) / (chips * period)) % 1 - 0.5
    modulator = analog.frequency_modulator_fc(2 * np.pi / period)
    x = _through(blocks.vector_source_f(sweeps.ravel().tolist()), modulator)
    return Sent(x, 1 / period, 1 / (chips * period))


def _side_band(period: int, random: np.random.Generator) -> Sent:
    """Hummed syllables: a sawtooth of wavering pitch, through a voice channel of 3 kHz."""
    time = np.arange(SYMBOLS * period) / (3000 * period)
    pitch = random.uniform(100, 220) * (1 + 0.1 * np.sin(2 * np.pi * random.uniform(1, 3) * time))
    syllables = np.maximum(np.sin(2 * np.pi * random.uniform(3, 5) * time) + 0.3, 0)
    voice = (np.cumsum(pitch) * time[1] % 1 - 0.5) * syllables
    taps = filters.firdes.complex_band_pass(1, 3000 * period, 300, 3000, 200)
    channel = filters.fir_filter_fcc(1, taps)
    return Sent(_through(blocks.vector_source_f(voice.tolist()), channel), 1 / period)


def _keyed(label: str, period: int, random: np.random.Generator) -> Array:
    if label == "gmsk":
        modulator = digital.gmsk_mod(period, random.uniform(0.25, 0.5))
        return _through(_bytes(SYMBOLS // 8, random), modulator)
    if label == "ook":
        levels = digital.chunks_to_symbols_bc([0, 1])
        pulse = filters.interp_fir_filter_ccf(period, [1.0] * period)
        return _through(_bytes(SYMBOLS, random, 2), levels, pulse)
    index = random.uniform(0.65, 1.5)
    if random.random() < 0.5:
        return _through(_bytes(SYMBOLS, random, 2), analog.cpfsk_bc(index, 1.0, period))
    modulator = digital.gfsk_mod(period, np.pi * index / period, random.uniform(0.35, 1.0))
    return _through(_bytes(SYMBOLS // 8, random), modulator)


def _analogue(label: str, period: int, random: np.random.Generator) -> Sent:
    count, width = SYMBOLS * period, 1 / period
    if label == "cw":
        tone = analog.sig_source_c(1, analog.GR_COS_WAVE, 0, 1)
        return Sent(_through(tone, blocks.head(gr.sizeof_gr_complex, count)), width)
    index = random.uniform(0.7, 4)
    top = width / 2 if label == "am" else width / (2 + 2 * index)
    if random.random() < 0.5:
        taps = np.array(filters.firdes.low_pass(1, 1, top, top / 4))
        message = (
            np.convolve(random.standard_normal(count), taps / np.linalg.norm(taps), "same") / 2
        )
    else:
        tones = top * np.array([1, *random.uniform(0.1, 1, random.integers(3))])
        message = np.cos(2 * np.pi * np.outer(np.arange(count), tones)).mean(axis=1)
    source = blocks.vector_source_f(message.tolist())
    if label == "fm":
        return Sent(_through(source, analog.frequency_modulator_fc(2 * np.pi * index * top)), width)
    depth = blocks.multiply_const_ff(random.uniform(0.5, 0.95))
    return Sent(_through(source, depth, blocks.add_const_ff(1), blocks.float_to_complex()), width)


def _multicarrier(random: np.random.Generator) -> Sent:
    """GNU Radio's transmitter, with its sync words and pilots: 53 of 64 carriers, oversampled."""
    prefix, oversampling = int(random.choice([8, 16])), int(random.integers(2, 5))
    packets = blocks.stream_to_tagged_stream(1, 1, 252, "length")
    modulator = digital.ofdm_tx(64, prefix, "length", bps_payload=2)
    resampler = filters.rational_resampler_ccc(oversampling, 1)
    x = _through(_bytes(4 * 252, random), packets, modulator, resampler)
    return Sent(x, 53 / 64 / oversampling, 1 / (oversampling * (64 + prefix)))


def transmit(label: str, random: np.random.Generator) -> Sent:
    period = int(random.integers(4, 13))
    if label in ("cw", "am", "fm"):
        return _analogue(label, period, random)
    if label == "ofdm":
        return _multicarrier(random)
    if label in ("chirp", "ssb"):
        return (_chirps if label == "chirp" else _side_band)(period, random)
    if label.endswith("fsk") and label != "2fsk":
        tones = int(label[:-3])
        period = max(period, tones)
        return Sent(_tones(tones, period, random), 1 / period, 1 / period)
    if label not in LABELS:
        return Sent(_pulsed(_symbols(label, random), period, random), 1 / period, 1 / period)
    modulate = _keyed if label in ("ook", "2fsk", "gmsk") else _linear
    return Sent(modulate(label, period, random), 1 / period, 1 / period)


def receive(sent: Sent, snr: float, random: np.random.Generator) -> Array:
    """With an echo, a frequency offset, a clock error, noise at `snr` dB, and some gain."""
    echo = random.uniform(0, 0.2) * np.exp(2j * np.pi * random.random())
    taps = [1, *[0] * random.integers(3), echo]
    power = np.mean(np.abs(np.convolve(sent.samples, taps)) ** 2)
    channel = channels.channel_model(
        noise_voltage=np.sqrt(power / sent.width / 10 ** (snr / 10)),
        frequency_offset=random.uniform(-0.15, 0.15),
        epsilon=1 + random.uniform(-1e-4, 1e-4),
        taps=taps,
        noise_seed=int(random.integers(1, 2**31)),
    )
    x = _through(blocks.vector_source_c(sent.samples.tolist()), channel)
    return x * np.float32(10 ** random.uniform(-3, 0))
