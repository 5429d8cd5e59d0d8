# SPDX-License-Identifier: GPL-3.0-or-later
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from PyQt5 import QtCore, QtWidgets

from ..sinks import MessageSink
from .picture import refresh_timer
from .picture_sink import check_size

Detection = dict[str, Any]

_COLUMNS: dict[str, Callable[[Detection], str]] = {
    "Code": lambda found: str(found["code"]),
    # One double cannot hold today's time to a nanosecond.
    "Arrival (s)": lambda found: f"{found['time_seconds'] + Decimal(found['time_fraction']):.9f}",
    "Sigma (ns)": lambda found: f"{found['time_sigma'] * 1e9:.1f}",
    "Score": lambda found: f"{found['score']:.3f}",
    "SNR (dB)": lambda found: f"{found['snr']:.1f}",
    "Power (dB)": lambda found: f"{found['power']:.1f}",
    "Offset (Hz)": lambda found: f"{found['frequency_offset']:.0f}",
}


def _cell(column: Callable[[Detection], str], message: Any) -> str:
    """Empty where the message lacks the field, as those of other blocks may."""
    try:
        return column(message)
    except (LookupError, TypeError, ValueError):
        return ""


class detection_table(MessageSink):
    """Lists the latest `rows` detections that reach the port `in`, the newest on top."""

    def __init__(self, rows: int = 100) -> None:
        check_size("detection_table", "rows", rows, 10_000)
        self._rows = rows
        self._arrived: deque[Any] = deque(maxlen=rows)
        MessageSink.__init__(self, self._arrived.append)
        self._table = QtWidgets.QTableWidget(0, len(_COLUMNS))
        self._table.setHorizontalHeaderLabels(_COLUMNS)
        self._table.horizontalHeader().setSectionResizeMode(QtWidgets.QHeaderView.Stretch)
        self._table.horizontalHeader().setSectionResizeMode(
            1, QtWidgets.QHeaderView.ResizeToContents
        )
        self._table.verticalHeader().hide()
        self._table.setAlternatingRowColors(True)
        self._table.setEditTriggers(QtWidgets.QAbstractItemView.NoEditTriggers)
        refresh_timer(self._table, self.refresh)

    def qwidget(self) -> QtWidgets.QTableWidget:
        return self._table

    def refresh(self) -> None:
        for _ in range(len(self._arrived)):
            message = self._arrived.popleft()
            self._table.insertRow(0)
            for index, column in enumerate(_COLUMNS.values()):
                item = QtWidgets.QTableWidgetItem(_cell(column, message))
                item.setTextAlignment(QtCore.Qt.AlignmentFlag.AlignCenter)
                self._table.setItem(0, index, item)
        self._table.setRowCount(min(self._table.rowCount(), self._rows))
