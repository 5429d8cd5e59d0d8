# SPDX-License-Identifier: GPL-3.0-or-later
"""Test signals from GNU Radio's own modulators and channel model, which training never sees."""

from typing import Any, NamedTuple

import numpy as np
from gnuradio import analog, blocks, channels, digital, gr
from gnuradio import filter as filters

from ..samples import Array

LABELS = ["cw", "am", "fm", "ook", "2fsk", "4fsk", "gmsk", "bpsk", "qpsk", "8psk", "qam16", "ofdm"]
SYMBOLS = 4096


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


def _keyed(label: str, period: int, random: np.random.Generator) -> Array:
    if label == "gmsk":
        modulator = digital.gmsk_mod(period, random.uniform(0.25, 0.5))
        return _through(_bytes(SYMBOLS // 8, random), modulator)
    if label == "ook":
        levels = digital.chunks_to_symbols_bc([0, 1])
        pulse = filters.interp_fir_filter_ccf(period, [1.0] * period)
        return _through(_bytes(SYMBOLS, random, 2), levels, pulse)
    if label == "4fsk":
        index = random.uniform(0.3, min(1.0, period / 6))
        modulator = digital.cpmmod_bc(analog.cpm.LREC, index, period, 1)
        return _through(_bytes(SYMBOLS, random, 4), digital.map_bb([253, 255, 1, 3]), modulator)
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
    modulate = _keyed if label in ("ook", "2fsk", "4fsk", "gmsk") else _linear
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
