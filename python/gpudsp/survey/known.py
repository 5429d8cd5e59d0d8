# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads an earlier survey back, as `gpudsp survey` wrote it or a spreadsheet saved it."""

import io
import json
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from ..recordings.sigmf_export import FORMAT_VERSION
from ..text.decoding import LARGEST_FILE, decode, errors_about, json_fault
from ..text.rows import NO_ROW, cells_of, separators_in
from .coverage import Known
from .emitter import Span, Traits, union
from .grouping import OTHERS

_NEEDED = ("center_frequency", "bandwidth")
_OBSERVED = ("observed_low", "observed_high")
_NUMBERS = (*_NEEDED, *_OBSERVED, "confidence", "symbol_rate", "format_version")
_NO_VALUE = ("", "nan", "null", "none", "unknown", "n/a", "na", "#n/a", "-")
#: The labels of lines that are no emitters.
_SUMS = (OTHERS, "total", "sum")
_NO_SURVEY = "it is no survey: it has no center_frequency and bandwidth"

#: Where a row stands, and its fields.
Rows = Iterator[tuple[str, Mapping[str, Any]]]


def read_known(path: str | Path) -> Known:
    with errors_about(path), open(path, "rb") as file:
        if len(data := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
            raise ValueError("it is too large to be a survey")
        emitters, bands, is_survey, has_others = [], [], False, False
        for place, row in _rows(data):
            with errors_about(place):
                if (emitter := _traits(row)).label not in _SUMS:
                    emitters.append(emitter)
                    bands += _observed(row)
                    is_survey |= "duty_cycle" in row
                has_others |= emitter.label == OTHERS
    return Known(emitters, union(bands), is_survey, has_others)


def _rows(data: bytes) -> Rows:
    if data.startswith(b"PK\3\4"):
        return _of_archive(data)
    lines = decode(data).splitlines()
    text = "\n".join("" if NO_ROW.fullmatch(line) else line for line in lines)
    return _of_json(text) if text.lstrip()[:1] in ("", "{", "[") else _of_table(text)


def _traits(row: Mapping[str, Any]) -> Traits:
    numbers = {name: _number(name, row.get(name)) for name in _NUMBERS}
    if (version := numbers["format_version"]) not in (None, FORMAT_VERSION):
        raise ValueError(f"format_version is {version:g}, but this release reads {FORMAT_VERSION}")
    centre, bandwidth = (numbers[name] for name in _NEEDED)
    if centre is None or bandwidth is None or bandwidth < 0:
        raise ValueError("it needs a center_frequency, and a bandwidth of 0 or more")
    label = str(row.get("label") or "unknown").strip().lower()
    confidence = numbers["confidence"] or 0.0
    return Traits(label, confidence, centre, max(bandwidth, 1e-9), numbers["symbol_rate"])


def _observed(row: Mapping[str, Any]) -> list[Span]:
    low, high = (_number(name, row.get(name)) for name in _OBSERVED)
    if low is None and high is None:
        return []
    if low is None or high is None or low >= high:
        raise ValueError("it needs an observed_low that is below its observed_high, or neither")
    return [(low, high)]


def _number(name: str, value: Any) -> float | None:
    if str(value).strip().lower() in _NO_VALUE:
        return None
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} is {value!r:.40}, which is not a number")


def _of_archive(data: bytes) -> Rows:
    try:
        with np.load(io.BytesIO(data)) as archive:
            if not all(name in archive for name in _NEEDED):
                raise ValueError("it is no survey's .npz; save a workbook as .csv")
            names = [name for name in ("label", "duty_cycle", *_NUMBERS) if name in archive]
            columns = np.broadcast_arrays(*(np.atleast_1d(archive[name]) for name in names))
    except (zipfile.BadZipFile, EOFError) as fault:
        raise ValueError(f"the archive is damaged: {fault}") from None
    for number, values in enumerate(zip(*columns, strict=True), 1):
        yield f"emitter {number}", dict(zip(names, values, strict=True))


def _of_json(text: str) -> Rows:
    """JSON lines, an array of the same objects, or SigMF metadata."""
    decoder, at = json.JSONDecoder(), 0
    while found := re.compile(r"[^\s,\ufeff]").search(text, at):
        try:
            value, at = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as fault:
            raise ValueError(json_fault(fault)) from None
        except RecursionError:
            raise ValueError(_NO_SURVEY) from None
        if isinstance(value, dict) and "global" in value:
            yield from _of_annotations(value.get("annotations"))
            continue
        line = text.count("\n", 0, found.start()) + 1
        for row in value if isinstance(value, list) else [value]:
            if not isinstance(row, dict):
                raise ValueError(f"line {line}: {_NO_SURVEY}")
            yield f"line {line}", row


def _of_annotations(annotations: Any) -> Rows:
    for number, each in enumerate(annotations if isinstance(annotations, list) else [], 1):
        if isinstance(each, dict) and "gpudsp:duty_cycle" in each:
            yield f"annotation {number}", {k.removeprefix("gpudsp:"): v for k, v in each.items()}


def _heading(cell: str) -> str:
    """`Center Frequency (Hz)` is center_frequency. Another unit makes it another column."""
    name = re.sub(r"\W+", "_", cell.lower()).strip("_").removesuffix("_hz")
    return name.replace("centre", "center")


def _of_table(text: str) -> Rows:
    lines = enumerate(text.split("\n"), 1)
    for _, line in lines:  # A title may stand above the header.
        separator = (separators_in(line) or [","])[0]
        header = list(map(_heading, cells_of(line, separator))) if line else []
        if set(_NEEDED) <= set(header):
            break
    else:
        raise ValueError(_NO_SURVEY)
    rows = {}
    for number, line in lines:
        with errors_about(f"line {number}"):
            cells = cells_of(line, separator) if line else []
            if any(cells[len(header) :]):
                raise ValueError(f"it has {len(cells)} cells, but the header has {len(header)}")
        row = dict(zip(header, cells, strict=False))
        is_note = not any(row.get(name) for name in _NEEDED)
        if not is_note and list(map(_heading, cells)) != header:
            rows[f"line {number}"] = row
    mark = _decimal_mark([cell for row in rows.values() for cell in row.values()])
    for place, row in rows.items():
        with errors_about(place):
            plain = {name: _plain(name, row[name], mark) for name in _NUMBERS if name in row}
            _check_digits(plain)
        yield place, row | plain


def _decimal_mark(cells: list[str]) -> str | None:
    """By the numbers in which it cannot be a separator of thousands. None if they do not agree."""
    fraction = re.compile(r"-?(?:0|\d{4,}|\d+(?=.(?!\d{3}$))|.*\d[., ]\d{3})([.,])\d+([eE].*)?")
    marks = {
        found[1] for cell in cells if (found := fraction.fullmatch(cell))
        if cell.count(found[1]) == 1
    }  # fmt: skip
    return marks.pop() if len(marks) == 1 else None


def _plain(name: str, cell: str, mark: str | None) -> str:
    """A number as Python reads it."""
    text = re.sub(r"[\s'\u2019]", "", cell).replace("\u2212", "-")
    if text.endswith("%"):
        return _plain(name, text[:-1], mark) + "e-2"
    if not (marks := re.findall("[.,]", text)):
        return text
    if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text):
        if mark is None:
            raise ValueError(
                f"{name} is {cell}, which can be read in two ways; remove its {marks[0]}"
            )
        decimal = mark
    else:
        decimal = marks[-1] if marks.count(marks[-1]) == 1 else ""
    thousands = set(marks) - {decimal}
    if thousands and not re.fullmatch(r"-?\d{1,3}([.,]\d{2,3})*[.,]\d{3}([.,]\d*)?", text):
        return cell
    return "".join("." if each == decimal else each for each in text if each not in thousands)


def _check_digits(row: Mapping[str, str]) -> None:
    """A narrow column is saved as 4.34E+08, which no longer names a channel."""
    for name in "center_frequency", *_OBSERVED:
        if re.fullmatch(r"-?\d\.\d+E\+\d\d", cell := row.get(name, "")):
            step = 10.0 ** int(Decimal(cell).as_tuple().exponent)
            if step > max((_number("bandwidth", row.get("bandwidth")) or 0) / 4, 100):
                raise ValueError(
                    f"{name} is {cell}, which has lost digits; save it with all of them"
                )
