# SPDX-License-Identifier: GPL-3.0-or-later
"""Every block on input that is missing, silent, overdriven or not a number."""

import numpy as np
import pytest
from block_rig import Rig, assert_undisturbed, changed_rows, on_each_block, undisturbed
from block_table import CASES, OTHERS, RUNNING
from gnuradio import gpudsp
from gnuradio.gpudsp.samples import encode

from support import assert_logged, noise, tag

BAD = [np.nan, np.inf, -np.inf]


def noise_like(case):
    made = [noise(x.size, seed, 0.05).reshape(x.shape) for seed, x in enumerate(case.inputs())]
    if np.iscomplexobj(case.inputs()[0]):
        return made
    return [np.ascontiguousarray(x.real) for x in made]


def test_the_table_names_every_block_of_the_package():
    everything = {name: getattr(gpudsp, name) for name in gpudsp.__all__}
    blocks = {name for name, it in everything.items() if hasattr(it, "to_basic_block")}
    readers = {name for name, it in everything.items() if hasattr(it, "samples_not_finite")}
    assert {case.name for case in CASES} == readers
    assert blocks - readers <= OTHERS


@on_each_block()
def test_input_shorter_than_a_frame_gives_nothing(case, backend):
    rig = Rig(case, backend)
    for count in {0, min(1, case.frame - 1), case.frame - 1}:
        rig.steer(sent=0, count=count)
        assert len(rig.run()) == 0
        assert rig.block.samples_read() == count


@on_each_block()
def test_zeros_give_finite_rows_and_no_detection(case, backend):
    got = Rig(case, backend, [np.zeros_like(x) for x in case.inputs()]).run()
    if case.port:
        assert got == []
    else:
        assert got.shape == undisturbed(case).shape and np.isfinite(got).all()


@on_each_block(lambda case: case.takes_integers)
def test_clipped_integers_read_as_the_same_floats(case, backend):
    clipped = [encode(30 * x, "ci16") for x in case.inputs()]
    assert np.mean(abs(clipped[0].astype(int)) >= 32767) > 0.4
    floats = Rig(case, backend, [(x / 32768 @ [1, 1j]).astype("c8") for x in clipped]).run()
    rig = Rig(case, backend, clipped, format="ci16")
    got = rig.run()
    if case.port:
        assert got == floats and set(case.planted) <= set(got)
    else:
        assert np.isfinite(got).all() and changed_rows(got, floats).size == 0
    assert rig.block.samples_not_finite() == 0  # Some of these have the bits of a NaN.


@on_each_block()
def test_a_bad_sample_is_reported_and_spoils_only_the_results_that_hold_it(case, backend, capfd):
    inputs = [x.copy() for x in case.inputs()]
    places = [int(share * inputs[-1].size) for share in (0.07, 0.27, 0.57)]
    for place, value in zip(places, BAD, strict=True):
        inputs[-1].reshape(-1)[place] = value
    rig = Rig(case, backend, inputs)
    got = rig.run()
    assert rig.block.samples_not_finite() == len(BAD)
    assert_logged(capfd, "NaN or infinite")
    if case.port:
        assert_undisturbed(case, got)
        return
    changed = changed_rows(got, undisturbed(case))
    if case.reach == RUNNING:
        changed = np.flatnonzero(~np.isfinite(got).all(axis=1))
        assert len(changed) == len(BAD)
        assert got[-1].max() == pytest.approx(undisturbed(case)[-1].max(), abs=0.2)
    assert len(changed) <= len(BAD) * case.reach
    # As a row, since the inputs and the rows span the same time.
    wanted = np.array(places) / inputs[-1].size * len(got)
    assert all(min(abs(row - wanted)) <= case.reach + 1 for row in changed)


@on_each_block(lambda case: case.port)
@pytest.mark.parametrize("pattern", ["scattered", "periodic", "runs", "all", "huge"])
def test_bad_samples_in_noise_make_no_detection(case, backend, pattern):
    if (pattern, case.name) == ("huge", "modulation_classifier"):
        return  # Finite pulses are signals to it.
    inputs, random = noise_like(case), np.random.default_rng(3)
    n = np.arange(len(inputs[0]))
    bad = {
        "periodic": n % 100 == 0,
        "runs": n % 5000 > 3500,
        "all": n >= 0,
    }.get(pattern, random.random(len(n)) < 1e-3)
    for x in inputs:
        x[bad] = 3e38 if pattern == "huge" else random.choice(BAD, bad.sum())
    rig = Rig(case, backend, inputs)
    assert rig.run() == []
    assert rig.block.samples_not_finite() == (0 if pattern == "huge" else len(inputs) * bad.sum())


@on_each_block()
def test_every_bad_sample_counts_once_across_gaps_and_threads(case, backend):
    inputs = [x.copy() for x in case.inputs()]
    last_part = inputs[0].view(np.float32).reshape(inputs[0].size, -1)[:, -1]
    last_part[::997] = last_part[-1] = np.nan
    rig = Rig(case, backend, inputs, threads=2)
    rig.feeds[0].tags = [tag(0, "rx_time", (1, 0.0)), tag(len(inputs[0]) // 3, "rx_time", (9, 0.0))]
    for _ in range(2):  # A second run counts from 0.
        rig.steer(sent=0)
        rig.run()
        assert rig.block.samples_not_finite() == np.isnan(inputs[0]).sum()
