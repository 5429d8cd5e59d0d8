# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of the channeliser, alone and beside GNU Radio's."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from gnuradio import blocks, gr

from .. import _blocks, _engines
from ..functions.filters import channelized
from ..samples import Array, decode
from .flowgraphs import LastRow, run_seconds
from .spectrum import reference_spectrum
from .timing import Figure, Setup, check_close, link_shares, median_seconds, random_samples

GPU_SAMPLES, CPU_SAMPLES = 2**27, 2**23
#: The input of a flowgraph repeats after so many samples, so that every output is known.
PERIOD = 2**18
CHANNELS, KEPT = 64, [5, 20, 33, 58]
#: Outputs that are checked, and bins in the spectrum of a channel.
CHECKED = 1024


def _taps(channels: int, oversampling: int = 1) -> Array:
    times = np.arange(-4 * channels, 4 * channels + 1) / channels
    taps = (np.kaiser(len(times), 6) * np.sinc(times * (1 + oversampling) / 2))[:-1]
    taps[0] = 0
    return np.asarray(taps / taps.sum())


def _steady(x: Array, channels: int, channel: int, oversampling: int = 1) -> Array:
    """One period of a channel in float64, if `x` repeats."""
    taps = _taps(channels, oversampling)
    centred = np.roll(np.pad(taps, (0, len(x) - len(taps))), -len(taps) // 2)
    mixed = np.roll(np.fft.fft(decode(x)), (channels // 2 - channel) * len(x) // channels)
    return np.fft.ifft(mixed * np.fft.fft(centred))[:: channels // oversampling]


#: Connects a source to a channeliser, which it returns.
Bank = Callable[[Any, Any], Any]


def _streamed(
    bank: Bank, pattern: Array, total: int, wanted: list[Array], then: Any = None
) -> float:
    """MS/s, as the median of three flowgraphs. `wanted` is a period of each output, whose last one
    is checked: on the host, or through a spectrum that the Setup `then` makes."""
    length = total // PERIOD * len(wanted[0])

    def seconds() -> float:
        graph, source = gr.top_block(), _blocks.replay_source(pattern, total + PERIOD, False)
        block, sinks = bank(graph, source), []
        for port in range(len(wanted)):
            if then:
                frames = length // CHECKED // 2
                chain = [
                    _blocks.spectrum_averager(CHECKED, frames, decibels=False, **then._asdict())
                ]
                sinks.append(LastRow(CHECKED, 2))
            else:
                chain = [
                    blocks.skiphead(8, length),
                    blocks.stream_to_vector(8, CHECKED),
                    blocks.keep_one_in_n(8 * CHECKED, len(wanted[0]) // CHECKED // 2 + 1),
                ]
                sinks.append(LastRow(2 * CHECKED, 1))
            graph.connect((block, port), *chain, sinks[-1])
        taken = run_seconds(graph, source, [block], sinks)
        skipped = len(wanted[0]) // 2
        for sink, period in zip(sinks, wanted, strict=True):
            if then:
                check_close("channelizer", sink.row, reference_spectrum(period, CHECKED))
            else:
                check_close("channelizer", sink.row.view("c8"), period[skipped:][:CHECKED])
        return taken

    return total / float(np.median([seconds() for _ in range(3)])) / 1e6


def _ours(graph: Any, source: Any, **options: Any) -> Any:
    block = _blocks.channelizer(CHANNELS, keep=KEPT, **options)
    graph.connect(source, block)
    return block


def _stock(graph: Any, source: Any, buffer: int) -> Any:
    """With our taps, and only the kept channels connected."""
    from gnuradio.filter import pfb_channelizer_ccf

    split = blocks.stream_to_streams(8, CHANNELS)
    block = pfb_channelizer_ccf(CHANNELS, _taps(CHANNELS), 1)
    block.set_channel_map([(channel - CHANNELS // 2) % CHANNELS for channel in KEPT])
    block.set_tag_propagation_policy(gr.TPP_DONT)  # Its own needs as many outputs as inputs.
    source.set_min_output_buffer(0, buffer)
    graph.connect(source, split)
    for port in range(CHANNELS):
        split.set_min_output_buffer(port, buffer // CHANNELS)
        graph.connect((split, port), (block, port))
    return block


def against_stock_block(setup: Setup) -> Iterator[Figure]:
    """4 of 64 channels in a flowgraph, from a source that does not copy. pfb_channelizer_ccf is
    given its best of several buffers."""
    figures, total = link_shares(setup), 2**32 if setup.on_gpu else 2**27
    name, rates = "channelizer flowgraph 4 of 64", []
    for format, oversampling, then in ("cf32", 1, None), ("ci16", 1, setup), ("ci8", 2, setup):
        pattern = random_samples(PERIOD, format)
        wanted = [_steady(pattern, CHANNELS, channel, oversampling) for channel in KEPT]
        bank = partial(_ours, oversampling=oversampling, format=format, **setup._asdict())
        rates.append(_streamed(bank, pattern, total, wanted, then))
        label = f"{name}, {format}" + ", oversampled" * (oversampling - 1)
        yield from figures(label + ", into spectra" * bool(then), rates[-1], pattern[0].nbytes)

    pattern, stock = random_samples(PERIOD, "cf32"), []
    # Its taps end on the last sample of each CHANNELS, to which it also refers the phases.
    seen = np.roll(pattern, 3 * CHANNELS + 1)
    wanted = [_steady(seen, CHANNELS, channel) for channel in KEPT]
    for exponent in (18, 20, 22):
        stock.append(_streamed(partial(_stock, buffer=2**exponent), pattern, 2**25, wanted))
        yield f"pfb_channelizer_ccf, buffers of 2^{exponent}", stock[-1], "MS/s"
    yield f"{name}, cf32, over the best of those", rates[0] / max(stock), "times"


def _on_backend(x: Array, setup: Setup) -> Any:
    """As CuPy's array if it is installed, so that its pool serves us as it does the baseline."""
    samples = _engines.DeviceArray(x, setup.backend) if setup.on_gpu else x
    return (
        import_module("cupy").from_dlpack(samples)
        if setup.on_gpu and find_spec("cupy")
        else samples
    )


def _call_seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def resident(setup: Setup) -> Iterator[Figure]:
    """Whole calls of the function, from cf32 in the back end's memory to all channels there."""
    total = GPU_SAMPLES if setup.on_gpu else CPU_SAMPLES
    for channels, oversampling in (64, 1), (64, 2), (1024, 1), (4096, 1), (100, 1):
        name = f"channelized cf32 {channels}" + ", oversampled" * (oversampling - 1)
        pattern = random_samples(16 * channels, "cf32")
        x = _on_backend(np.tile(pattern, total // len(pattern)), setup)
        call = partial(channelized, x, channels, 8, oversampling, **setup._asdict())
        seconds = median_seconds(partial(_call_seconds, call), 7 if setup.on_gpu else 3)
        wanted = _steady(pattern, channels, 7, oversampling)
        got = _engines.DeviceArray.borrow(call()).to_numpy() if setup.on_gpu else call()
        check_close(name, got[: len(got) // len(wanted) * len(wanted)][-len(wanted) :, 7], wanted)
        yield name, x.shape[0] / seconds / 1e9, "GS/s"
