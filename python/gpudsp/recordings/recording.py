# SPDX-License-Identifier: GPL-3.0-or-later
"""What a recording holds, whatever its container."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..samples import Array
from .encoding import Encoding
from .segments import Segment

STANDARD_INPUT = Path("-")


def bytes_at(path: Path, first_byte: int, most: int) -> bytes:
    with path.open("rb") as file:
        file.seek(first_byte)
        return file.read(most)


def check_channel(channel: int, channels: int, advice: str = "") -> None:
    if not 0 <= channel < channels:
        allowed = "0" + advice if channels == 1 else f"from 0 to {channels - 1}"
        raise ValueError(f"--channel is {channel}, but must be {allowed}")


class Checksum(NamedTuple):
    """Of `size` bytes from `first_byte` on."""

    sha512: str
    first_byte: int
    size: int
    #: The user has asked for it to be verified.
    required: bool = False


class PackedFrames(NamedTuple):
    """As `packed_frames` in engine/recording.h, with a row for each of the `runs`."""

    runs: Array
    samples: int
    bits: int
    levels: Sequence[float]
    channels: int
    channel: int


class Selection(NamedTuple):
    """For a file whose channels lie apart, so that the encoding and segments are those of one."""

    #: Of the whole file.
    channels: int
    #: Among the encoding's channels.
    position: int
    #: It is stored as a lower side band, and is delivered upright.
    mirrored: bool = False
    #: If given, the segments' bytes count in the unpacked samples.
    frames: PackedFrames | None = None


@dataclass(frozen=True)
class Recording:
    #: The file that holds the samples.
    path: Path
    encoding: Encoding
    #: For each channel. None for a pipe.
    samples: int | None
    segments: Sequence[Segment]
    #: The one that is read.
    channel: int = 0
    #: The recording's own SigMF metadata, repaired.
    sigmf: dict[str, Any] | None = None
    #: Opens the samples if they are packed in `path`; the segments' bytes then count from there.
    unpack: Callable[[], Any] | None = None
    #: Every file that the recording is made of, `path` first. Empty for standard input.
    files: tuple[Path, ...] = ()
    checksum: Checksum | None = None
    selection: Selection | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path is STANDARD_INPUT else self.path.name

    @property
    def format(self) -> str:
        """The format in which the samples are delivered."""
        return self.encoding.format

    @property
    def channels(self) -> int:
        return (self.selection or self.encoding).channels

    @property
    def sample_rate(self) -> float | None:
        """At the first sample."""
        return self.segments[0].sample_rate

    @property
    def center_frequency(self) -> float | None:
        """The first that the recording states."""
        return next((each.frequency for each in self.segments if each.frequency is not None), None)

    def open(self) -> Any:
        """The binary file in which the segments' bytes count."""
        return self.unpack() if self.unpack else self.path.open("rb", 0)
