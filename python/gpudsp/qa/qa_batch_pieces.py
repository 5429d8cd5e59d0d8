# SPDX-License-Identifier: GPL-3.0-or-later
"""That a recording's pieces, merged, give what the single command gives. No cluster is needed."""

import io
import warnings

import numpy as np
import pytest
from batch_support import DETECT, assert_same, scene, write_sigmf
from gnuradio import gpudsp
from gnuradio.gpudsp import cli
from gnuradio.gpudsp.cli.batch import State, entries_of, tasks
from gnuradio.gpudsp.cli.batch.pieces import Piece, Stretch, each_event_once, split, stretches_of
from gnuradio.gpudsp.cli.jobs import Grid
from gnuradio.gpudsp.sim import cell_signals

from support import noise, parsed

COUNT = 1_600_000
#: A stamp that is no gap, a gap, a short stretch, a retune, and a clock that is set back.
CAPTURES = [
    (0, 0, 1e8),
    (300_001, 0, 1e8),
    (700_003, 5000, 1e8),
    (700_100, 5007, 1e8),
    (820_000, 5007, 2e8),
    (1_500_000, 2000, 2e8),
]


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    # Packets follow each other closely, so that one lies across every seam.
    x = scene(COUNT, np.arange(100.3, COUNT - 3000, 2100.7))
    x[[50_000, 1_000_000]] = np.nan
    return write_sigmf(tmp_path_factory.mktemp("broken") / "x", x, CAPTURES)


def parse(*words):
    return cli._parser().parse_args(list(map(str, words)))


def single(*words):
    arguments = parse(*words, "--json")
    arguments.listing = io.StringIO()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        arguments.run(arguments)
    return parsed(arguments.listing.getvalue()), [str(each.message) for each in warned]


def merged(folder, backend, *words):
    """The entry after its tasks, run last piece first."""
    with State(folder / "state", {}, {}, restart=True) as state:
        [entry] = entries_of(parse("batch", *words), state)
        assert entry.failure is None
        for index in sorted(entry.left, reverse=True):
            tasks.analyse_piece(entry.order, index, entry.merge.pieces[index], backend)
        tasks.report(entry.order, entry.merge, backend)
    return entry


def compare(folder, backend, words, piece, tolerance=1e-5):
    """Returns the pieces, once records, warnings and arrays have proved the same."""
    wanted, warned = single(*words, "--backend", backend, "-o", folder / "single.npz")
    entry = merged(folder, backend, *words, "--piece", piece, "-o", folder / "{name}.npz")
    assert_same([{"file": "", **each} for each in entry.records()], wanted, tolerance)
    assert [text for text in entry.warnings() if not text.startswith("in samples")] == [
        text for text in warned if "NaN or infinite" not in text
    ]
    got, arrays = np.load(entry.order.arguments.output), np.load(folder / "single.npz")
    assert got.files == arrays.files
    for name, array in arrays.items():
        if array.dtype.kind == "f":
            np.testing.assert_allclose(got[name], array, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(got[name], array, name)
    return entry.merge.pieces if entry.merge else []


def cuts_inside(pieces):
    return sum(piece.high < np.inf for piece in pieces)


@pytest.mark.parametrize(
    ("flags", "inside"),
    [
        ("", True),
        ("--overlap 0.37 --fft-size 1000 --settle 0.003 --start 12345 --count 1.4M", True),
        ("--averages 33 --fft-size 512 --taps-per-channel 4 --peaks 2 --calibration -7", True),
        ("--averages 64 --fft-size 512 --excision 1e-3 --peaks 2", True),
        ("--averaging max_hold --overlap 0.5", True),
        ("--averaging min_hold", True),
        ("--averaging exponential --averages 16 --peaks 2", False),
    ],
)
def test_spectra(broken, tmp_path, backend, flags, inside):
    pieces = compare(tmp_path, backend, ["spectrum", broken, *flags.split()], 100_000)
    assert cuts_inside(pieces) > 5 if inside else (len(pieces), cuts_inside(pieces)) == (4, 0)


@pytest.mark.parametrize(
    ("flags", "inside"),
    [
        ("--averages 50 --settle 0.001", True),
        ("--averages 33 --channels 16 --frames 512 --method ssca --conjugate", True),
        ("--averages 50 --frames 16 --channels 16", False),
        ("", False),
    ],
)
def test_cycles_and_mean_profiles(broken, tmp_path, backend, flags, inside):
    words = [
        "scd",
        broken,
        "--start",
        600_000,
        "--count",
        300_000,
        "--channels",
        64,
        "--frames",
        64,
    ]
    pieces = compare(tmp_path, backend, [*words, *flags.split()], 20_000, 1e-4)
    assert len(pieces) > 2 and bool(cuts_inside(pieces)) == inside


def test_the_zoom_of_cycles_is_split_at_breaks_only(broken, tmp_path, backend):
    words = ["scd", broken, "--start", 680_000, "--count", 40_000]
    pieces = compare(tmp_path, backend, words, 5000, 1e-4)
    assert len(pieces) > 1 and not cuts_inside(pieces)


@pytest.mark.parametrize(
    "flags", ["", "--threshold 0.3 --settle 0.01 --start 777", "--refine coherent --count 690k"]
)
def test_packets(broken, tmp_path, backend, flags):
    pieces = compare(tmp_path, backend, ["detect", broken, *DETECT, *flags.split()], 1000, 1e-3)
    assert cuts_inside(pieces) >= 1


def test_signals_are_split_at_breaks_only(broken, tmp_path, backend):
    pieces = compare(
        tmp_path, backend, ["classify", broken, "--start", 600_000, "--count", 300_000], 1000
    )
    assert (len(pieces), cuts_inside(pieces)) == (3, 0)


def test_searches(tmp_path, backend):
    rate, count = 2.5e6, 160_000
    x = noise(count) + 0.1 * cell_signals.gps_signal(7, rate, count, 100.3, 1200)
    path = write_sigmf(tmp_path / "sky", x, [(0, 0, 1.5e9), (90_000, 50, 1.5e9)], rate)
    words = ["search", "gps", path, "--ids", 7, "--dwell", 0.004, "--settle", 0.0003]
    words += ["--max-offset", 1500]
    assert cuts_inside(compare(tmp_path, backend, [*words, "--interval", 0.00731], 1000, 1e-3)) > 5
    assert cuts_inside(compare(tmp_path, backend, words, 40_000, 1e-3)) == 3


def test_what_cannot_be_merged_exactly_stays_whole(tmp_path):
    path = tmp_path / "x.rf32"
    scene(60_000).real.tofile(path)
    assert compare(tmp_path, "cpu", ["scd", path, "--rate", "1M", "--averages", 8], 1000) == []


def test_pictures_are_those_of_the_single_command(broken, tmp_path):
    pytest.importorskip("matplotlib")
    words = ["spectrum", broken, "--fft-size", 256, "--start", 600_000, "--count", 300_000]
    single(*words, "--backend", "cpu", "--waterfall", tmp_path / "single.png")
    entry = merged(
        tmp_path, "cpu", *words, "--piece", "50k", "--waterfall", tmp_path / "{name}.png"
    )
    assert cuts_inside(entry.merge.pieces)
    assert (tmp_path / "x.png").read_bytes() == (tmp_path / "single.png").read_bytes()


def test_stretches_end_at_gaps_and_retunes(broken):
    found = stretches_of(gpudsp.open_recording(broken).segments, 0, COUNT)
    assert [each.begin for each in found] == [0, 700_003, 700_100, 820_000, 1_500_000]
    jumps = [round(each.jump) for each in found if each.jump is not None]
    assert jumps == [5000, 7, -3007]


def test_pieces_hold_each_frame_once():
    random = np.random.default_rng(3)
    for _ in range(300):
        hop, after, settle, length = map(int, random.integers([1, 0, 0, 1], [40, 60, 30, 200]))
        edges = [0, *np.cumsum(random.integers(1, 400, 4)).tolist()]
        stretches = [Stretch(edges[i], edges[i + 1], 1.0) for i in range(4)]
        pieces = split(stretches, Grid(hop, after), 1.0, settle, length)
        whole, parts = [], []
        for frames, spans in (whole, [Piece(0, edges[-1])]), (parts, pieces):
            for span in spans:
                for each in stretches:
                    begin, end = max(span.begin, each.begin), min(span.end, each.end)
                    frames += range(begin + settle, end - hop - after + 1, hop)
        assert parts == whole


@pytest.mark.parametrize("at", [97.5, 98, 99, 100, 101, 102])
@pytest.mark.parametrize("rounding", [-1e-6, 0, 1e-6])
def test_an_event_on_a_seam_is_listed_once(at, rounding):
    pieces = Piece(0, 150, high=100), Piece(50, 200, low=100)
    found = [[{"code": code, "sample": at + side * rounding} for code in "ab"] for side in (1, -1)]
    listed = each_event_once(zip(pieces, found, strict=True), "code", 0)
    assert [each["code"] for each in listed] == ["a", "b"]
