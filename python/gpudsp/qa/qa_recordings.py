# SPDX-License-Identifier: GPL-3.0-or-later
"""Raw files, .npy, File Meta and pipes, and what recording_source does with any recording."""

import gc
import os
import signal
import subprocess
import threading
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp import open_recording
from gnuradio.gpudsp.samples import FORMATS

from recording_support import breaks, collect, damaged, pairs, play, read_through, values, write
from support import noise, records, refusal, run, run_chain, running, source, tag, tone, until, wait

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X = pairs(3000)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("x.cfile", ("cf32", None, None)),
        ("x.CS8", ("ci8", None, None)),
        ("x.complex16u", ("cu8", None, None)),
        ("x.complex32u", ("ci16", None, None)),
        ("g001_433.92M_250k.cu8", ("cu8", 250e3, 433.92e6)),
        ("rtlsdr_868.625M_2M4.cu8", ("cu8", None, 868.625e6)),
        ("x_1.42GHz_2.5Msps.fc32", ("cf32", 2.5e6, 1.42e9)),
        ("lte_30.72M.cf32", ("cf32", None, None)),
        ("gps_4MHz.cf32", ("cf32", None, None)),
        ("pass_437.5MHz.cf32", ("cf32", None, 437.5e6)),
        ("x_100k_200k.cs16", ("ci16", None, None)),
        ("x_1,024k.cs16", ("ci16", None, None)),
        ("fsk_9.6k_baud.cu8", ("cu8", None, None)),
        ("fsk_9.6k_baud_433.92M.cf32", ("cf32", None, 433.92e6)),
        ("fsk_433.92M_38.4k.cf32", ("cf32", None, 433.92e6)),
        ("lora_868M_125k.cu8", ("cu8", None, 868e6)),
        ("lora_500k.cf32", ("cf32", None, None)),
        ("meter_250k.cu8", ("cu8", 250e3, None)),
        ("g002_868M_1000k.cs16", ("ci16", 1e6, 868e6)),
        ("capture_2_4Msps.cu8", ("cu8", None, None)),
        ("remote_433_92MHz_1Msps.cf32", ("cf32", 1e6, None)),
        ("2024-05-17_434MHz_2Msps.cf32", ("cf32", 2e6, 434e6)),
        ("x_2.4e+06sps.cf32", ("cf32", None, None)),
        ("qpsk_8sps.cf32", ("cf32", None, None)),
        ("fsk_500kHz_dev_250ksps.cf32", ("cf32", 250e3, None)),
        ("lte_10MHz_15.36Msps.cf32", ("cf32", 15.36e6, None)),
        ("range_500m_2Msps.cf32", ("cf32", 2e6, None)),
        ("digitizer_1Msps.s16", ("ri16", 1e6, None)),
        ("gqrx_20200101_120000_145800000_1800000_fc.raw", ("cf32", 1.8e6, 145.8e6)),
        ("SDRSharp_20150804_204139Z_15190kHz_IQ.ci16", ("ci16", None, 15.19e6)),
        ("HackRF-20200101_120000-433_92MHz-2MSps-1_75MHz.complex16s", ("ci8", 2e6, 433.92e6)),
    ],
)
def test_names(tmp_path, name, wanted):
    recording = open_recording(write(tmp_path / name, X))
    assert (recording.format, recording.sample_rate, recording.center_frequency) == wanted


def test_flags_override_the_name_and_nothing_is_guessed(tmp_path):
    path = write(tmp_path / "g1_433.92M_250k.cu8", X)
    assert records("info", path, "--format", "ri16", "--rate", "1M", "--freq", "0") == [
        {
            "format": "ri16",
            "sample_rate": 1e6,
            "center_frequency": 0,
            "channels": 1,
            "samples": 6000,
        }
    ]
    assert "--format" in refusal("info", write(tmp_path / "x.bin", X))
    assert "--rate" in refusal("spectrum", write(tmp_path / "x.cu8", X), "--fft-size", 64)
    assert "no samples" in refusal("info", write(tmp_path / "x.cf32", b"abc"))
    assert "No such file" in refusal("info", tmp_path / "absent.cu8")
    assert "directory" in refusal("info", tmp_path)


@pytest.mark.parametrize("format", FORMATS)
def test_the_engines_formats_pass_unconverted(tmp_path, format):
    path = write(tmp_path / f"x.{format}", pairs(100_000))
    assert play(path)[0].tobytes() == path.read_bytes()


def test_a_cut_last_sample_is_a_warning(tmp_path):
    with pytest.warns(UserWarning, match=r"x\.cs16: the last sample is cut \(3 of 4 bytes"):
        np.testing.assert_array_equal(play(write(tmp_path / "x.cs16", bytes(X) + b"abc"))[0], X)


def test_a_file_larger_than_memory(tmp_path):
    with (tmp_path / "x.cs16").open("wb") as file:  # The file is sparse.
        file.seek(2**39)
        file.write(X)
    np.testing.assert_array_equal(play(tmp_path / "x.cs16", start=2**37)[0], X)


def test_a_file_that_shrinks_ends_the_flowgraph_with_an_error(tmp_path):
    block = gpudsp.recording_source(write(tmp_path / "x.cs16", X))
    os.truncate(tmp_path / "x.cs16", 402)
    with pytest.raises(ValueError, match="shrank"):
        collect(block)


def test_the_block_lives_as_long_as_its_flowgraph_and_no_longer(tmp_path):
    def is_open():
        return path in [Path(os.path.realpath(link)) for link in Path("/proc/self/fd").iterdir()]

    path = write(tmp_path / "x.cs16", X).resolve()
    graph, sink = gr.top_block(), blocks.vector_sink_s(2)
    graph.connect(gpudsp.recording_source(path), sink)
    gc.collect()
    assert is_open()
    run(graph)
    np.testing.assert_array_equal(sink.data(), X.ravel())
    del graph, sink
    gc.collect()
    until(lambda: not is_open())


def test_repeat_plays_the_stretch_again_while_time_runs_on(tmp_path):
    path = write(tmp_path / "x_1ksps.cs16", X)
    samples, tags = collect(gpudsp.recording_source(path, start=500, count=250, repeat=True), 1000)
    np.testing.assert_array_equal(samples, np.tile(X[500:750], (4, 1)))
    times = {offset: each["rx_time"] for offset, each in tags.items()}
    assert times == {0: 0.5, 250: 0.75, 500: 1, 750: 1.25}


def test_the_block_refuses_a_format_that_the_next_block_does_not_expect(tmp_path):
    with pytest.raises(ValueError, match="gives cu8, but the output format is ci8"):
        gpudsp.recording_source(write(tmp_path / "x.cu8", X), output="ci8")


Z = X @ [1, 1j] / 2**15


@pytest.mark.parametrize(
    ("array", "wanted"),
    [
        (Z, Z),
        (Z.astype(">c8")[None], Z),
        (Z.real, Z.real),
        (X, Z),
        (X / 2**15, Z),
        (X.view([("re", "i2"), ("im", "i2")]), Z),
        (np.stack([Z, -Z], axis=1), Z),
        (np.asfortranarray([Z, -Z]), Z),
    ],
)
def test_npy(tmp_path, array, wanted):
    np.save(tmp_path / "x.npy", array)
    np.testing.assert_array_equal(values(tmp_path / "x.npy"), wanted)


@pytest.mark.parametrize(
    "array", [X.T.copy(), np.asfortranarray(X), np.ones((4, 4, 4)), np.array([{}]), np.arange(9)]
)
def test_npy_that_is_no_row_of_samples_is_refused(tmp_path, array):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(ValueError, match="the array"):
        open_recording(tmp_path / "x.npy")


def file_meta(path, samples, tags=(), detached=False, type=blocks.GR_FILE_FLOAT, segment=1000):
    complex = samples.dtype.kind == "c" or samples.ndim == 2
    sink = blocks.file_meta_sink(
        samples[:1].nbytes, str(path), 1e6, 1, type, complex, segment, detached_header=detached
    )
    run_chain(source(samples, tags), sink)
    sink.close()
    return path


@pytest.fixture(params=[False, True], ids=["inline", "detached"])
def detached(request):
    return request.param


@pytest.mark.parametrize(
    ("samples", "type", "wanted"),
    [
        (Z.astype(np.complex64), blocks.GR_FILE_FLOAT, Z),
        (X, blocks.GR_FILE_SHORT, Z),
        (Z.real.copy(), blocks.GR_FILE_DOUBLE, Z.real),
        (X[:, 0].astype(np.int32) << 16, blocks.GR_FILE_INT, Z.real),
    ],
)
def test_file_meta_types(tmp_path, detached, samples, type, wanted):
    path = file_meta(tmp_path / "x.dat", samples, detached=detached, type=type)
    np.testing.assert_array_equal(values(f"{path}.hdr" if detached else path), wanted)


def test_file_meta_gives_true_gaps_and_retunes_only(tmp_path, detached):
    tags = [
        tag(0, "rx_time", (1_600_000_000, 0.25)),
        tag(0, "rx_freq", 1e8),
        tag(1500, "burst", np.arange(5, dtype=np.float32)),
        tag(3200, "rx_freq", 2e8),
        tag(4500, "rx_time", (1_600_000_000, 0.2545)),
        tag(6000, "rx_time", (1_600_000_000, 0.256123)),
    ]
    path = file_meta(tmp_path / "x.dat", noise(8000), tags, detached)
    samples, found = play(path)
    np.testing.assert_array_equal(samples, noise(8000))
    assert abs(found[3200]["rx_time"] - Fraction("1600000000.2532")) < 1e-12
    assert breaks(path) == (1, 123, 1)


def test_file_meta_of_a_killed_recorder_loses_no_sample(tmp_path, detached):
    path = file_meta(tmp_path / "x.dat", noise(2000), detached=detached)
    with path.open("ab") as file:  # The last header still says 0 bytes.
        file.write(noise(300, 2))
    np.testing.assert_array_equal(play(path)[0], np.concatenate([noise(2000), noise(300, 2)]))


def test_damaged_headers_are_refused_or_stay_within_the_file(tmp_path, detached):
    path = file_meta(tmp_path / "x.dat", noise(25), [tag(3, "rx_freq", 1e8)], detached, segment=10)
    np.save(tmp_path / "x.npy", X[:9])
    target = tmp_path / "x.dat.hdr" if detached else path
    for content in damaged([target.read_bytes(), (tmp_path / "x.npy").read_bytes()]):
        write(target, content)
        read_through(path)


def test_a_huge_file_meta_header_is_refused_unread(tmp_path):
    content = bytearray(file_meta(tmp_path / "x.dat", noise(9)).read_bytes())
    at = content.index(b"strt") + 5
    content[at : at + 8] = (2**30).to_bytes(8, "big")
    os.truncate(write(tmp_path / "x.dat", content), 2**31)
    with pytest.raises(ValueError, match="header at byte 0 is damaged"):
        open_recording(tmp_path / "x.dat")


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def feed(fifo, content, piece):
    def send():
        with fifo.open("wb", 0) as pipe:
            for at in range(0, len(content), piece):
                pipe.write(content[at : at + piece])
                threading.Event().wait(0.001)

    threading.Thread(target=send, daemon=True).start()


def test_a_pipe_may_split_samples_anywhere(fifo):
    feed(fifo, bytes(X) + b"a", 333)
    with pytest.warns(UserWarning, match="last sample is cut"):
        np.testing.assert_array_equal(play(fifo, format="ci16", start=101)[0], X[101:])


def test_a_header_in_a_pipe_is_not_taken_for_samples(fifo):
    feed(fifo, b"RIFF\0\0\0\0WAVEfmt ", 99)
    with pytest.raises(ValueError, match="bare samples"):
        play(fifo, format="ci16")


def test_a_pipe_that_stalls_lets_the_flowgraph_stop(fifo):
    graph, block = gr.top_block(), gpudsp.recording_source(fifo, "cf32")
    graph.connect(block, blocks.null_sink(8))
    graph.start()
    with fifo.open("wb", 0) as pipe:
        pipe.write(bytes(80))
        until(lambda: block.nitems_written(0) == 10)
        graph.stop()
        wait(graph, 10)
    assert block.error() == ""


def test_a_pipe_that_stalls_ends_with_the_block_that_reads_it(fifo):
    graph, block = gr.top_block(), gpudsp.recording_source(fifo, "cf32")
    averager = gpudsp.spectrum_averager(16, 1, backend="cpu")
    averager.end_after(32)
    graph.connect(block, averager, blocks.null_sink(4 * 16))
    graph.start()
    with fifo.open("wb", 0) as pipe:
        pipe.write(bytes(800))
        wait(graph, 30)
    assert (block.error(), averager.samples_read()) == ("", 32)


SPECTRUM = "spectrum", "-", "--format", "cf32", "--rate", "1k", "--fft-size", "64"


def test_standard_input(tmp_path):
    with write(tmp_path / "x", tone(6400, 0.25)).open("rb") as file:
        assert records(*SPECTRUM, stdin=file)[0]["frequency"] == pytest.approx(250)
    assert "no samples" in refusal(*SPECTRUM, input="")
    assert "--format" in refusal("info", "-", input="")


def test_ctrl_c_ends_a_command_whose_pipe_has_stalled():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running("gpudsp", *SPECTRUM, "--json", **pipes) as process:
        process.stdin.write(bytes(tone(2**19, 0.25)))  # More than a pipe holds.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        assert b'"frequency": 250' in process.stdout.readline()
