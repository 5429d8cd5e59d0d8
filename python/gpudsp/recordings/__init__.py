# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads recordings: finds what a file holds, and streams its samples."""

import os
import stat
import warnings
from dataclasses import replace
from pathlib import Path

from ..signatures import whole_sizes
from . import (
    checksums,
    dada,
    file_meta,
    guppi,
    names,
    npy,
    raw,
    sdriq,
    sigmf,
    signedness,
    vdif,
    wav,
)
from .recording import STANDARD_INPUT, Recording, bytes_at, check_channel
from .segments import plausible_frequency, plausible_rate, resolved

__all__ = ["Recording", "open_recording"]


@whole_sizes
def open_recording(
    name: str | Path,
    format: str | None = None,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    channel: int | None = None,
    verify: bool = False,
) -> Recording:
    """Describes the recording `name`, which is "-" for standard input.

    Arguments that are given override what the file says. With `verify`, a SigMF dataset is read
    through now, and refused if it fails its checksum.
    """
    if sample_rate is not None and plausible_rate(sample_rate) is None:
        raise ValueError(f"the sample rate is {sample_rate}, but must be from 1e-6 to 1e12")
    if center_frequency is not None and plausible_frequency(center_frequency) is None:
        raise ValueError(f"the frequency is {center_frequency}, but must be within 1e12 of 0")
    if name == "":
        raise ValueError("the recording's name is empty")
    try:
        if name == "-":
            recording = _standard_input(format)
        else:
            path, rate = _find(name), plausible_rate(sample_rate)
            recording = _of_telescope(path, format, channel or 0, rate) or _describe(path, format)
        _check_channel(recording, channel or 0)
    except ValueError as fault:
        label = "standard input" if name == "-" else Path(name)
        raise ValueError(f"{label}: {str(fault).removeprefix(f'{label}: ')}") from None
    rate, frequency = plausible_rate(sample_rate), plausible_frequency(center_frequency)
    segments = resolved(recording.segments, rate, frequency)
    files = () if name == "-" else (recording.path, *recording.files)
    recording = replace(recording, segments=segments, channel=channel or 0, files=files)
    _check_sign(recording)
    if verify:
        checksums.verify(checksums.required(recording))
        return replace(recording, checksum=None)
    return recording


def _standard_input(format: str | None) -> Recording:
    if os.isatty(0):
        raise ValueError("it is a terminal; pipe samples into it, or name a file")
    return raw.describe(STANDARD_INPUT, format, None)


def _find(name: str | Path) -> Path:
    """A SigMF recording also goes by its name without an extension."""
    path = Path(name)
    if path.exists() and not path.is_dir():
        return path
    stem = str(path).removesuffix(".sigmf-").removesuffix(".sigmf").removesuffix(".")
    candidates = (Path(stem + ending) for ending in (sigmf.META, *sigmf.ARCHIVES))
    return next((candidate for candidate in candidates if candidate.is_file()), path)


def _of_telescope(
    path: Path, format: str | None, channel: int, rate: float | None
) -> Recording | None:
    """None if the file is of another kind."""
    suffix = path.suffix.lower()
    if not path.is_file() or suffix in (sigmf.META, sigmf.DATA) or not path.stat().st_size:
        return None
    head = bytes_at(path, 0, 4096)
    if dada.recognises(head) or (suffix == ".dada" and not format):
        recording = dada.describe(path, channel)
    elif guppi.recognises(head):
        recording = guppi.describe(path, channel)
    elif _is_vdif(path, format):
        recording = vdif.describe(path, channel, rate)
    else:
        return None
    if format not in (None, recording.format):
        raise ValueError(f"--format is {format}, but its header makes it {recording.format}")
    return recording


def _is_vdif(path: Path, format: str | None) -> bool:
    if path.suffix.lower() in vdif.SUFFIXES:
        return not format or vdif.begins(path)
    return not (format or names.hints(path).datatype) and vdif.begins(path)


def _describe(path: Path, format: str | None) -> Recording:
    status = path.stat()
    if stat.S_ISFIFO(status.st_mode) or stat.S_ISCHR(status.st_mode):
        return raw.describe(path, format, None)
    head = bytes_at(path, 0, file_meta.FIXED_SIZE)
    if path.suffix.lower() == sigmf.META:
        return sigmf.describe_pair(path, format)
    if path.suffix.lower() == sigmf.DATA:
        meta = path.with_suffix(sigmf.META.upper() if path.suffix.isupper() else sigmf.META)
        meta = meta if meta.exists() else path.with_suffix(sigmf.META)
        if meta.exists():
            return sigmf.describe_pair(meta, format, path)
        if format is None:
            raise ValueError(f"{meta.name} is missing, so the format is unknown; give --format")
    if path.name.lower().endswith(sigmf.ARCHIVES):
        return sigmf.describe_archive(path, format)
    if path.suffix == ".hdr" and file_meta.recognises(head):
        return file_meta.describe(path.with_suffix(""), format, detached=path)
    for container in (wav, npy, file_meta, sdriq):
        if container.recognises(head):
            recording: Recording = container.describe(path, format)
            return recording
    return _describe_headless(path, format, status.st_size)


def _describe_headless(path: Path, format: str | None, size: int) -> Recording:
    header = path.with_name(path.name + ".hdr")
    if header.is_file() and file_meta.recognises(bytes_at(header, 0, file_meta.FIXED_SIZE)):
        return file_meta.describe(path, format, detached=header)
    if (meta := sigmf.sidecar_of(path)) and not sigmf.is_generated_sidecar(meta):
        return sigmf.describe_pair(meta, format, path)
    if format is None and size == 0:
        raise ValueError("there are no samples")
    if path.suffix.lower() == ".sdriq":
        return sdriq.describe(path, format)
    if path.suffix.lower() == ".ziq":
        raise ValueError("SatDump's compressed .ziq is not read; record cs16 or cf32")
    if format is None and path.suffix.lower() in (".wav", ".npy"):
        raise ValueError(f"it has no {path.suffix} header; if it is bare samples, give --format")
    return _describe_beside(path, meta, format, size) if meta else raw.describe(path, format, size)


def _describe_beside(path: Path, meta: Path, format: str | None, size: int) -> Recording:
    """Metadata that we generated only adds what the file's own name and sidecar do not say."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        generated = sigmf.describe_pair(meta, None, path)
    is_named = names.hints(path).datatype is not None
    recording = raw.describe(path, format or (None if is_named else generated.format), size)
    [own], ours = recording.segments, generated.segments[0]
    filled = own._replace(
        sample_rate=own.sample_rate or ours.sample_rate,
        frequency=ours.frequency if own.frequency is None else own.frequency,
    )
    return replace(recording, segments=[filled], files=(*recording.files, meta))


def _check_sign(recording: Recording) -> None:
    """A pipe's reader does this as the bytes come."""
    if recording.samples and not (recording.unpack or recording.selection):
        first, *later = recording.segments
        size = (later[0].start if later else recording.samples) * recording.encoding.frame
        head = bytes_at(recording.path, first.first_byte, min(size, signedness.MOST_BYTES))
        signedness.warn_if_wrong(recording.encoding, head, recording.name)


def _check_channel(recording: Recording, channel: int) -> None:
    advice = ""
    if recording.channels == 1 and recording.encoding.complex:
        advice = f" (--format {recording.encoding.regrouped().format} reads I and Q as two)"
    check_channel(channel, recording.channels, advice)
