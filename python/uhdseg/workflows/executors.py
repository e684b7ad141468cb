"""Runs independent jobs on local processes, a Dask cluster or any other executor."""

from __future__ import annotations

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread, local
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from uhdseg import threads
from uhdseg.errors import InputError, UhdsegError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = TypeVar("Job")
Value = TypeVar("Value")

_CONNECT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Outcome(Generic[Job, Value]):
    """A job with its value, or with the reason that it failed."""

    job: Job
    value: Value | None = None
    error: str | None = None


def run_jobs(
    function: Callable[[Job], Value], jobs: Sequence[Job], executor: Executor
) -> Iterator[Outcome[Job, Value]]:
    """Yield each job's outcome as it ends. A job whose worker died is tried once more; no failure stops the others."""
    running: dict[Future[Value], tuple[Job, bool]] = {}
    ended: SimpleQueue[Future[Value]] = SimpleQueue()

    def start(job: Job, *, again: bool) -> None:
        try:
            future = executor.submit(function, job)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        running[future] = job, again
        future.add_done_callback(ended.put)

    try:
        for job in jobs:
            start(job, again=False)
        while running:
            future = ended.get()
            job, again = running.pop(future)
            error = UhdsegError("The job was cancelled. Run it again.") if future.cancelled() else future.exception()
            if error is None:
                yield Outcome(job, future.result())
            elif isinstance(error, BrokenExecutor) and not again:
                start(job, again=True)
            else:
                yield Outcome(job, error=_explain(error))
    finally:
        for future in running:
            future.cancel()


def _explain(error: BaseException) -> str:
    if isinstance(error, UhdsegError):
        return str(error)
    # Dask makes its own attempts before it raises KilledWorker.
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return "Its worker died on every attempt. If memory ran out, use fewer workers."
    return f"{type(error).__name__}: {error}"


@contextmanager
def open_executor(
    job_count: int, *, workers: int | None = None, scheduler: str | None = None, threads_each: int | None = None
) -> Iterator[Executor]:
    """The Dask cluster at `scheduler`, or else local processes: by default one for each core, sharing the cores."""
    if workers is not None and scheduler:
        raise InputError("A Dask cluster has its own workers. Give either --workers or --scheduler.")
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be 1 or more, not {workers}.")
    if scheduler:
        with _dask(scheduler, threads_each or 1) as executor:
            yield executor
        return
    workers = max(1, min(workers or threads.budget() // (threads_each or 1), job_count))
    processes = _Processes(workers, threads_each or max(1, threads.budget() // workers))
    try:
        yield processes
    finally:
        processes.end()


@contextmanager
def _dask(scheduler: str, threads_each: int) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'uhdseg[dask]'") from None
    connect: Any = distributed.Client
    try:
        client = connect(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}. Check the address.") from None
    with client:
        try:
            client.run(threads.set_budget, threads_each)
        except ImportError:
            raise InputError(f"The workers of {scheduler} lack uhdseg. Install it on each of them.") from None
        yield client.get_executor(pure=False)


class _Processes(Executor):
    """Gives each process a pool of its own, since a pool that loses one process fails every job in it."""

    def __init__(self, workers: int, threads_each: int) -> None:
        # Forking after FFmpeg or rayon have started threads can deadlock.
        self._context = multiprocessing.get_context("spawn")
        listener, self._lifeline = self._context.Pipe(duplex=False)
        self._setup: Any = threads_each, listener
        self._lanes = ThreadPoolExecutor(workers, "uhdseg-worker")
        self._lane = local()
        self._pools: list[ProcessPoolExecutor] = []

    def submit(self, fn: Callable[..., Value], /, *args: Any, **kwargs: Any) -> Future[Value]:
        return self._lanes.submit(self._call, fn, *args, **kwargs)

    def _call(self, function: Callable[..., Value], /, *args: Any, **kwargs: Any) -> Value:
        if getattr(self._lane, "pool", None) is None:
            self._lane.pool = ProcessPoolExecutor(1, self._context, _start_worker, self._setup)
            self._pools.append(self._lane.pool)
        try:
            return self._lane.pool.submit(function, *args, **kwargs).result()
        except BrokenExecutor:
            self._lane.pool = None
            raise

    def end(self) -> None:
        """Stop every process, busy or not."""
        self._lanes.shutdown(wait=False, cancel_futures=True)
        self._lifeline.close()
        self._lanes.shutdown()
        for pool in self._pools:
            pool.shutdown()


def _start_worker(threads_each: int, lifeline: Connection) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_parent, daemon=True).start()
    threads.set_budget(threads_each)
