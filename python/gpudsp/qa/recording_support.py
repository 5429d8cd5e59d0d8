# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes and plays recordings for the tests."""

import json
import struct
import warnings
from fractions import Fraction

import numpy as np
import pmt
from gnuradio import blocks, gpudsp
from gnuradio.gpudsp.recordings.readers import layout_of, read_samples
from gnuradio.gpudsp.recordings.sigmf_export import metadata_of
from gnuradio.gpudsp.samples import decode, item_type

from support import Rows, run_chain


def play(path, **options):
    """The samples that recording_source sends, and its tags as {offset: {key: value}}."""
    return collect(gpudsp.recording_source(path, **options))


def collect(source, most=None):
    item = item_type(source.recording.format)
    head = [blocks.head(item.itemsize, most)] if most else []
    sink = run_chain(source, *head, blocks.vector_sink_b(item.itemsize))
    if source.failure:
        raise source.failure
    tags = {}
    for tag in sink.tags():
        value = pmt.to_python(tag.value)
        value = value[0] + Fraction(value[1]) if isinstance(value, tuple) else value
        tags.setdefault(tag.offset, {})[str(tag.key)] = value
    return np.frombuffer(bytes(sink.data()), item), tags


def values(path, **options):
    return decode(play(path, **options)[0])


def breaks(path, **options):
    """The gaps, lost samples and retunes that a block finds in a recording."""
    source = gpudsp.recording_source(path, **options)
    block = gpudsp.spectrum_averager(16, 1, format=source.recording.format, backend="cpu")
    run_chain(source, block, Rows(block.bins()))
    assert source.error() == block.error() == ""
    return block.gaps(), block.samples_lost(), block.retunes()


def pairs(count, seed=1):
    return np.random.default_rng(seed).integers(-(2**15), 2**15, (count, 2), np.int16)


def chunk(name, body, size=None):
    body = bytes(body)
    padding = b"\0" * (len(body) % 2)
    return name + struct.pack("<I", len(body) if size is None else size) + body + padding


def fmt(channels=2, bits=16, rate=48000, coding=1):
    frame = channels * bits // 8
    return chunk(b"fmt ", struct.pack("<HHIIHH", coding, channels, rate, rate * frame, frame, bits))


def riff(*chunks, name=b"RIFF", size=None):
    return chunk(name, b"WAVE" + b"".join(chunks), size)


def write(path, content):
    path.write_bytes(bytes(content))
    return path


def damaged(originals, each=400):
    """Copies that are cut short, or have a few bytes changed, most of them in the first header."""
    random = np.random.default_rng(7)
    for original in originals:
        for _ in range(each):
            content = bytearray(original)
            for _ in range(random.integers(1, 4)):
                at = random.integers(min(len(content), random.choice([180, len(content)])))
                content[at] = random.choice([0, 255, 127, random.integers(256)])
            yield content[: random.integers(len(content))] if random.random() < 0.3 else content


def read_through(path):
    """A file is refused in one line that names it, or else all that it promises can be read."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            recording = gpudsp.open_recording(path)
    except ValueError as fault:
        assert str(fault).startswith(str(path)) and "\n" not in str(fault)
        return
    json.dumps(metadata_of(recording, path.with_suffix(".sigmf-meta")), allow_nan=False)
    layout_of(recording)
    ends = [segment.start for segment in recording.segments[1:]] + [recording.samples]
    for segment, end in zip(recording.segments, ends, strict=True):
        assert len(read_samples(recording, segment, segment.start, end)) == end - segment.start
