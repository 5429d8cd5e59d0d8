# SPDX-License-Identifier: GPL-3.0-or-later
"""PSRDADA files: a header of text, and then bytes of every polarisation and channel."""

import io
import re
import warnings
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from ..packages import imported
from . import times
from .encoding import Encoding, whole_samples
from .recording import Recording, Selection, bytes_at, check_channel
from .telescope import LARGEST_HEADER, Band, Block, parsing, segments_of, time_of_mjd

_SIGN = re.compile(rb"([\t\r -~]*\n)*(HEADER\s+DADA|HDR_(SIZE|VERSION)\s)")


class _Kind(NamedTuple):
    """What all of a file's headers agree on."""

    bits: int
    order: str
    polarisations: int
    band: Band
    rate: float
    start: int | None


def recognises(head: bytes) -> bool:
    return bool(_SIGN.match(head))


def describe(path: Path, channel: int) -> Recording:
    """Channels count through each polarisation in turn."""
    header_type = imported("baseband.dada", "reading DADA").DADAHeader
    kind, first_byte, stated, offset = _header(header_type, path, 0)
    band, polarisations = kind.band, kind.polarisations
    if kind.bits != 8:
        raise ValueError(f"NBIT is {kind.bits}, but only DADA of 8 bits is read")
    sizes = {"F": band.channels, "P": polarisations}
    order = "".join(axis for axis in kind.order if sizes.get(axis) != 1)
    if order not in ("", "T", "TF", "TP", "TFP", "TPF"):
        raise ValueError(f"ORDER is {kind.order}, but only TFP and TPF are read")
    encoding = Encoding(band.complex, "i", 1, channels=polarisations * band.channels)
    check_channel(channel, encoding.channels)
    blocks, size = [], path.stat().st_size
    while True:
        present = max(0, size - first_byte)
        if present < stated:
            early = f"the file ends {stated - present} bytes early"
            warnings.warn(f"{path.name}: {early}", stacklevel=2)
        length = min(stated or present, present)
        if samples := whole_samples(length, encoding, path.name):
            blocks.append(Block(offset // encoding.frame, first_byte, samples))
        if length == present:
            break
        try:
            later, first_byte, stated, offset = _header(header_type, path, first_byte + length)
        except ValueError:
            later = None
        if later != kind:
            rest = f"the last {present - length} bytes follow no header like the first"
            warnings.warn(f"{path.name}: {rest}, and are left out", stacklevel=2)
            break
    polarisation, within = divmod(channel, band.channels)
    frequency = band.frequency(within, kind.rate)
    samples, segments = segments_of(blocks, encoding.frame, kind.rate, frequency, kind.start)
    position = within * polarisations + polarisation if order == "TFP" else channel
    selection = Selection(encoding.channels, position, mirrored=band.width < 0)
    return Recording(path, encoding, samples, segments, selection=selection)


def _header(header_type: Any, path: Path, at: int) -> tuple[_Kind, int, int, int]:
    """Also where its samples begin, their bytes or 0, and the observation's bytes before them."""
    head = bytes_at(path, at, LARGEST_HEADER)
    with parsing("DADA"):
        header = header_type.fromfile(io.BufferedReader(io.BytesIO(head)), verify=False)
        centre, width = (header.get(key, 0.0) * 1e6 for key in ("FREQ", "BW"))
        kind = _Kind(
            header.bps,
            header.get("ORDER") or "",
            header.get("NPOL", 1),
            Band(centre or None, width, header.get("NCHAN", 1), header.complex_data),
            float(header.sample_rate.to_value("Hz")),
            _start(header),
        )
        size, stated = header.get("HDR_SIZE", 4096), header.get("FILE_SIZE", 0)
        if stated < 0 or min(size, kind.polarisations, kind.band.channels) < 1:
            raise ValueError
        return kind, at + size, stated, header.get("OBS_OFFSET", 0)


def _start(header: Any) -> int | None:
    """UTC_START comes first, since an MJD is often rounded to a double."""
    text = header.get("UTC_START") or ""
    if stated := times.of_text(f"{text[:10]}T{text[11:]}"):
        return stated[0] + int(header.get("PICOSECONDS") or 0) * times.SECOND // 10**12
    mjd = header.get("MJD_START") or ""
    return time_of_mjd(Fraction(mjd)) if re.fullmatch(r"\d{5}(\.\d*)?", mjd) else None
