# SPDX-License-Identifier: GPL-3.0-or-later
"""What recorders put into the names of their files."""

import re
from pathlib import Path
from typing import NamedTuple

from . import quantities, times
from .segments import plausible_frequency, plausible_rate

_EXTENSIONS = {
    "cf32": "cf32 cfile fc32 complex",
    "cf64": "cf64 fc64",
    "ci32": "ci32 cs32 sc32",
    "ci16": "ci16 cs16 sc16 c16 complex32s",
    "cu16": "cu16 complex32u",
    "ci8": "ci8 cs8 sc8 c8 complex16s",
    "cu8": "cu8 complex16u",
    "rf32": "rf32 f32",
    "ri16": "ri16 s16",
    "ri8": "ri8 s8",
}
_DATATYPES = {f".{end}": name for name, ends in _EXTENSIONS.items() for end in ends.split()}
#: To SatDump these are I and Q.
_SATDUMP_DATATYPES = {".f32": "cf32", ".s16": "ci16", ".s8": "ci8", ".u8": "cu8"}

_GQRX = re.compile(r"gqrx_(\d{8}_\d{6})_(\d+)_(\d+)_fc")
_KIWI = re.compile(r"\d{8}T\d{6}Z_(\d+)_")
# Universal Radio Hacker writes the decimal point as an underscore.
_URH = re.compile(r"-(\d+(?:[_.,]\d+)?)([kKMG]?)Hz-(\d+(?:[_.,]\d+)?)([kKMG]?)Sps")
_SATDUMP = re.compile(r"(?:^|_)(\d+)SPS_(\d+)Hz")
# Its milliseconds are optional, and some releases wrote the Unix time in their place.
_SATDUMP_UTC = re.compile(r"(\d{4}-\d\d-\d\d)_(\d\d)-(\d\d)-(\d\d)(?:-(?:\d{10}\.)?(\d{3})\d*)?$")
_SDRANGEL_UTC = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)_(\d\d)_(\d\d)_(\d{3})(?!\d)")
# The time that follows in osmocom_fft's names is local.
_OSMOCOM = re.compile(r"-f(\d\.\d+e[-+]\d\d)-s(\d\.\d+e[-+]\d\d)(?!\d)")
_UTC = re.compile(r"(?<!\d)\d{8}[T_]\d{6}Z")
_AUDIO = re.compile(r".*Hz_AF|gqrx_\d{8}_\d{6}_\d+|audio_\d+Hz_.*")


class Hints(NamedTuple):
    datatype: str | None = None
    sample_rate: float | None = None
    frequency: float | None = None
    time: int | None = None
    #: A receiver's demodulated output, whose two channels are not I and Q.
    audio: bool = False
    #: It writes local time into a WAV header, so only the name's time is UTC.
    by_sdrangel: bool = False


def hints(path: Path, stated_rate: float | None = None) -> Hints:
    """`stated_rate` is that of the file's header."""
    datatype, stem = _DATATYPES.get(path.suffix.lower()), path.stem
    utc, sdrangel = _UTC.search(stem), _SDRANGEL_UTC.search(stem)
    when = utc[0] if utc else _iso_8601(sdrangel)
    rate: float | None
    frequency: float | None
    if match := _GQRX.search(stem):
        datatype, when = datatype or "cf32", match[1]
        rate, frequency = float(match[3]), float(match[2])
    elif match := _KIWI.match(stem):
        rate, frequency = None, float(match[1])
    elif match := _URH.search(stem):
        rate, frequency = quantities.value(match[3], match[4]), quantities.value(match[1], match[2])
    elif match := _SATDUMP.search(stem):
        datatype = _SATDUMP_DATATYPES.get(path.suffix.lower(), datatype)
        when = when or _iso_8601(_SATDUMP_UTC.search(stem[: match.start()]))
        rate, frequency = float(match[1]), float(match[2])
    elif match := _OSMOCOM.search(stem):
        datatype = datatype or "cf32"
        rate, frequency = float(match[2]), float(match[1])
    else:
        rate, frequency = quantities.tuning(stem, datatype, stated_rate, by_recorder=bool(utc))
    if match and quantities.states_another_rate(stem[match.end() :], rate):
        rate = None  # The recorder's file has been resampled.
    time = times.of_text(when)
    return Hints(
        datatype,
        plausible_rate(rate),
        plausible_frequency(frequency),
        time[0] if time else None,
        bool(_AUDIO.fullmatch(stem)),
        bool(sdrangel and time),
    )


def _iso_8601(fields: re.Match[str] | None) -> str | None:
    return "{}T{}:{}:{}.{}".format(*fields.groups("0")) if fields else None
