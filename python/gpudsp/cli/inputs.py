# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens a command's INPUT: a recording or a radio."""

import argparse
from dataclasses import replace

from ..radios import Radio, Settings, names_radio, open_radio
from ..recordings import Recording, checksums, open_recording

_RADIO_ONLY = ("gain", "antenna", "clock_source", "time_source")


def open_input(arguments: argparse.Namespace) -> Recording | Radio:
    name = arguments.input
    radio_settings = {option: getattr(arguments, option) for option in _RADIO_ONLY}
    if names_radio(name):
        if arguments.verify:
            raise ValueError("--verify is for recordings")
        if arguments.rate is None:
            raise ValueError(f"{name}: a radio needs --rate")
        if arguments.start:
            raise ValueError("--start is for recordings; --settle discards a radio's first samples")
        settings = Settings(
            arguments.rate,
            arguments.freq,
            channel=arguments.channel or 0,
            format=arguments.format,
            **radio_settings,
        )
        return open_radio(name, settings)
    for option, value in radio_settings.items():
        if value is not None:
            raise ValueError(f"--{option.replace('_', '-')} is for radios, but {name} is not one")
    recording = open_recording(
        name, arguments.format, arguments.rate, arguments.freq, arguments.channel
    )
    if recording.samples == 0:
        raise ValueError(f"{name}: there are no samples")
    if getattr(arguments, "is_later_piece", False):  # A batch verifies with the first piece.
        return replace(recording, checksum=None)
    return checksums.required(recording) if arguments.verify else recording
