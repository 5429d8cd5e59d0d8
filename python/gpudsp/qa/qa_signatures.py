# SPDX-License-Identifier: GPL-3.0-or-later
"""Blocks, functions, flags and type stubs take their parameters from the configuration structs."""

import argparse
import ast
import inspect
import pydoc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.cli import options

from support import noise

PACKAGE = Path(gpudsp.__file__).parent
CONFIGURED = [name for name in gpudsp.__all__ if hasattr(getattr(gpudsp, name), "__signature__")]
SPECTRA = {
    "spectrum_averager": gpudsp.spectrum_averager,
    "averaged_spectrum": lambda *given, **named: gpudsp.averaged_spectrum(
        noise(256), *given, **named
    ),
}


@pytest.mark.parametrize("name", CONFIGURED)
def test_help_shows_each_parameter_with_its_default_and_meaning(name):
    public = getattr(gpudsp, name)
    shown = pydoc.render_doc(public, renderer=pydoc.plaintext)
    own = inspect.signature(public.__wrapped__).parameters if inspect.isfunction(public) else ()
    for parameter in inspect.signature(public).parameters.values():
        assert str(parameter) in shown
        assert parameter.name in own or f"\n    {parameter.name}: " in public.__doc__


def test_a_field_reaches_the_block_the_function_and_the_flag_alike():
    parser = argparse.ArgumentParser()
    flags = options.BlockFlags(
        gpudsp.spectrum_averager, overlap=options.flag(float), scaling={}, partial={}
    )
    flags.add_to(parser)
    assert flags.settings(parser.parse_args([])) == {
        "overlap": 0,
        "scaling": "power",
        "partial": False,
    }
    given = flags.settings(parser.parse_args(["--overlap", "0.5", "--scaling", "rms", "--partial"]))
    assert given == {"overlap": 0.5, "scaling": "rms", "partial": True}
    meaning = "Fraction of a frame shared with the next"
    for text in (
        parser.format_help(),
        gpudsp.spectrum_averager.__doc__,
        gpudsp.cross_spectrum.__doc__,
    ):
        assert meaning in " ".join(text.split())
    with pytest.raises(SystemExit):
        parser.parse_args(["--scaling", "loud"])


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize(
    ("given", "named", "fault", "said"),
    [
        ([], {}, TypeError, "missing a required argument: 'fft_size'"),
        ([64], {"averagse": 1}, TypeError, "unexpected keyword argument 'averagse'"),
        ([64, 1], {"fft_size": 64}, TypeError, "multiple values for argument 'fft_size'"),
        ([64, 1, *range(9)], {}, TypeError, "too many positional arguments"),
        ([64, 1], {"results_on_device": True}, TypeError, "results_on_device"),
        (["64", 1], {}, TypeError, "fft_size is '64', but must be a whole number"),
        ([64, 1, None], {}, TypeError, "overlap is None, but must be float"),
        ([64, 1], {"scaling": 3}, TypeError, "scaling is 3, but must be str"),
        ([64, 1], {"scaling": "loud"}, ValueError, 'scaling is "loud", but must be one of power'),
        ([64, 1], {"threads": 2**32 + 1}, ValueError, "threads is 4294967297, but must be from"),
        ([64, 1e30], {}, ValueError, "averages is 1.*, but must be from"),
    ],
)
def test_a_wrong_argument_is_named(name, given, named, fault, said):
    with pytest.raises(fault, match=f"^(spectrum_averager|{name}): .*{said}"):
        SPECTRA[name](*given, **named)


def test_plain_python_names_take_whole_floats(tmp_path):
    noise(100).tofile(path := tmp_path / "x.cf32")
    assert gpudsp.open_recording(path, channel=0.0).samples == 100
    assert gpudsp.recording_source(path, sample_rate=1, start=1e1, count=np.float32(20))
    front_end = gpudsp.LteFrontEnd(128.0, 1.0, 1.0, 0.1, buffers=2.0, backend="cpu")
    assert front_end.process(1.0) is front_end.buffers[1] and len(front_end.time(3.0)) == 3
    with pytest.raises(ValueError, match=r"recording_source: start is 0\.5"):
        gpudsp.recording_source(path, sample_rate=1, start=0.5)


def test_a_subclass_of_a_block_shows_its_own_signature():
    class Coarse(gpudsp.spectrum_averager):
        def __init__(self, seconds):
            super().__init__(64, seconds)

    assert list(inspect.signature(Coarse).parameters) == ["seconds"]


def test_the_stubs_declare_every_public_name():
    body = ast.parse((PACKAGE / "__init__.pyi").read_bytes()).body
    declared = {getattr(node, "name", None) for node in body}
    declared |= {name.asname for node in body for name in getattr(node, "names", [])}
    assert set(gpudsp.__all__) - declared == {"__version__"}
    assert (PACKAGE / "py.typed").exists()


def test_mypy_tells_right_calls_from_wrong_ones(tmp_path):
    pytest.importorskip("mypy")
    right = [
        "from gnuradio.gpudsp import LteFrontEnd, cross_spectrum, fsk_receiver, spectrum_averager",
        "from gnuradio import blocks, gpudsp, gr",
        "import numpy",
        "gpudsp.spectrum_averager(4096.0, numpy.int64(2), numpy.float32(0.5)).set_averages(1e3)",
        "hertz: float = spectrum_averager(64, 1, window=('kaiser', 6), excision=1e-3).enbw()",
        "cross_spectrum([1.0], [2.0], 64, 1, taps_per_channel=4).coherence",
        "names: list[str] = fsk_receiver({'a': [0, 1]}, 1e6, 1e5, 1e5).code_names()",
        "LteFrontEnd(128, 1, 1, 0.1, prefix='extended').process().sinr",
    ]
    wrong = [
        "spectrum_averager(64, 1, exision=1e-3)",
        "spectrum_averager(64, 1).set_averages('3')",
        "cross_spectrum([1.0], [2.0])",
        "LteFrontEnd(128, 1, 1, 0.1, prefix=1)",
    ]
    (tmp_path / "user.py").write_text("\n".join(right + wrong))
    run = [sys.executable, "-m", "mypy", "--ignore-missing-imports", "user.py"]
    said = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True).stdout
    lines = [int(line.split(":")[1]) for line in said.splitlines() if ": error:" in line]
    assert lines == list(range(len(right) + 1, len(right + wrong) + 1)), said
