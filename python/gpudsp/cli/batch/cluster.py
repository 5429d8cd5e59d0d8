# SPDX-License-Identifier: GPL-3.0-or-later
"""Dask's part in a batch: worker processes, and running again what a dead one had."""

import argparse
import logging
import os
import queue
import re
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from multiprocessing import resource_tracker
from typing import Any

from ... import _engines
from ...text.decoding import errors_about
from ..report import say

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS, POLL_SECONDS, RECOUNT_SECONDS = 10, 0.2, 2.0
#: Time for a failure to reach the scheduler before its worker dies.
REPORT_SECONDS = 0.5

_gpu_has_failed = threading.Event()

_LOCAL_SETTINGS = {
    "logging.distributed": "critical",
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


def _load_dask() -> None:
    logging.disable(logging.ERROR)  # It logs tracebacks of faults that the batch reports itself.
    try:
        import_module("distributed")
    except ImportError as fault:
        raise ValueError(
            f"a batch needs Dask ({fault}); install python3-distributed, or distributed from pip"
        ) from None


def local_backends(arguments: argparse.Namespace) -> list[str]:
    """One for each worker."""
    try:
        backends = [_engines.resolve_backend(arguments.backend)]
    except RuntimeError as fault:
        raise ValueError(str(fault)) from None
    if backends == ["cpu"]:
        backends *= max(len(os.sched_getaffinity(0)) // arguments.threads, 1)
    elif ":" not in arguments.backend:
        backends = [each["backend"] for each in _engines.backends() if each["backend"] != "cpu"]
    return [backends[i % len(backends)] for i in range(arguments.workers or len(backends))]


def is_gpu_failure(fault: BaseException) -> bool:
    return isinstance(fault, RuntimeError) and bool(re.search("(CUDA|cuFFT) failed", str(fault)))


def _on_worker(backends: list[str], task: Callable[..., None], *arguments: Any) -> None:
    """Local workers are named 0, 1 and so on, and one that replaces another takes its name.

    CUDA does not recover within a process. So after a failure the worker reports the cause, and
    dies when it is given its next task, which Dask then hands to another.
    """
    from distributed import get_worker

    if _gpu_has_failed.is_set():
        time.sleep(REPORT_SECONDS)
        os._exit(1)
    try:
        task(*arguments, backends[int(get_worker().name) if len(backends) > 1 else 0])
    except RuntimeError as fault:
        if is_gpu_failure(fault):
            _gpu_has_failed.set()
        raise


class Workers:
    """Runs `task(*arguments, backend)`. It holds few tasks at a time, so that they end nearly in
    order, and so that few share the blame for a worker's death."""

    def __init__(self, client: Any, backends: list[str]) -> None:
        self._client, self._backends = client, backends
        self._labels: dict[Any, Any] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._count, self._counted = len(backends), -RECOUNT_SECONDS
        self._submitted = 0

    def has_room(self) -> bool:
        return len(self._labels) < 2 * max(self._count, 1)

    def submit(self, label: Any, task: Callable[..., None], *arguments: Any) -> None:
        self._check_scheduler()
        self._submitted += 1
        # Dask would take apart tuples and lists among a task's arguments.
        call = partial(_on_worker, self._backends, task, *arguments)
        key = f"gpudsp-{self._client.id}-{self._submitted}"
        future = self._client.submit(call, key=key, priority=-self._submitted)
        self._labels[future] = label
        future.add_done_callback(self._ended.put)

    def finished(self) -> Iterator[tuple[Any, BaseException | None]]:
        """The labels of tasks that have ended, and what each raised. Waits briefly for one."""
        self._count_workers()
        try:
            future = self._ended.get(timeout=POLL_SECONDS)
            while True:
                yield self._labels.pop(future), self._fault_of(future)
                future = self._ended.get_nowait()
        except queue.Empty:
            return

    def _check_scheduler(self) -> None:
        if self._client.status != "running":
            raise RuntimeError("the scheduler has gone; the same command goes on where it was")

    def _count_workers(self) -> None:
        self._check_scheduler()
        if time.monotonic() - self._counted >= RECOUNT_SECONDS:
            before, self._count = self._count, len(self._client.nthreads())
            self._counted = time.monotonic()
            if before and not self._count:
                say("waiting for a worker")

    def _fault_of(self, future: Any) -> BaseException | None:
        from distributed import KilledWorker

        self._check_scheduler()
        fault: BaseException | None = None
        if future.cancelled():
            fault = RuntimeError("its task was cancelled")
        elif future.status == "error":
            fault = future.exception()
        future.release()
        if isinstance(fault, KilledWorker):
            return RuntimeError("one worker after another died while it had this recording")
        return fault


@contextmanager
def connected(address: str, backend: str) -> Iterator[Workers]:
    _load_dask()
    from distributed import Client

    try:
        with errors_about(f"--scheduler {address}"):
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise RuntimeError(f"no Dask scheduler answers at {address}") from None
    with client:
        yield Workers(client, [backend])


@contextmanager
def _hiding_interrupts() -> Iterator[None]:
    """Threads that start meanwhile, and their processes, never see the Ctrl-C or the hangup
    that a terminal sends to all. The batch ends its workers itself."""
    resource_tracker.ensure_running()  # It would unblock the signal as it starts.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def local_cluster(backends: list[str]) -> Iterator[Workers]:
    """A process for each back end. Everything listens on loopback only."""
    _load_dask()
    import dask
    from distributed import Client, LocalCluster

    with ExitStack() as opened:
        scratch = opened.enter_context(tempfile.TemporaryDirectory(prefix="gpudsp-batch-"))
        opened.enter_context(dask.config.set(_LOCAL_SETTINGS | {"temporary-directory": scratch}))
        with _hiding_interrupts():
            cluster = LocalCluster(
                n_workers=len(backends),
                threads_per_worker=1,
                host=LOOPBACK,
                dashboard_address=f"{LOOPBACK}:0",
                # Without this, each worker's web server would listen on every interface.
                worker_dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,  # Dask holds no data that it could spill.
                silence_logs=logging.CRITICAL,
            )
            opened.enter_context(cluster)
        yield Workers(opened.enter_context(Client(cluster, set_as_default=False)), backends)
