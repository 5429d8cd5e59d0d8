# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of the FX correlator. Rates count the samples of all inputs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from gnuradio import gr

from .. import _blocks, _engines
from ..samples import Array, decode
from .flowgraphs import LastRow, run_seconds
from .spectrum import hann
from .timing import Figure, Setup, check_close, link_shares, median_seconds, random_samples

#: Samples of all inputs in one output.
GPU_SAMPLES, CPU_SAMPLES = 2**28, 2**24
#: Outputs of a flowgraph.
GPU_OUTPUTS, CPU_OUTPUTS = 64, 4
#: Each input repeats after so many samples.
PERIOD = 2**14


def _patterns(inputs: int) -> list[Array]:
    return [random_samples(PERIOD, "ci8", seed) for seed in range(inputs)]


def _check(name: str, row: Array, patterns: list[Array], size: int) -> None:
    window = hann(size) / hann(size).sum()
    frames = np.stack([decode(each).reshape(-1, size) for each in patterns]) * window
    spectra = np.fft.fftshift(np.fft.fft(frames), axes=2).transpose(2, 0, 1)
    wanted = spectra.conj() @ spectra.transpose(0, 2, 1) / frames.shape[1]
    check_close(name, row.view("c8"), wanted.transpose(1, 2, 0).ravel())


def _resident(setup: Setup, inputs: int, exponent: int) -> Figure:
    name, size = f"fx {inputs} inputs, ci8 2^{exponent}", 2**exponent
    count, patterns = (GPU_SAMPLES if setup.on_gpu else CPU_SAMPLES) // inputs, _patterns(inputs)
    x = [
        _engines.DeviceArray(np.tile(one, (count // PERIOD, 1)), setup.backend) for one in patterns
    ]
    engine = _engines.fx_engine(
        size, count // size, inputs=inputs, format="ci8", results_on_device=True, **setup._asdict()
    )
    seconds = median_seconds(partial(engine.time, *x), 7 if setup.on_gpu else 3)
    _check(name, engine.run(*x)[0][0], patterns, size)
    return name, inputs * count / seconds / 1e9, "GS/s"


def resident(setup: Setup) -> Iterator[Figure]:
    for inputs, exponent in (2, 10), (16, 8), (16, 10), (16, 12), (16, 14), (64, 10):
        yield _resident(setup, inputs, exponent)


def in_flowgraph(setup: Setup, inputs: int = 16, size: int = 1024) -> Iterator[Figure]:
    """From sources that do not copy, as digitizers that write by DMA."""
    name, patterns = f"fx flowgraph, {inputs} inputs, ci8", _patterns(inputs)
    averaged, outputs = (GPU_SAMPLES, GPU_OUTPUTS) if setup.on_gpu else (CPU_SAMPLES, CPU_OUTPUTS)
    count = averaged // inputs

    def seconds() -> float:
        graph, last = gr.top_block(), LastRow(2 * inputs**2 * size, outputs)
        block = _blocks.fx_correlator(inputs, size, count // size, format="ci8", **setup._asdict())
        sources = [_blocks.replay_source(each, outputs * count, False) for each in patterns]
        for port, source in enumerate(sources):
            graph.connect(source, (block, port))
        graph.connect(block, last)
        taken = run_seconds(graph, sources[0], [block], [last])
        _check(name, last.row, patterns, size)
        return taken

    yield from link_shares(setup)(name, outputs * averaged / median_seconds(seconds, 3) / 1e6, 2)
