# SPDX-License-Identifier: GPL-3.0-or-later
"""What the Python tests share."""

import json
import subprocess
import threading
import time

import numpy as np
import pmt
from gnuradio import blocks, gr
from gnuradio.gpudsp.sinks import MessageSink, RowSink


def noise(count, seed=1, sigma=0.2):
    random = np.random.default_rng(seed)
    return (sigma * random.standard_normal((count, 2)) @ [1, 1j]).astype(np.complex64)


def tone(count, frequency, amplitude=1.0):
    """`frequency` is in cycles a sample."""
    return (amplitude * np.exp(2j * np.pi * frequency * np.arange(count))).astype(np.complex64)


def relative_error(got, wanted):
    assert np.shape(got) == np.shape(wanted)
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def tag(offset, key, value):
    """A pair of numbers becomes a time, as UHD writes it."""
    if isinstance(value, tuple):
        value = pmt.make_tuple(pmt.from_uint64(value[0]), pmt.from_double(value[1]))
    else:
        value = pmt.to_pmt(value)
    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), value))


def source(samples, tags=(), most_a_call=None):
    """A stock source of an array of samples in any format."""
    item = samples[:1].nbytes or samples.itemsize
    block = blocks.vector_source_b(samples.view(np.uint8).ravel().tolist(), False, item, list(tags))
    if most_a_call:
        block.set_max_noutput_items(most_a_call)
    return block


class Rows(RowSink):
    """Keeps the vectors that it is sent, and their tags."""

    def __init__(self, size):
        self.size, self.pieces, self.tags = size, [], []
        RowSink.__init__(self, size, self.keep)

    def keep(self, rows, tags):
        self.pieces.append(rows.copy())
        self.tags += tags

    @property
    def rows(self):
        return np.concatenate([np.empty((0, self.size), np.float32), *self.pieces])


class Messages(MessageSink):
    def __init__(self):
        self.received = []
        MessageSink.__init__(self, self.received.append)


def wait(graph, seconds=60):
    """Fails instead of hanging."""
    waiter = threading.Thread(target=graph.wait, daemon=True)
    waiter.start()
    waiter.join(seconds)
    if waiter.is_alive():
        graph.stop()
        raise AssertionError("the flowgraph did not end")


def until(holds, seconds=30):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.005)


def assert_logged(capfd, words):
    """Without its configuration files GNU Radio logs nowhere, and then there is nothing to see."""
    gr.logger("test").warn("the log is heard")
    said = "".join(capfd.readouterr())
    assert words in said or "the log is heard" not in said


def run(graph):
    graph.start()
    wait(graph)


def run_rows(block, samples, tags=(), most_a_call=None):
    """The sink that holds the first output of `block`, after a whole run."""
    sink = Rows(block.output_signature().sizeof_stream_item(0) // 4)
    graph = gr.top_block()
    graph.connect(source(samples, tags, most_a_call), block, sink)
    run(graph)
    assert block.error() == sink.error() == ""
    return sink


def command(*words, **options):
    return subprocess.run(
        ["gpudsp", *map(str, words)], capture_output=True, text=True, timeout=300, **options
    )


def records(*words, **options):
    """The JSON lines of a command that must succeed."""
    done = command(*words, "--json", **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def refusal(*words, **options):
    """The one line with which a command rejects its usage or input."""
    done = command(*words, **options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr
