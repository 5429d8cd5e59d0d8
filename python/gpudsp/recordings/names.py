# SPDX-License-Identifier: GPL-3.0-or-later
"""What recorders put into the names of their files."""

import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from . import times
from .segments import plausible_frequency, plausible_rate

_EXTENSIONS = {
    "cf32": "cf32 cfile fc32 complex",
    "cf64": "cf64 fc64",
    "ci32": "ci32 cs32 sc32",
    "ci16": "ci16 cs16 sc16 complex32s",
    "cu16": "cu16 complex32u",
    "ci8": "ci8 cs8 sc8 complex16s",
    "cu8": "cu8 complex16u",
    "rf32": "rf32 f32",
    "ri16": "ri16 s16",
    "ri8": "ri8 s8",
}
_DATATYPES = {f".{end}": name for name, ends in _EXTENSIONS.items() for end in ends.split()}

_GQRX = re.compile(r"gqrx_(\d{8}_\d{6})_(\d+)_(\d+)_fc")
_KIWI = re.compile(r"\d{8}T\d{6}Z_(\d+)_")
# Universal Radio Hacker writes the decimal point as an underscore.
_URH = re.compile(r"-(\d+(?:[_.,]\d+)?)([kKMG]?)Hz-(\d+(?:[_.,]\d+)?)([kKMG]?)Sps")
_QUANTITY = re.compile(
    r"(?<![a-z\d])(?<!\d[.,])(\d+(?:\.\d+)?) ?([kmg]?)(hz|sps|)(?![a-z\d])", re.IGNORECASE
)
_UTC = re.compile(r"(?<!\d)\d{8}[T_]\d{6}Z")
_AUDIO = re.compile(r".*Hz_AF|gqrx_\d{8}_\d{6}_\d+|audio_\d+Hz_.*")
_HIGHEST_RTL_SDR_RATE = 3.2e6
_HIGHEST_RATE = 250e6


class Hints(NamedTuple):
    datatype: str | None = None
    sample_rate: float | None = None
    frequency: float | None = None
    time: int | None = None
    #: A receiver's demodulated output, whose two channels are not I and Q.
    audio: bool = False


def hints(path: Path) -> Hints:
    datatype, stem = _DATATYPES.get(path.suffix.lower()), path.stem
    utc = _UTC.search(stem)
    when = utc[0] if utc else None
    rate: float | None
    frequency: float | None
    if match := _GQRX.search(stem):
        datatype, when = datatype or "cf32", match[1]
        rate, frequency = float(match[3]), float(match[2])
    elif match := _KIWI.match(stem):
        rate, frequency = None, float(match[1])
    elif match := _URH.search(stem):
        rate, frequency = _value(match[3], match[4]), _value(match[1], match[2])
    else:
        rate, frequency = _quantities(stem, datatype, bool(utc) or path.suffix.lower() == ".wav")
    time = times.of_text(when)
    return Hints(
        datatype,
        plausible_rate(rate),
        plausible_frequency(frequency),
        time[0] if time else None,
        bool(_AUDIO.fullmatch(stem)),
    )


def _value(digits: str, prefix: str) -> float:
    exponent = {"": 0, "k": 3, "m": 6, "g": 9}[prefix.lower()]
    return float(Decimal(re.sub("[_,]", ".", digits)).scaleb(exponent))


def _quantities(
    stem: str, datatype: str | None, by_recorder: bool
) -> tuple[float | None, float | None]:
    """The rate and the frequency. Two candidates for one of them leave it unknown."""
    found: dict[str, set[float]] = {"sps": set(), "hz": set(), "k": set(), "m": set()}
    for digits, prefix, unit in _QUANTITY.findall(stem):
        found.get((unit or prefix).lower(), set()).add(_value(digits, prefix))
    rates, frequencies = found["sps"], found["hz"]
    if datatype:  # rtl_433 writes 433.92M_250k.
        rates, frequencies = rates or found["k"], frequencies or found["m"]
    # People also write a rate as 2.4M or 4MHz.
    highest_rate = _HIGHEST_RTL_SDR_RATE if datatype == "cu8" else _HIGHEST_RATE
    if not (rates or by_recorder) and max(frequencies, default=0) <= highest_rate:
        frequencies = set()
    return (
        rates.pop() if len(rates) == 1 else None,
        frequencies.pop() if len(frequencies) == 1 else None,
    )
