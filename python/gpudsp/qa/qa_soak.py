# SPDX-License-Identifier: GPL-3.0-or-later
"""A short soak, and that its checks can fail."""

from types import SimpleNamespace

import pytest
from gnuradio.gpudsp.bench import Setup, soak
from gnuradio.gpudsp.bench.soak_radio import EPOCH, PacketChecker


def test_a_short_soak_loses_nothing(backend, monkeypatch):
    monkeypatch.setattr(soak, "MOST_GROWTH", 2**20)  # It is still warming up, and not alone.
    figures = {name: value for name, value, _ in soak.soak(Setup(backend, 1), 3)}
    assert figures["overflows"] > 0 and figures["samples not accounted for"] == 0
    assert figures["tag_tracker, found once"] > 0 and figures["host memory at the end"] > 50


@pytest.mark.parametrize(
    ("heard", "counts"),
    [
        ("a500 a2500 b3500", (3, 1, 0, 0)),
        ("a500 a2500", (2, 1, 1, 0)),
        ("a500 a500 a2500 b3500", (3, 1, 0, 1)),
        ("a500 b1500 a2500 b3500", (3, 1, 0, 1)),
        ("b500 a2560 b3500", (1, 1, 2, 2)),
    ],
    ids=["right", "missed", "doubled", "across a gap", "other code and time"],
)
def test_the_checker_tells_found_cut_missed_and_wrong(heard, counts):
    radio = SimpleNamespace(rate=10_000, place=4550, gaps=[(1550, 1560)])
    checker = PacketChecker(radio, "ab", 1000, 100, "code")
    for word in heard.split():
        checker.add({"code": word[0], "time_seconds": EPOCH, "time_fraction": int(word[1:]) / 1e4})
    checker.close()
    assert (checker.found, checker.cut, checker.missed, checker.wrong) == counts
