# SPDX-License-Identifier: GPL-3.0-or-later
"""Damaged codes files and detection logs. qa_recordings*.py do the same for recordings."""

import json
import math
import warnings

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.results.station_logs import StationLog

from recording_support import damaged, write

CODES = '# tags\nname,hex\nowl 0xA5F0\r\n"bat";"00ff12" // new\nwren\t1234abcd\n'
DETECTION = {"code": "owl", "time_seconds": 1800000000, "time_fraction": 0.25, "time_sigma": 1e-8}
TOKENS = b'" , ; # // 0x \n \r \\ \\ud800 { } [ ] : - 1e999 NaN null true \xef\xbb\xbf \xff\xfe'
TOKENS = [*TOKENS.split(b" "), b"9" * 5000, b"[" * 5000]


def spliced(original, count=600):
    """Copies with some stretches replaced by words that mean something to a parser."""
    random = np.random.default_rng(8)
    for _ in range(count):
        content = bytearray(original)
        for at in random.integers(len(original), size=random.integers(1, 4)):
            content[at : at + random.integers(4)] = TOKENS[random.integers(len(TOKENS))]
        yield content


@pytest.mark.filterwarnings("ignore:.*is taken for")
def test_a_codes_file_is_refused_in_one_line_or_gives_names_and_bits(tmp_path):
    path, outcomes = tmp_path / "codes", []
    originals = [CODES.encode(), CODES.encode("utf-16")]
    for content in [*damaged(originals), *spliced(originals[0])]:
        try:
            codes = gpudsp.read_codes(write(path, content))
        except ValueError as fault:
            assert str(fault).startswith(str(path)) and str(fault).isprintable()
            outcomes.append("refused")
            continue
        assert codes and all(name and name.isprintable() for name in codes)
        assert all(len(bits) % 4 == 0 < len(bits) and bits.max() <= 1 for bits in codes.values())
        outcomes.append("read")
    assert min(outcomes.count("read"), outcomes.count("refused")) > 100


def test_damage_to_a_line_of_a_log_costs_only_that_line(tmp_path):
    line, skipped = json.dumps(DETECTION | {"format_version": 1}).encode(), 0
    for content in [*damaged([line]), *spliced(line)]:
        log = StationLog("hill", write(tmp_path / "x", b"\n".join([line, content, line, b""])))
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            read = list(log)
        assert len(said) == log.skipped and len(read) + log.skipped >= 2 + bool(content.strip())
        assert [one[:4] for one in read].count((1800000000, 0.25, 1e-8, "owl")) >= 2
        assert all(math.isfinite(one.time_fraction + one.time_sigma) for one in read)
        skipped += log.skipped
    assert skipped > 500
