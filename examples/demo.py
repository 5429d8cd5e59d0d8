#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the three jobs on a simulated scene, prints found against true, and saves the plots.

Usage: demo.py FOLDER. The exit status is 1 if anything is missed or wrong.
"""

import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

Record = dict[str, Any]
#: What was measured, its true value, the value found, and how far apart they may be.
Comparison = tuple[str, float, float, float]


def gpudsp(folder: Path, words: str) -> list[Record]:
    print(f"$ gpudsp {words}", flush=True)
    output = subprocess.check_output(["gpudsp", *words.split(), "--json"], cwd=folder, text=True)
    return [json.loads(line) for line in output.splitlines()]


def nearest(records: list[Record], field: str, value: float) -> Record:
    return min(records, key=lambda record: abs(record[field] - value), default={field: math.nan})


def compare(folder: Path) -> list[Comparison]:
    tone, bpsk, *packets = gpudsp(folder, "simulate -o scene.ci16 --rate 8M")
    scene = "scene.ci16 --rate 8M"
    peaks = gpudsp(folder, f"spectrum {scene} --fft-size 4096 --plot spectrum.png")
    cycles = gpudsp(folder, f"scd {scene} --channels 32 --frames 4096 --plot scd.png")
    tags = "--codes scene.codes --bit-rate 1M --deviation 380k"
    detections = gpudsp(folder, f"detect {scene} {tags} --plot detect.png")

    rows: list[Comparison] = [
        ("tone, Hz", tone["frequency"], peaks[0]["frequency"], 100),
        ("tone, dBFS", tone["level"], peaks[0]["level"], 0.2),
        ("BPSK symbol rate, Hz", bpsk["symbol_rate"], cycles[0]["alpha"], 200),
        ("packets", len(packets), len(detections), 0),
    ]
    for packet in packets:
        heard = [record for record in detections if record["code"] == packet["code"]]
        found = nearest(heard, "sample", packet["sample"])["sample"]
        rows.append((f"{packet['code']} arrives, sample", packet["sample"], found, 0.3))
    return rows


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    rows = compare(folder)
    right = [abs(found - true) <= tolerance for _, true, found, tolerance in rows]
    print(f"\n{'':24}{'true':>15}{'found':>15}")
    for (name, true, found, _), holds in zip(rows, right, strict=True):
        print(f"{name:24}{true:15.2f}{found:15.2f}  {'ok' if holds else 'WRONG'}")
    print(f"\nThe plots are in {folder}.")
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
