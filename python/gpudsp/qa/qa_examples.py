# SPDX-License-Identifier: GPL-3.0-or-later
"""Every flowgraph in examples/, compiled by grcc and run as it is. Qt draws on an Xvfb screen."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from installation import ROOT, output

pytest.importorskip("gnuradio.grc")
yaml = pytest.importorskip("yaml")

EXAMPLES = {path.stem: path for path in sorted((ROOT / "examples").glob("*.grc"))}


def grcc(folder, *files):
    environment = os.environ | {"HOME": str(folder), "GRC_BLOCKS_PATH": str(ROOT / "grc")}
    output("grcc", "-o", folder, *files, env=environment)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    grcc(folder, *EXAMPLES.values())
    return folder


def blocks_in(name):
    return yaml.safe_load(EXAMPLES[name].read_text())["blocks"]


def has_window(name):
    options = yaml.safe_load(EXAMPLES[name].read_text())["options"]
    return options["parameters"]["generate_options"] == "qt_gui"


def places(picture):
    edges = np.linspace(*picture["span"], len(picture["maxima"]) + 1)
    return (edges[:-1] + edges[1:]) / 2


def check_spectrum(shown):
    frequency, level = places(shown["display"]), np.array(shown["display"]["maxima"])
    tone = level[frequency < 0].argmax()
    assert frequency[tone] == pytest.approx(-1.25e6, abs=5e3)
    assert level[tone] == pytest.approx(-62, abs=4)


def check_hydrogen(shown):
    velocity = 299792.458 * (1 - places(shown["display"]) / 1420.405752e6)
    kelvin = np.array(shown["display"]["maxima"])
    assert np.average(velocity[kelvin > 20], weights=kelvin[kelvin > 20]) == pytest.approx(
        30, abs=4
    )
    assert kelvin.max() == pytest.approx(45, abs=15)


def check_alpha_profile(shown):
    alpha, level = places(shown["surface"]), np.array(shown["surface"]["maxima"])
    assert alpha[np.where(alpha > 1e4, level, -np.inf).argmax()] == pytest.approx(125e3, abs=8e3)


def check_tag_detections(shown):
    for code, arrival, *_ in shown["table"]:
        slot = ["owl", "bat", "swift", "tern"].index(code)
        assert float(arrival) % 1 == pytest.approx(slot / 4 + 27154 / 250e3, abs=1e-6)


def check_modulations(printed):
    assert [printed.count(f"(label . {label})") for label in ("gmsk", "bpsk", "cw")] == [1, 1, 1]


def check_emitters(shown):
    megahertz = {label: float(frequency) for label, _, frequency, *_ in shown["table"]}
    assert megahertz == pytest.approx({"gmsk": -0.06, "bpsk": 0.025, "cw": 0.09}, abs=2e-3)


def check_tag_chain(printed):
    assert printed.count("(code . owl)") == printed.count("(code . bat)") == 2


def check_tag_tracking(printed):
    assert printed.count("(code . owl)") == printed.count("(code . bat)") == 4
    assert "(tracked . 2)" in printed


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_and_shows_its_signal(compiled, name):
    program = compiled / f"{name}.py"
    environment = os.environ | {"XDG_CONFIG_HOME": str(compiled), "QT_QPA_PLATFORM": "xcb"}
    if not has_window(name):
        result = output(sys.executable, program, cwd=compiled)
    elif shutil.which("xvfb-run"):
        runner = Path(__file__).with_name("run_example.py")
        printed = output("xvfb-run", "-a", sys.executable, runner, program, env=environment)
        result = json.loads(printed.splitlines()[-1])
    else:
        pytest.skip("xvfb-run is not installed")
    assert result
    if check := globals().get(f"check_{name}"):
        check(result)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_radio_is_disabled_and_named(name):
    radios = [block for block in blocks_in(name) if block["id"].startswith(("uhd_", "soapy_"))]
    assert radios or not has_window(name)
    for radio in radios:
        assert radio["states"]["state"] == "disabled"
        assert "addr=" in radio["parameters"]["dev_addr"]


def test_examples_compile_with_the_radio_in_place_of_the_simulation(tmp_path):
    """They are not run: there is no radio at that address."""
    names = list(filter(has_window, EXAMPLES))
    for name in names:
        graph = yaml.safe_load(EXAMPLES[name].read_text())
        simulation = {"throttle"}
        for _ in graph["connections"]:
            simulation |= {start for start, _, end, _ in graph["connections"] if end in simulation}
        for block in graph["blocks"]:
            block["states"]["state"] = "disabled" if block["name"] in simulation else "enabled"
        (tmp_path / f"{name}.grc").write_text(yaml.safe_dump(graph, sort_keys=False))
    grcc(tmp_path, *tmp_path.glob("*.grc"))
    for name in names:
        assert "self.connect((self.radio, 0)" in (tmp_path / f"{name}.py").read_text()
