# SPDX-License-Identifier: GPL-3.0-or-later
"""The template correlator's block and array functions."""

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp import _engines

from support import noise, run_messages, source, tag, tone

RATE = 1e6
TEMPLATES = {"up": np.exp(1j * np.pi * np.arange(400) ** 2 / 400), "mark": noise(250, 2, 0.7)}


def scene():
    x = noise(20000)
    x[3000:3400] += 0.5 * TEMPLATES["up"]
    x[-250:] += 0.5 * TEMPLATES["mark"] * tone(250, 5e3 / RATE)
    return x


def test_scores_are_numpy_s_correlation_coefficients(backend):
    x, frequencies = scene().astype(complex), [0, 5e3]
    scores = gpudsp.correlate_templates(x, TEMPLATES, RATE, frequencies, backend)
    assert scores.shape == (len(x) - 249, 2, 2)
    for i, pattern in enumerate(TEMPLATES.values()):
        energy = np.convolve(abs(x) ** 2, np.ones(len(pattern)), "valid") * sum(abs(pattern) ** 2)
        for j, frequency in enumerate(frequencies):
            turned = pattern * np.exp(2j * np.pi * frequency / RATE * np.arange(len(pattern)))
            wanted = abs(np.correlate(x, turned)) / np.sqrt(energy)
            assert abs(scores[: len(wanted), i, j] - wanted).max() < 5e-6
            assert not scores[len(wanted) :, i, j].any()


def test_the_block_gives_the_function_s_peaks_with_their_times(backend):
    found = gpudsp.find_templates(scene(), TEMPLATES, RATE, max_offset=6e3, backend=backend)
    assert [(one["template"], one["sample"]) for one in found] == [("up", 3000), ("mark", 19750)]
    assert found[1]["frequency_offset"] == pytest.approx(5e3, abs=700)

    block = gpudsp.template_correlator(TEMPLATES, RATE, max_offset=6e3, backend=backend)
    assert run_messages("peaks", source(scene(), [tag(0, "rx_time", (100, 0.5))]), block) == [
        pytest.approx(one | {"time_seconds": 100, "time_fraction": 0.5 + one["sample"] / RATE})
        for one in found
    ]


def test_an_array_shorter_than_the_templates_gives_nothing(backend):
    assert gpudsp.find_templates(noise(100), TEMPLATES, RATE, backend=backend) == []
    assert gpudsp.correlate_templates(noise(100), TEMPLATES, backend=backend).shape == (0, 2, 1)


def test_a_small_phase_swing_on_a_carrier_is_timed_from_any_memory(backend):
    bits = np.random.default_rng(1).integers(0, 2, 512)
    phase = np.zeros(60000)
    for start in 9000, 21000, 33000:
        phase[start : start + 18 * 512] = 0.27 * np.repeat(2 * bits - 1, 18)
    x = (np.exp(1j * phase) * tone(60000, 2 / 12e3) + noise(60000)).astype(np.complex64)
    search = _engines.fsk_search(
        {"time": bits}, 12e3, 12e3 / 18, 0.0, modulation="psk", max_offset=5, backend=backend
    )
    for samples in x, _engines.DeviceArray(x, _engines.resolve_backend(backend)):
        found = search.run(samples)
        assert [one["sample"] + 0.5 for one in found] == pytest.approx([9e3, 21e3, 33e3], abs=0.1)
        assert [one["frequency_offset"] for one in found] == pytest.approx([2] * 3, abs=0.05)


@pytest.mark.parametrize(
    "given, words",
    [
        ({"templates": TEMPLATES["up"]}, "put a lone one in a list"),
        ({"templates": 3}, "must map names"),
        ({"frequencies": []}, "frequencies is empty"),
        ({"frequencies": [1], "max_offset": 1}, "0 if frequencies are given"),
        ({"noncoherent": 0}, "noncoherent is 0"),
    ],
)
def test_a_refusal_names_its_cause(given, words):
    with pytest.raises(ValueError, match=words):
        gpudsp.find_templates(noise(100), **{"templates": TEMPLATES, "sample_rate": RATE} | given)
