# SPDX-License-Identifier: GPL-3.0-or-later
"""The rate and the frequency in a name that a person chose. What may be something else is none."""

import re
from collections import defaultdict
from decimal import Decimal

_QUANTITY = re.compile(
    r"(?<![a-z\d+])(?<!\d[.,])(?<!\de-)(\d+(?:\.\d+)?) ?([kmg]?)(hz|sps|)(?![a-z\d])", re.IGNORECASE
)
#: What stands before the 4 of 2_4Msps, but neither the end of a date nor rtl_433's g001.
_WHOLE_PART = re.compile(r"(?<!\d)(?<!\d[-.:])(?<!^g)\d{1,5}[-_ ]$")
_OTHER_QUANTITY = (
    r"bauds?|bd|bps|bits?|bitrate|chips?|sym\w*?|dev|deviation|shift|offset|if|bw|bandwidth|wide|"
    r"span|step|spacing|filter|tone|sine|samples|points|pts|fft|audio|clock|clk|ref"
)
_NAMED_BEFORE = re.compile(rf"(?<![a-z])({_OTHER_QUANTITY})[-_ =]*$", re.IGNORECASE)
_NAMED_AFTER = re.compile(rf"[-_ ]*({_OTHER_QUANTITY})(?![a-z])", re.IGNORECASE)
_RATE_BEFORE = re.compile(r"(?<![a-z])(fs|rate|sr|clock|clk)[-_ =]*$", re.IGNORECASE)
#: 8sps counts samples a symbol.
_LOWEST_RATE, _HIGHEST_RATE = 1e3, 250e6
_LOWEST_RTL_SDR_RATE, _HIGHEST_RTL_SDR_RATE = 225e3, 3.2e6
_CELLULAR_WIDTHS = (1.4e6, 3e6, 5e6, 10e6, 15e6, 20e6)


def value(digits: str, prefix: str) -> float:
    exponent = {"": 0, "k": 3, "m": 6, "g": 9}[prefix.lower()]
    return float(Decimal(re.sub("[_,]", ".", digits)).scaleb(exponent))


def tuning(
    stem: str, datatype: str | None, stated_rate: float | None, by_recorder: bool
) -> tuple[float | None, float | None]:
    """The rate and the frequency. Two candidates for one of them leave it unknown."""
    found = _by_unit(stem)
    rates, frequencies = found["sps"], found["hz"]
    if datatype:  # rtl_433 writes 433.92M_250k. A lower 9.6k or 125k is a baud rate or a width.
        frequencies = frequencies or found["M"]
        if not rates and (datatype == "cu8" or frequencies):
            highest = _HIGHEST_RTL_SDR_RATE if not frequencies else _HIGHEST_RATE
            rates = {k for k in found["k"] if k is None or _LOWEST_RTL_SDR_RATE <= k <= highest}
    rate = _only({each for each in rates if each is None or each >= _LOWEST_RATE})
    # People also write a rate or a width as 2.4M or 4MHz.
    highest_rate = _HIGHEST_RTL_SDR_RATE if datatype == "cu8" else _HIGHEST_RATE
    frequency = _only(frequencies)
    if frequency in _CELLULAR_WIDTHS and re.search("lte|umts|wcdma", stem, re.IGNORECASE):
        frequency = None
    is_centre = by_recorder or (frequency or 0) > (stated_rate or rate or highest_rate)
    return rate, frequency if is_centre else None


def states_another_rate(text: str, rate: float | None) -> bool:
    return any(each != rate for each in _by_unit(text)["sps"])


def _by_unit(stem: str) -> dict[str, set[float | None]]:
    """None stands for a value in doubt, which leaves any other of its unit in doubt too."""
    found: dict[str, set[float | None]] = defaultdict(set)
    for match in _QUANTITY.finditer(stem):
        digits, prefix, unit = match.groups()
        before = stem[: match.start()]
        number, unit = value(digits, prefix), unit.lower()
        split = "." not in digits and _WHOLE_PART.search(before)
        other = (
            _NAMED_AFTER.match(stem, match.end())
            or (number <= _HIGHEST_RATE and _NAMED_BEFORE.search(before))
            or _RATE_BEFORE.search(before)
        )
        doubtful = (
            split or (before.endswith(("_-", " -")) and unit == "hz") or (other and unit != "sps")
        )
        found[unit or prefix.replace("K", "k")].add(None if doubtful else number)  # m is metres.
    return found


def _only(candidates: set[float | None]) -> float | None:
    return next(iter(candidates)) if len(candidates) == 1 else None
