# SPDX-License-Identifier: GPL-3.0-or-later
"""Times as whole numbers of ticks since 1970, since a float there resolves only 238 ns."""

import re
from datetime import datetime, timedelta

SECOND = 10**18
MJD_OF_1970 = 40587

_EPOCH = datetime(1970, 1, 1)
#: datetime has neither a leap second nor a fraction below 1 µs, and in Python 3.10 it wants every
#: dash and colon. So it is given the minute and the zone, in that form.
_PARTS = re.compile(
    r"(\d{4})-?(\d\d)-?(\d\d)[T _](\d\d):?(\d\d)(?::?([0-5]\d|60)(?:[.,](\d+))?)?"
    r" ?(?:([-+]\d\d):?(\d\d)?)?(?:Z|UTC|GMT)?",
    re.IGNORECASE,
)


def duration(samples: int, sample_rate: float) -> int:
    numerator, denominator = sample_rate.as_integer_ratio()
    return samples * SECOND * denominator // numerator


def of_text(text: object) -> tuple[int, int] | None:
    """An ISO 8601 date and time, UTC unless it names a zone, and the worth of its last digit."""
    if not (parts := _PARTS.fullmatch(str(text).strip())):
        return None
    year, month, day, hour, minute, second, _, zone, zone_minutes = parts.groups("00")
    try:
        moment = datetime.fromisoformat(
            f"{year}-{month}-{day}T{hour}:{minute}{zone:+>3}:{zone_minutes}"
        )
    except ValueError:
        return None
    digits = (parts[7] or "")[:18]
    resolution: int = SECOND // 10 ** len(digits)
    time = (int(moment.timestamp()) + int(second)) * SECOND + int(digits or 0) * resolution
    return (time, resolution) if time >= 0 else None


def to_text(time: int, resolution: int = 10**9) -> str:
    seconds, fraction = divmod(time + resolution // 2, SECOND)
    digits = f"{fraction:018}"[: 19 - len(str(resolution))]
    return f"{(_EPOCH + timedelta(seconds=seconds)).isoformat()}{'.' if digits else ''}{digits}Z"


def is_date(time: int) -> bool:
    """A radio whose clock was never set counts from 0, which is no date in 1970."""
    return 10**8 * SECOND < time < 10**11 * SECOND
