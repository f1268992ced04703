"""Separate sources side by side, each with its engine in another process. The journal keeps its one writer, here."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, NamedTuple

from audiary.analysis.jobs import Job, Reporter, run_job
from audiary.analysis.plan import total_seconds
from audiary.analysis.processes import LOST, Process
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.running.kernels import start_numba
from audiary.timeline import Timeline

Timelines = Generator[Timeline | None, None, None]

WORTH_A_PROCESS = 1800.0  # seconds of audio, besides the longest source


def run_jobs(jobs: list[Job], journal: Journal | None, report: Reporter) -> Timelines:
    """The timelines in the order of the jobs, which differ only in what they are about."""
    first = jobs[0]
    if first.scheduler and len(jobs) > 1 and not (journal or first.picture):  # those two are files of this machine
        from audiary.analysis.cluster import run_on_cluster

        return run_on_cluster(first.scheduler, jobs, report)
    lengths = [total_seconds(job.recordings) for job in jobs]
    count = min(first.cores, len(jobs), 1 + int((sum(lengths) - max(lengths)) / WORTH_A_PROCESS))
    if count == 1 or first.method == "papers":  # which may take gigabytes for each source
        return (run_job(job, journal, report) for job in jobs)
    return _in_processes([job._replace(cores=first.cores // count) for job in jobs], count, journal, report)


def _in_processes(jobs: list[Job], count: int, journal: Journal | None, report: Reporter) -> Timelines:
    idle: SimpleQueue[Process] = SimpleQueue()

    def run(job: Job) -> Timeline | None:
        process = idle.get()
        try:
            return _attend(process.connection, job, {"journal": journal, "report": report})
        finally:
            idle.put(process)

    with ExitStack() as stack:
        processes = [stack.enter_context(closing(Process(serve))) for _ in range(count)]
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, cancel_futures=True)
        for process in processes:
            stack.callback(process.kill)  # first, so that the threads end
            idle.put(process)
        yield from threads.map(run, jobs)


def _attend(connection: Connection, job: Job, owned: dict[str, object]) -> Timeline | None:
    """Hand over a job, and make the calls that it asks for."""
    answer: object = job
    while True:
        try:
            connection.send(answer)
            message: _Call | AudiaryError | Timeline | None = connection.recv()
        except LOST:
            raise AudiaryError(f"The process for '{job.name}' died. If memory ran out, try a lower --jobs.") from None
        if isinstance(message, AudiaryError):
            raise message
        if not isinstance(message, _Call):
            return message
        answer = getattr(owned[message.owner], message.method)(*message.arguments, **message.options)


class _Call(NamedTuple):
    owner: str
    method: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]


class _Remote:
    """Stands for the parent's journal or report."""

    def __init__(self, connection: Connection, owner: str, reader: Reader | None = None) -> None:
        self._connection, self._owner, self.reader = connection, owner, reader

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            self._connection.send(_Call(self._owner, method, arguments, options))
            return self._connection.recv()

        return call


def serve(connection: Connection) -> None:
    start_numba()
    while job := connection.recv():
        journal: Any = job.state and _Remote(connection, "journal", Reader(job.state))
        report: Any = _Remote(connection, "report")
        try:
            connection.send(run_job(job, journal, report))
        except (AudiaryError, OSError) as error:
            connection.send(AudiaryError(str(error)))
