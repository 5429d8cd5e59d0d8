# SPDX-License-Identifier: GPL-3.0-or-later
"""Every file in grc/, as Companion's editor and code generators see it."""

import inspect
import runpy
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.samples import FORMATS
from gnuradio.gpudsp.sim.scene import add_fsk_packet

from installation import ROOT, User, install, needs_build
from support import as_hex, noise

Platform = pytest.importorskip("gnuradio.grc.core.platform").Platform
yaml = pytest.importorskip("yaml")

FILES = {
    path.name.removeprefix("gpudsp_").removesuffix(".block.yml"): yaml.safe_load(path.read_text())
    for path in sorted((ROOT / "grc").glob("*.yml"))
}
CODES = {"codes": "{'owl': [0, 1, 1, 0, 1] * 40}", "source": "dictionary"}
CELLS = {"sample_rate": "10 * samp_rate", "ids": "[1]"}
# What has no usable default.
NEEDED = {
    "gps_search": CELLS,
    "umts_search": CELLS,
    "lte_search": CELLS,
    "fsk_receiver": CODES,
    "code_correlator": CODES,
    "tag_tracker": CODES,
    "template_correlator": {"templates": "{'mark': [1, 1j, -1, 1, -1j] * 20}"},
    "recording_source": {"force": "format", "sample_rate": "1e6"},
}

# Each is tried on every block that has a parameter of the first name.
BAD_VALUES = [
    {"sample_rate": "-1"},
    {"backend": "gpu"},
    {"backend": "cuda:x"},
    {"threads": "0"},
    {"settling_time": "-1"},
    {"fft_size": "8"},
    {"averages": "0"},
    {"overlap": "1"},
    {"inputs": "65"},
    {"delays": "[0, 1e-6, 2e-6]"},
    {"channels": "100"},
    {"keep": "[64]"},
    {"keep": "[33]", "format": "rf32"},
    {"keep": "[1, 1]"},
    {"oversampling": "2", "channels": "63"},
    {"frames": "8192"},
    {"frequency_bins": "0", "surface": "True"},
    {"alpha_bins": "2**24", "surface": "True"},
    {"bit_rate": "samp_rate"},
    {"deviation": "0"},
    {"offset": "10 * samp_rate"},
    {"offset": "0", "format": "ri16"},
    {"decimation": "0"},
    {"false_alarm_rate": "0"},
    {"threshold": "1.5", "criterion": "threshold"},
    {"codes": "{}"},
    {"codes": "{'owl': [0, 2] * 100}"},
    {"start": "-1"},
    {"longest_code": "4"},
    {"ring_seconds": "0"},
    {"output_size": "5000"},
    {"size": "2**21"},
    {"rows": "0"},
    {"minimum": "100"},
]


def parameters_of(name):
    return {parameter["id"]: parameter for parameter in FILES[name]["parameters"]}


def blocks_with(parameter):
    return [name for name in FILES if parameter in parameters_of(name)]


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        cache = tmp_path_factory.mktemp("grc") / "cache.json"
        patch.setattr("gnuradio.grc.core.Constants.CACHE_FILE", str(cache))
        parts = (gr.major_version(), gr.api_version(), gr.minor_version())
        made = Platform(name="test", prefs=gr.prefs(), version=gr.version(), version_parts=parts)
        made.build_library(
            [str(Path(gr.prefix()) / "share/gnuradio/grc/blocks"), str(ROOT / "grc")]
        )
    return made


class Editor:
    """A flowgraph, as a user would draw it."""

    def __init__(self, platform, **options):
        self.platform, self.graph = platform, platform.make_flow_graph()
        self.set(self.graph.options_block, id="drawn", run_options="run", **options)
        self.add("variable", id="samp_rate", value="1e6")

    def set(self, block, **values):
        for key, value in values.items():
            if key in block.params:
                block.params[key].set_value(str(value))
        self.graph.rewrite()
        return block

    def add(self, key, **values):
        block = self.graph.new_block(key)
        return self.set(block, **{"id": f"block{len(self.graph.blocks)}"} | values)

    def add_ours(self, name, **values):
        return self.add(f"gpudsp_{name}", **NEEDED.get(name, {}) | values)

    def cap(self, block):
        """Gives a block's ports sources that end at once, and sinks."""
        for port in block.active_sinks + block.active_sources:
            if port.domain == "message":
                if port.is_sink:
                    strobe = self.add("blocks_message_strobe")
                    self.graph.connect(strobe.sources[0], port)
                else:
                    self.graph.connect(port, self.add("blocks_message_debug").sinks[0])
                continue
            pair = {"sc16": "short", "sc8": "byte"}.get(port.dtype)
            items = {"type": pair or port.dtype, "vlen": port.vlen * (2 if pair else 1)}
            if port.is_sink:
                self.graph.connect(self.add("blocks_null_source", **items).sources[0], port)
            else:
                self.graph.connect(port, self.add("blocks_null_sink", **items).sinks[0])

    def generate(self, folder):
        self.graph.rewrite()
        self.graph.validate()
        assert self.graph.get_error_messages() == []
        self.graph.grc_file_path = str(folder / "drawn.grc")
        self.platform.Generator(self.graph, str(folder)).write()


def failed_assertions(block):
    block.validate()
    return [message for message in block.get_error_messages() if "Assertion" in message]


def generated(platform, folder, name, **values):
    """A block as it is drawn, and the Python flowgraph that holds it as `tested`."""
    editor = Editor(platform, generate_options="no_gui")
    editor.add("variable", id="knob", value="0.5")
    noise(100).tofile(folder / "in.cf32")
    drawn = editor.add_ours(name, id="tested", path=folder / "in.cf32", **values)
    editor.cap(drawn)
    editor.generate(folder)
    graph = runpy.run_path(str(folder / "drawn.py"))["drawn"]()
    return drawn, graph


HEADLESS = [name for name in FILES if "need_qt_gui" not in FILES[name]["flags"]]
HEADLESS.remove("dpdk_source")  # It needs a device.


def test_every_block_of_the_package_has_a_file():
    classes = [name for name in gpudsp.__all__ if hasattr(getattr(gpudsp, name), "to_basic_block")]
    assert "spectrum_averager" in classes
    assert set(classes) <= set(FILES)


@pytest.mark.parametrize("name", FILES)
def test_a_block_is_filed_documented_and_valid_by_default(platform, name):
    block = Editor(platform).add_ours(name)
    assert block.category == ["GPU DSP"]
    assert len(FILES[name]["documentation"]) > 50
    assert FILES[name]["asserts"]
    assert failed_assertions(block) == []
    if name in HEADLESS and getattr(gpudsp, name).__module__.endswith("_blocks"):
        assert "cpp" in FILES[name]["flags"]


@pytest.mark.parametrize("values", BAD_VALUES, ids=str)
def test_the_editor_catches_a_bad_value(platform, values):
    key = next(iter(values))
    # A drop-down offers no bad value.
    names = [name for name in blocks_with(key) if parameters_of(name)[key]["dtype"] != "enum"]
    if (
        key == "offset" and "format" in values
    ):  # A template or a pass band may lie at 0 Hz in real samples.
        names.remove("template_correlator")
        names.remove("fir_filter")
    if key == "channels":  # A filter bank may have any number.
        names.remove("channelizer")
    assert names
    for name in names:
        failures = failed_assertions(Editor(platform).add_ours(name, **values))
        assert any(message.endswith("failed.") for message in failures), name


def choices():
    """Every option of every drop-down, one at a time."""
    for name in HEADLESS:
        yield name, {}
        for key, parameter in parameters_of(name).items():
            if parameter["dtype"] == "enum" and key != "source":
                yield from ((name, {key: option}) for option in parameter["options"])


@pytest.mark.parametrize("name, values", list(choices()), ids=str)
def test_each_choice_makes_a_block_whose_ports_are_as_drawn(platform, tmp_path, name, values):
    drawn, graph = generated(platform, tmp_path, name, offset="samp_rate / 4", **values)
    for ports, signature in [
        (drawn.active_sinks, graph.tested.input_signature()),
        (drawn.active_sources, graph.tested.output_signature()),
    ]:
        sizes = [port.item_size for port in ports if port.domain == "stream"]
        assert sizes == [signature.sizeof_stream_item(i) for i in range(len(sizes))]
        assert len(sizes) >= signature.min_streams()


@pytest.mark.parametrize(
    "values, sizes",
    [
        ({"keep": "[1, 7, 3]"}, [8] * 3),
        ({"keep": "[]"}, [512]),
        ({"keep": "[]", "format": "ri8"}, [264]),
    ],
)
def test_the_channelizer_has_a_port_for_each_kept_channel(platform, tmp_path, values, sizes):
    drawn, graph = generated(platform, tmp_path, "channelizer", **values)
    assert [port.item_size for port in drawn.active_sources] == sizes
    assert graph.tested.output_signature().sizeof_stream_items() == sizes


@pytest.mark.parametrize("protocol, stream_id", [("vita49", 7), ("counter", -1)])
def test_the_dpdk_source_is_given_what_was_drawn(
    platform, tmp_path, monkeypatch, protocol, stream_id
):
    signature, given = inspect.signature(gpudsp.dpdk_source), {}

    def stand_in(**arguments):
        given.update(arguments)
        return blocks.null_source(4)

    monkeypatch.setattr(gpudsp, "dpdk_source", stand_in)
    generated(platform, tmp_path, "dpdk_source", protocol=protocol, stream_id=7, device="net_ring0")
    defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
    drawn = {"device": "net_ring0", "sample_rate": 1e6, "protocol": protocol}
    assert defaults | given == defaults | drawn | {"stream_id": stream_id}


@pytest.mark.parametrize("name", blocks_with("format"))
def test_every_format_is_offered(name):
    wanted = {one for one in FORMATS if one[0] == "c" or name != "ofdm_demodulator"}
    assert set(parameters_of(name)["format"]["options"]) >= wanted


@pytest.mark.parametrize("name", sorted({*blocks_with("threads")} & {*blocks_with("sample_rate")}))
def test_the_sample_rate_reaches_a_block_as_it_changes(platform, tmp_path, name):
    _, graph = generated(platform, tmp_path, name)
    with pytest.raises(ValueError, match=f"{name}: sample_rate is -1"):
        graph.set_samp_rate(-1)


@pytest.mark.parametrize("name", blocks_with("criterion"))
@pytest.mark.parametrize("criterion, key", [("rate", "false_alarm_rate"), ("threshold",) * 2])
def test_the_criterion_reaches_a_block_as_it_changes(platform, tmp_path, name, criterion, key):
    _, graph = generated(platform, tmp_path, name, criterion=criterion, **{key: "knob"})
    graph.set_knob(0.6)
    with pytest.raises(ValueError, match=f"{name}: {key} is -1"):
        graph.set_knob(-1)


@needs_build
def test_a_cpp_flowgraph_of_all_blocks_builds_and_gives_the_right_numbers(platform, tmp_path):
    bits = np.random.default_rng(1).integers(0, 2, 256)
    (tmp_path / "codes.txt").write_text(f"owl {as_hex(bits)}\n")
    x = noise(20000, sigma=0.01)
    add_fsk_packet(x, bits, 8, 0.0475, 5000, 0.3)
    x.tofile(tmp_path / "in.cf32")

    editor = Editor(platform, generate_options="no_gui", output_language="cpp", gen_cmake="On")
    codes = {"source": "file", "codes_file": tmp_path / "codes.txt", "settling_time": "0"}
    drawn = {
        name: editor.add_ours(name, **codes) for name in FILES if "cpp" in FILES[name]["flags"]
    }
    drawn["in"] = editor.add("blocks_file_source", file='"in.cf32"', repeat=False)
    # One each: a message sink ends with the first of its senders.
    drawn |= {
        name: editor.add("blocks_message_debug") for name in ("log", "chain_log", "track_log")
    }
    for name, size in [
        ("peak_reducer", 1024),
        ("spectrum_calibrator", 4096),
        ("spectral_correlation", 4096),
    ]:
        sink = editor.add("blocks_file_sink", type="float", vlen=size, file=f'"{name}"')
        editor.graph.connect(drawn[name].sources[0], editor.set(sink, unbuffered=True).sinks[0])
    editor.set(drawn["mimo_detector"], antennas=1, layers=1, subcarriers=72)
    for name in "ofdm_demodulator", "ofdm_modulator":
        editor.set(drawn[name], fft_size=128)
    drawn["channel"] = editor.add("blocks_null_source", type="complex", vlen=72)
    editor.graph.connect(drawn["channel"].sources[0], drawn["mimo_detector"].sinks[1])
    editor.set(drawn["fx_correlator"], products="stokes", averages=2, delays="[0, 1e-6]")
    drawn["stokes"] = editor.add("blocks_file_sink", type="float", vlen=4096, file='"stokes"')
    editor.graph.connect(drawn["in"].sources[0], drawn["fx_correlator"].sinks[1])
    editor.set(drawn["stokes"], unbuffered=True)
    editor.graph.connect(
        drawn["spectrum_averager"].sources[0], drawn["spectrum_calibrator"].sinks[0]
    )
    drawn["remade"] = editor.add("blocks_file_sink", file='"remade"', unbuffered=True)
    drawn["channel_file"] = editor.add("blocks_file_sink", file='"kept"', unbuffered=True)
    editor.set(drawn["spectrum_averager"], averages=2, decibels=False)
    for first, second in [
        ("in", "spectrum_averager"),
        ("spectrum_averager", "peak_reducer"),
        ("in", "fx_correlator"),
        ("fx_correlator", "stokes"),
        ("in", "spectral_correlation"),
        ("in", "channelizer"),
        ("channelizer", "channel_file"),
        ("in", "ofdm_demodulator"),
        ("ofdm_demodulator", "mimo_detector"),
        ("mimo_detector", "ofdm_modulator"),
        ("ofdm_modulator", "remade"),
        ("in", "cycle_detector"),
        ("in", "modulation_classifier"),
        ("in", "gps_search"),
        ("in", "umts_search"),
        ("in", "lte_search"),
        ("in", "template_correlator"),
        ("in", "fsk_receiver"),
        ("fsk_receiver", "log"),
        ("in", "tag_tracker"),
        ("tag_tracker", "track_log"),
        ("in", "fir_filter"),
        ("fir_filter", "fsk_demod"),
        ("fsk_demod", "code_correlator"),
        ("code_correlator", "toa_estimator"),
        ("toa_estimator", "chain_log"),
    ]:
        for ports in zip(drawn[first].sources, drawn[second].sinks, strict=False):
            if ports[0].key != "status":
                editor.graph.connect(*ports)
    editor.generate(tmp_path)

    user = User(tmp_path, tmp_path / "prefix")
    install(user.prefix)
    printed = user.run(user.build(tmp_path / "drawn") / "drawn")
    assert printed.count("(code . owl)") == 3
    spectra = gpudsp.averaged_spectrum(x, 4096, 2).reshape(-1, 4).max(axis=1)
    assert np.fromfile(tmp_path / "peak_reducer", "f") == pytest.approx(spectra, rel=1e-3)
    stokes = gpudsp.stokes(x, x, 1024, 2, delays=[0, 1]).ravel()
    assert np.fromfile(tmp_path / "stokes", "f") == pytest.approx(stokes, abs=1e-7)
    assert len(np.fromfile(tmp_path / "remade", "c8")) == 11 * 1920
    kept = np.fromfile(tmp_path / "kept", "c8")
    assert kept == pytest.approx(gpudsp.channelized(x, 64)[:, 32], abs=1e-6)
    profiles = np.fromfile(tmp_path / "spectral_correlation", "f")
    assert profiles == pytest.approx(gpudsp.alpha_profile(x).ravel(), rel=1e-3)
