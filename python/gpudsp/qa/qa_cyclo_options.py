# SPDX-License-Identifier: GPL-3.0-or-later
"""The strip analyzer, regions, averages and batches, in the block and in alpha_profile."""

import numpy as np
import pmt
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp._engines import DeviceArray
from gnuradio.gpudsp.bench.cyclo import reference_profile, reference_ssca
from gnuradio.gpudsp.samples import encode

from support import noise, relative_error, run_rows, tag

ALL = (-np.inf, np.inf)


def test_ssca_matches_its_definition_in_the_block_and_the_function(backend):
    x = noise(2 * 256 + 31)
    wanted = [reference_ssca(x[first:], 32, 32) for first in (0, 256)]
    options = {"method": "ssca", "backend": backend}
    assert relative_error(gpudsp.alpha_profile(x, 32, 32, **options), wanted) < 1e-6
    block = gpudsp.spectral_correlation(32, 32, **options)
    assert relative_error(run_rows(block, x, most_a_call=50).rows, wanted) < 1e-6


def test_means_are_dated_by_their_first_window_and_none_spans_a_gap(backend):
    x = noise(900)
    tags = [tag(0, "rx_rate", 1000.0), tag(0, "rx_time", (5, 0.0)), tag(500, "rx_time", (9, 0.0))]
    block = gpudsp.spectral_correlation(16, 16, backend=backend, averages=3)
    sink = run_rows(block, x, tags)
    firsts = [0, 192, 500, 692]
    assert [row["sample"] for row in sink.tags] == firsts
    wanted = [[reference_profile(x[at + 64 * i :], 16, 16) for i in range(3)] for at in firsts]
    assert relative_error(sink.rows, np.mean(wanted, axis=1)) < 1e-6


def test_a_region_is_in_hertz_and_follows_the_streams_rate(backend):
    x = noise(280)
    wanted = [reference_profile(x, 32, 32, (-0.125, 0.25), (0.0625, 0.5))]
    region = {"frequency_range": (-1000, 2000), "alpha_range": (500, 4000)}
    got = gpudsp.alpha_profile(x, 32, 32, backend=backend, sample_rate=8000, **region)
    assert relative_error(got, wanted) < 1e-6
    block = gpudsp.spectral_correlation(32, 32, backend=backend)
    block.set_region(**region)
    assert relative_error(run_rows(block, x, [tag(0, "rx_rate", 8000.0)]).rows, wanted) < 1e-6


def test_messages_change_the_region_and_malformed_ones_change_nothing(backend):
    block = gpudsp.spectral_correlation(32, 32, backend=backend, frequency_range=(0, 0.1))
    good = [
        pmt.to_pmt({"alpha_range": (0, 0.25)}),
        pmt.cons(pmt.intern("frequency_range"), pmt.PMT_NIL),
    ]
    wrong = [None, 3, "alpha_range", {"alpha": (0, 1)}, {"alpha_range": 1}, {1: 2}]
    wrong += [{"alpha_range": bad} for bad in ((1, 0), (0, np.nan), (0, 1, 2), ("a", 1), (0, 1j))]
    wrong += [{"frequency_range": (0, 0.1), "alpha_range": (1, 0)}]
    for message in good + [pmt.to_pmt(value) for value in wrong]:
        block.to_basic_block()._post(pmt.intern("region"), message)
    x = noise(280)
    got = run_rows(block, x).rows
    assert block.region() == (ALL, (0, 0.25)) and not block.error()
    assert relative_error(got, [reference_profile(x, 32, 32, alpha_range=(0, 0.25))]) < 1e-6
    with pytest.raises(ValueError, match="alpha_range is"):
        block.set_region(alpha_range=(1, 0))
    assert block.region() == (ALL, (0, 0.25))


@pytest.mark.parametrize("method", ["fam", "ssca"])
@pytest.mark.parametrize("format", ["cf32", "ci16", "ri8"])
def test_a_batch_gives_each_signals_own_profiles(backend, method, format):
    x = np.stack([encode(noise(351, seed), format) for seed in range(4)])
    options = {"channels": 16, "frames": 16, "method": method, "averages": 2, "backend": backend}
    wanted = np.stack([gpudsp.alpha_profile(signal, **options) for signal in x])
    got = gpudsp.alpha_profile(x, **options)
    assert got.shape == (4, 2, 128) and relative_error(got, wanted) < 1e-6
    assert relative_error(gpudsp.alpha_profile(x[::-2], **options), wanted[::-2]) < 1e-6
    assert gpudsp.alpha_profile(x[:, :100], **options).shape == (4, 0, 128)
    assert gpudsp.alpha_profile(x[:0], **options).shape[::2] == (0, 128)
    if backend != "cpu":
        resident = gpudsp.alpha_profile(DeviceArray(x, backend), **options)
        assert resident.shape == got.shape and relative_error(resident.to_numpy(), wanted) < 1e-6
