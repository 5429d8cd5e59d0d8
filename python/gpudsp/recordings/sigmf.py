# SPDX-License-Identifier: GPL-3.0-or-later
"""SigMF recordings: a pair of files, or an archive of the pair."""

import os
import tarfile
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..text.decoding import LARGEST_FILE, decode, errors_about, read_text
from . import times
from .encoding import Encoding, of_datatype, of_format, whole_samples
from .recording import Checksum, Recording, bytes_at
from .segments import Segment
from .sigmf_repair import START, Fields, capture_rate, is_generated, parse, repaired

META, DATA = ".sigmf-meta", ".sigmf-data"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")


def describe_pair(meta: Path, format: str | None, data: Path | None = None) -> Recording:
    metadata = repaired(_read(meta), meta.name)
    if data is None:
        candidates = [meta.with_name(name) for name in _data_names(meta.name, metadata)]
        data = next((path for path in candidates if path.is_file()), None)
        if data is None:
            raise ValueError(f"there are no samples: {candidates[0]} is missing")
        if data != candidates[-1] and candidates[-1].is_file():
            warnings.warn(
                f"{meta.name}: core:dataset is {data.name}, so {candidates[-1].name} is not read",
                stacklevel=2,
            )
    return replace(_describe(metadata, format, data, 0, data.stat().st_size), files=(meta,))


def sidecar_of(path: Path) -> Path | None:
    """The metadata file that names `path` as its dataset."""
    for meta in (path.with_suffix(META), path.with_name(path.name + META)):
        try:
            if os.path.isfile(meta) and _read(meta)["global"].get("core:dataset") == path.name:
                return meta
        except ValueError as fault:
            warnings.warn(f"{fault}; it is ignored", stacklevel=2)
    return None


def is_generated_sidecar(meta: Path) -> bool:
    return is_generated(_read(meta))


def describe_archive(path: Path, format: str | None) -> Recording:
    is_zip = bytes_at(path, 0, 2) == b"PK" and zipfile.is_zipfile(path)
    try:
        return _describe_zip(path, format) if is_zip else _describe_tar(path, format)
    except ValueError:
        raise
    except Exception as fault:  # Each decompressor has its own.
        reason = str(fault).partition("\n")[0].rstrip(":")
        raise ValueError(f"the SigMF archive is damaged: {reason}") from None


def _describe_tar(path: Path, format: str | None) -> Recording:
    with tarfile.open(path) as archive:
        members = {member.name: member for member in archive if member.isfile()}
        metadata, name = _contents(list(members), archive.extractfile)
        data = members[name]
    in_place = bytes_at(path, 257, 5) == b"ustar" and not data.issparse()
    recording = _describe(metadata, format, path, data.offset_data if in_place else 0, data.size)
    if in_place:
        return recording
    return replace(recording, unpack=lambda: tarfile.open(path).extractfile(data))


def _describe_zip(path: Path, format: str | None) -> Recording:
    with zipfile.ZipFile(path) as archive:
        metadata, name = _contents(archive.namelist(), archive.open)
        recording = _describe(metadata, format, path, 0, archive.getinfo(name).file_size)
    return replace(recording, unpack=lambda: zipfile.ZipFile(path).open(name))


def _contents(names: list[str], open_member: Callable[[str], Any]) -> tuple[Fields, str]:
    """An archive's metadata, and the member that holds its samples."""
    # macOS adds a ._ twin of each file.
    metas = [name for name in names if name.endswith(META) and not Path(name).name.startswith("._")]
    if len(metas) != 1:
        advice = "; unpack it, and name one" if metas else ""
        raise ValueError(f"the archive holds {len(metas)} SigMF recordings{advice}")
    folder, slash, meta = metas[0].rpartition("/")
    metadata = repaired(parse(decode(open_member(metas[0]).read(LARGEST_FILE))), meta)
    for name in _data_names(meta, metadata):
        if folder + slash + name in names:
            return metadata, folder + slash + name
    raise ValueError(f"there are no samples: the archive has no data file for {meta}")


def _read(meta: Path) -> Fields:
    with errors_about(f"{meta}: this is no SigMF metadata"):
        text = read_text(meta)
    with errors_about(meta):
        return parse(text)


def _data_names(meta: str, metadata: Fields) -> list[str]:
    """A renamed pair may still name its old data file, and some tools write a whole path."""
    dataset = metadata["global"].get("core:dataset", "").replace("\\", "/").rpartition("/")[2]
    stem = meta[: -len(META)]
    return [name for name in (dataset, stem + DATA, stem + DATA.upper()) if name.strip(".")]


def stated_encoding(about: Fields) -> Encoding | None:
    return of_datatype(about.get("core:datatype"), about.get("core:num_channels", 1))


def _encoding(about: Fields, format: str | None) -> Encoding:
    datatype, channels = about.get("core:datatype"), about.get("core:num_channels", 1)
    if stated := stated_encoding(about):
        return _as_its_writer_means(stated, about).overridden(format)
    if format is None:
        found = "missing" if datatype is None else f"{datatype!r:.40}, which is unknown"
        raise ValueError(f"core:datatype is {found}; give --format")
    return of_format(format, channels)


def _as_its_writer_means(stated: Encoding, about: Fields) -> Encoding:
    """A datatype tells neither full scale nor the zero. The dataset may be a WAV or .sdriq."""
    suffix = Path(about.get("core:dataset", "")).suffix.lower()
    by_sdrangel = "sdrangel:rx_bits" in about or about.get("core:recorder") == "SDRangel"
    # Whatever sdrangel:rx_bits says of its own build, SDRangel uses 24 bits of 32.
    has_24_bits = (by_sdrangel or suffix == ".sdriq") and (stated.kind, stated.width) == ("i", 4)
    return replace(stated, headroom=8 * has_24_bits, zero_at_128=suffix == ".wav")


def _describe(metadata: Fields, format: str | None, path: Path, base: int, size: int) -> Recording:
    """The dataset is the `size` bytes of `path` from `base` on."""
    about = metadata["global"]
    encoding = _encoding(about, format)
    end = base + size - about.get("core:trailing_bytes", 0)
    stated = _segments(metadata, encoding, base)
    # The metadata counts in these, whatever --format says.
    stated_frame = (stated_encoding(about) or encoding).frame
    segments = [each for each in stated if each.first_byte <= end] or stated[:1]
    last = segments[-1]
    samples = last.start + whole_samples(max(0, end - last.first_byte), encoding, path.name)
    if len(segments) < len(stated):
        samples = min(samples, stated[len(segments)].start)
        warnings.warn(f"{path.name}: the file ends before its last capture", stacklevel=2)
    elif 0 < (present := samples * encoding.frame // stated_frame) < _stated_end(metadata):
        warnings.warn(
            f"{path.name}: the file is cut short: it has {present} samples, "
            f"but its metadata reaches to {_stated_end(metadata)}",
            stacklevel=2,
        )
    checksum = Checksum(about["core:sha512"], base, size) if "core:sha512" in about else None
    return Recording(path, encoding, samples, segments, sigmf=metadata, checksum=checksum)


def _stated_end(metadata: Fields) -> int:
    """The samples that there must be, by the annotations and by SDRangel's core:length."""
    last = metadata["captures"][-1]
    ends = [last[START] + last["core:length"] if type(last.get("core:length")) is int else 0]
    for each in metadata["annotations"]:
        # Ours give a packet its whole length, even if the recording ends within it.
        ours = any(key.startswith("gpudsp:") for key in each)
        count = 0 if ours else each.get("core:sample_count", 0)
        ends.append(each[START] + count - metadata["global"].get("core:offset", 0))
    return int(max(ends))


def _segments(metadata: Fields, encoding: Encoding, base: int) -> list[Segment]:
    captures = metadata["captures"]
    stamps = [times.of_text(capture.get("core:datetime")) for capture in captures]
    # Writers leave out a fraction that is zero, so the longest stamp shows their precision.
    resolution = min((stamp[1] for stamp in stamps if stamp), default=0)
    segments: list[Segment] = []
    skew = captures[0].get("core:global_index", 0)
    last_time = None
    for capture, stamp in zip(captures, stamps, strict=True):
        start = capture[START]
        base += capture.get("core:header_bytes", 0)
        lost = capture.get("core:global_index", start + skew) - start - skew
        skew += lost
        time = stamp[0] if stamp and stamp[0] != last_time else None  # A copy says nothing new.
        last_time = stamp[0] if stamp else last_time
        rate = capture_rate(capture) if segments else metadata["global"].get("core:sample_rate")
        first_byte, frequency = base + start * encoding.frame, capture.get("core:frequency")
        segments.append(Segment(start, first_byte, rate, frequency, time, resolution, lost))
    return segments
