# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads recordings: finds what a file holds, and streams its samples."""

from dataclasses import replace
from pathlib import Path

from . import raw, wav
from .recording import Recording

__all__ = ["Recording", "open_recording"]


def open_recording(
    name: str | Path,
    format: str | None = None,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    channel: int | None = None,
) -> Recording:
    """Describes the recording `name`. Arguments that are given override what the file says."""
    path = Path(name)
    recording = wav.describe(path) if wav.recognises(path) else raw.describe(path, format)
    if channel:
        raise ValueError(f"{path} has one channel, so --channel must be 0")
    rate = sample_rate or recording.sample_rate
    return replace(recording, sample_rate=rate, center_frequency=center_frequency)
