# SPDX-License-Identifier: GPL-3.0-or-later
"""What the Python tests share."""

import json
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pmt
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.sinks import MessageSink, RowSink


def noise(count, seed=1, sigma=0.2):
    random = np.random.default_rng(seed)
    return (sigma * random.standard_normal((count, 2)) @ [1, 1j]).astype(np.complex64)


def tone(count, frequency, amplitude=1.0):
    """`frequency` is in cycles a sample."""
    return (amplitude * np.exp(2j * np.pi * frequency * np.arange(count))).astype(np.complex64)


def as_hex(bits):
    return np.packbits(bits).tobytes().hex()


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


def tags_of(sink):
    """A vector sink's tags as (offset, key, value)."""
    return sorted((tag.offset, str(tag.key), pmt.to_python(tag.value)) for tag in sink.tags())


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


def run_chain(*chain):
    """Connects the blocks in a row, runs them to their end, and returns the last."""
    graph = gr.top_block()
    graph.connect(*chain)
    run(graph)
    return chain[-1]


def run_messages(port, *chain):
    """As `run_chain`, but returns the messages that the last block sends on `port`."""
    graph, sink = gr.top_block(), Messages()
    graph.connect(*chain)
    graph.msg_connect(chain[-1], port, sink, "in")
    run(graph)
    return sink.received


def run_three_blocks(head, codes, backend, offset=0.0, **signal):
    """The detections of the demodulator, the correlator and the estimator in a chain."""
    demod = gpudsp.fsk_demod(**signal, offset=offset, backend=backend)
    correlator = gpudsp.code_correlator(codes, **signal, backend=backend)
    estimator, sink, graph = gpudsp.toa_estimator(**signal), Messages(), gr.top_block()
    graph.connect(head, demod, correlator)
    graph.connect((demod, 1), (correlator, 1))
    graph.msg_connect(correlator, "peaks", estimator, "peaks")
    graph.msg_connect(estimator, "detections", sink, "in")
    run(graph)
    return sink.received


def run_rows(block, samples, tags=(), most_a_call=None):
    """The sink that holds the first output of `block`, after a whole run."""
    sink = Rows(block.output_signature().sizeof_stream_item(0) // 4)
    run_chain(source(samples, tags, most_a_call), block, sink)
    assert block.error() == sink.error() == ""
    return sink


@contextmanager
def running(*words, **options):
    """A process that is killed at the end."""
    with subprocess.Popen(list(map(str, words)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(*words, timeout=300, **options):
    words = list(map(str, words))
    return subprocess.run(words, capture_output=True, text=True, timeout=timeout, **options)


def python(script, *words, **options):
    return finished(sys.executable, "-c", script, *words, **options)


def command(*words, **options):
    return finished("gpudsp", *words, **options)


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def records(*words, **options):
    """The JSON lines of a command that must succeed."""
    done = command(*words, "--json", **options)
    assert done.returncode == 0, done.stderr
    return parsed(done.stdout)


def refusal(*words, **options):
    """The one line with which a command rejects its usage or input."""
    done = command(*words, **options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def without_settings(log):
    """The text of a CSV or JSON Lines log, less the settings on each run's first line."""
    return re.sub(r', "settings": \{.*\}(?=\})|(?<=,)command=.*', "", log)
