# SPDX-License-Identifier: GPL-3.0-or-later
"""GUPPI raw files: blocks of bytes, each after a header of FITS cards."""

import io
import re
import warnings
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from ..packages import imported
from .encoding import Encoding
from .recording import Recording, Selection, bytes_at, check_channel
from .telescope import LARGEST_HEADER, Band, Block, parsing, segments_of, time_of_mjd

_SIGN = re.compile(rb"(?!SIMPLE  )[A-Z_][A-Z0-9_ -]{7}= [ -~]{22}")


class _Kind(NamedTuple):
    """What all of a file's headers agree on."""

    bits: int
    packets: str
    channels_first: bool
    polarisations: int
    #: Of all antennas, each of which has the band.
    channels: int
    band: Band
    rate: float
    start: int | None


class _Header(NamedTuple):
    kind: _Kind
    #: `position` is None if the header does not tell it.
    position: int | None
    first_byte: int
    end: int
    samples: int
    overlap: int
    packets: int
    dropped: int


def recognises(head: bytes) -> bool:
    return bool(_SIGN.match(head))


def describe(path: Path, channel: int) -> Recording:
    """Channels count through each polarisation in turn."""
    header_type = imported("baseband.guppi", "reading GUPPI").GUPPIHeader
    first = _header(header_type, path, 0)
    kind = first.kind
    if kind.bits != 8:
        raise ValueError(f"NBITS is {kind.bits}, but only GUPPI of 8 bits is read")
    if kind.packets not in header_type.supported_formats:
        raise ValueError(f"PKTFMT is {kind.packets}, but only 1SFA and SIMPLE are read")
    channels = kind.polarisations * kind.channels
    check_channel(channel, channels)
    polarisation, within = divmod(channel, kind.channels)
    together = kind.polarisations if kind.channels_first else channels
    encoding = Encoding(kind.band.complex, "i", 1, channels=together)
    blocks, position, dropped = [], 0, 0
    for header in _whole_blocks(header_type, path, first):
        position = position if header.position is None else header.position
        if not 0 < header.packets <= header.dropped:
            before = within * header.samples * encoding.frame if kind.channels_first else 0
            blocks.append(Block(position, header.first_byte + before, header.samples))
            dropped += header.dropped
        position += header.samples - header.overlap
    if dropped:
        zeros = f"the recorder put zeros in place of {dropped} lost packets"
        warnings.warn(f"{path.name}: {zeros}", stacklevel=2)
    frequency = kind.band.frequency(within % kind.band.channels, kind.rate)
    samples, segments = segments_of(blocks, encoding.frame, kind.rate, frequency, kind.start)
    position = (within * kind.polarisations + polarisation) % together
    selection = Selection(channels, position, mirrored=kind.band.width < 0)
    return Recording(path, encoding, samples, segments, selection=selection)


def _whole_blocks(header_type: Any, path: Path, header: _Header) -> list[_Header]:
    whole: list[_Header] = []
    size, kind = path.stat().st_size, header.kind
    while header.end <= size and header.kind == kind:
        whole.append(header)
        try:
            header = _header(header_type, path, header.end)
        except ValueError:
            break
    if whole and (rest := size - whole[-1].end):
        left_out = f"the last {rest} bytes are no whole block like the first, and are left out"
        warnings.warn(f"{path.name}: {left_out}", stacklevel=2)
    return whole


def _header(header_type: Any, path: Path, at: int) -> _Header:
    head = bytes_at(path, at, LARGEST_HEADER)
    with parsing("GUPPI"):
        header = header_type.fromfile(io.BytesIO(head), verify=False)
        size, kind = header.payload_nbytes, _kind(header)
        numbers = kind.polarisations * kind.channels * (2 if kind.band.complex else 1)
        samples = 8 * size // (kind.bits * numbers)
        overlap, packets, dropped, in_a_block, packet_size = (
            int(header.get(key, 0)) for key in ("OVERLAP", "NPKT", "NDROP", "PIPERBLK", "PKTSIZE")
        )
        if not 0 <= overlap < samples or kind.band.channels < 1:
            raise ValueError
        position = None
        if "PKTIDX" in header and in_a_block:
            position = int(header["PKTIDX"]) * (samples - overlap) // in_a_block
        elif "PKTIDX" in header and packet_size:
            position = int(header["PKTIDX"]) * packet_size * samples // size
        begin = at + header.nbytes
        return _Header(kind, position, begin, begin + size, samples, overlap, packets, dropped)


def _kind(header: Any) -> _Kind:
    centre, width = (float(header.get(key, 0)) * 1e6 for key in ("OBSFREQ", "OBSBW"))
    channels = header.nchan // int(header.get("NANTS", 1))
    day, second, fraction = (
        Fraction(str(header.get(f"STT_{key}", 0))) for key in ("IMJD", "SMJD", "OFFS")
    )
    packets = str(header.get("PKTFMT", "1SFA"))
    return _Kind(
        header.bps,
        packets,
        "PKTFMT" not in header or header.channels_first,
        max(header.npol, 1),
        header.nchan,
        Band(centre or None, width, channels, header.complex_data),
        float(header.sample_rate.to_value("Hz")),
        time_of_mjd(day + (second + fraction) / 86400) if day else None,
    )
