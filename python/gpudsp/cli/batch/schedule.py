# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps the workers busy, and starts a recording's report once its pieces are done."""

from collections import Counter, deque
from collections.abc import Callable, Iterator

from ..report import say
from .cluster import Workers, is_gpu_failure
from .entries import Entry
from .tasks import analyse_piece, report

#: An entry's place in the batch, and one of its pieces, or None for its report.
Task = tuple[int, int | None]
#: Tries of one task on GPUs that fail.
MOST_TRIES = 3


class _Schedule:
    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        self._waiting: deque[Task] = deque()
        #: The tasks of each entry that the workers have.
        self._running: Counter[int] = Counter()
        self._gpu_failures: Counter[Task] = Counter()
        for place, entry in enumerate(entries):
            if entry.tasks_left():
                self._waiting.extend([(place, i) for i in sorted(entry.left)] or [(place, None)])

    def is_finished(self, place: int) -> bool:
        return not (self._entries[place].tasks_left() or self._running[place])

    def advance(self, workers: Workers) -> None:
        while self._waiting and workers.has_room():
            self._start(workers, self._waiting.popleft())
        for task, fault in workers.finished():
            self._finish(task, fault)

    def _start(self, workers: Workers, task: Task) -> None:
        place, index = task
        entry = self._entries[place]
        if entry.failure:
            return
        self._running[place] += 1
        if entry.merge and index is not None:
            workers.submit(task, analyse_piece, entry.order, index, entry.merge.pieces[index])
        else:
            workers.submit(task, report, entry.order, entry.merge)

    def _finish(self, task: Task, fault: BaseException | None) -> None:
        place, index = task
        entry = self._entries[place]
        self._running[place] -= 1
        if fault and is_gpu_failure(fault):
            self._gpu_failures[task] += 1
            if self._gpu_failures[task] < MOST_TRIES:
                say(f"warning: {entry.name}: {fault}; a new worker tries again")
                self._waiting.appendleft(task)
                return
        if fault:
            entry.fail(fault)
        elif index is None:
            entry.done = True
        else:
            entry.left.remove(index)
            if not entry.left:
                self._waiting.appendleft((place, None))
        if self.is_finished(place):
            entry.clean_up()


def finished_in_order(
    entries: list[Entry], workers: Workers | None, tick: Callable[[], None]
) -> Iterator[Entry]:
    """Each entry, once it is done or has failed. `workers` may be None if no task is left."""
    schedule = _Schedule(entries)
    for place, entry in enumerate(entries):
        while not schedule.is_finished(place):
            assert workers
            tick()
            schedule.advance(workers)
        yield entry
