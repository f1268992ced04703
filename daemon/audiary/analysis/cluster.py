"""Imports on a Dask cluster. Dask repeats what a dead worker owed, and what the cluster cannot do is done here."""

import logging
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from importlib.metadata import version
from itertools import islice
from typing import Any

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from audiary.analysis.jobs import Job, Reporter, run_job
from audiary.analysis.plan import Recording, total_seconds
from audiary.analysis.ticks import Item, Needs, read_ticks, size
from audiary.errors import AudiaryError
from audiary.extras import needs_extra
from audiary.redacting import redact
from audiary.settings.tagger import TaggerSettings, fetched
from audiary.sources.files import check_file
from audiary.timeline import Timeline
from audiary_pipeline.features.layout import WIDTH
from audiary_pipeline.units import RATE, TICKS_PER_SECOND

with needs_extra("cluster", "--scheduler"):
    import distributed

CONNECT_SECONDS = 10
LARGEST_RESULT = 350e6  # bytes: the ticks of 13 hours. A longer recording is streamed here instead
RELEASE = version("audiary")

Task = tuple[Any, ...] | None  # a function and its arguments, or nothing to do


def read_on_cluster(
    scheduler: str, recordings: list[Recording], needs: Needs, report: Reporter
) -> Generator[Iterator[Item], None, None]:
    """What `read_ticks` gives for each recording, in order."""
    longest = LARGEST_RESULT / (4 * (WIDTH * TICKS_PER_SECOND + RATE * sum(needs)))
    tasks = ((_read, _absolute(each), needs) if (each.seconds or 0) <= longest else None for each in recordings)
    for recording, items in zip(recordings, _results(scheduler, tasks, report), strict=True):
        yield read_ticks(recording, needs) if items is None else iter(items)


def run_on_cluster(scheduler: str, jobs: list[Job], report: Reporter) -> Generator[Timeline | None, None, None]:
    """Each job wholly on one worker."""
    results = _results(scheduler, ((_run, _portable(job)) for job in jobs), report, ahead=len(jobs))
    for job, result in zip(jobs, results, strict=True):
        if result is None:
            yield run_job(job._replace(scheduler=None), None, report)
            continue
        timeline, notes = result
        for message in notes.failures:
            report.fail(message)
        for message in notes.warnings:
            report.warn(message)
        report.advance(total_seconds(job.recordings))
        yield timeline


def _results(scheduler: str, tasks: Iterable[Task], report: Reporter, ahead: int = 0) -> Iterator[Any]:
    """In order, with None for what the cluster did not do. Two tasks for each of its threads are under way at once."""
    for logger in ("distributed", "distributed.client"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)  # they log tracebacks for what is handled here
    try:
        client: Any = distributed.Client(  # type: ignore[no-untyped-call]
            scheduler, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, TypeError, RuntimeError):
        raise AudiaryError(
            f"No Dask scheduler answers at {redact(scheduler)}. Give the address that `dask scheduler` prints."
        ) from None
    waiting, futures, told = iter(tasks), deque[Any](), False

    def attempt(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        nonlocal told
        try:
            if client.status != "running":
                raise ConnectionError("the scheduler has gone.")
            return function(*arguments, **options)
        except Exception as error:
            if not told:
                cause = " ".join(str(error).split())[:200] or type(error).__name__
                report.warn(f"What the cluster cannot do is done on this machine. The first cause: {cause}")
            told = True
            return None

    with client:
        if not attempt(client.nthreads):
            report.warn("Waiting for a worker. Start one with `dask worker`.")
        while True:
            room = max(ahead, 2 * sum((attempt(client.nthreads) or {}).values()), 2) - len(futures)
            for task in islice(waiting, max(room, 0)):
                futures.append(task and attempt(client.submit, _checked, RELEASE, *task, pure=False))
            if not futures:
                return
            future = futures.popleft()
            yield future and attempt(future.result)


def _absolute(recording: Recording) -> Recording:
    return recording._replace(path=recording.path.absolute())


def _portable(job: Job) -> Job:
    """With paths that hold anywhere, and with no password. It uses a model only if this machine would."""
    model = job.settings.tagger.file
    tagger = TaggerSettings(enabled=bool(model), model=model and model.absolute())
    sources = tuple(replace(each, input="default") for each in job.settings.sources if each.name == job.name)
    return job._replace(
        recordings=[_absolute(each) for each in job.recordings],
        settings=replace(job.settings, sources=sources, tagger=tagger, mqtt=None, webhooks=()),
        cores=1,
        scheduler=None,
    )


# The rest runs on the workers.


def _checked(release: str, function: Callable[..., Any], *arguments: Any) -> Any:
    if release != RELEASE:
        raise AudiaryError(f"A worker has Audiary {RELEASE}, and this is {release}.")
    return function(*arguments)


def _read(recording: Recording, needs: Needs) -> tuple[Item, ...] | None:
    items, held = [], 0
    for item in read_ticks(recording, needs):
        items.append(item)
        if (held := held + size(item)) > LARGEST_RESULT:  # its header did not say so
            return None
    return tuple(items)


class _Notes:
    def __init__(self) -> None:
        self.failures: list[str] = []
        self.warnings: list[str] = []

    def fail(self, message: str) -> None:
        self.failures.append(message)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def advance(self, seconds: float) -> None:
        """Progress shows when the job is done."""


def _run(job: Job) -> tuple[Timeline | None, _Notes]:
    for recording in job.recordings:
        check_file(recording.path)  # a worker that cannot see one must not give a timeline without it
    if (model := job.settings.tagger.model) and not os.path.exists(model) and fetched():  # all copies are alike
        job = job._replace(settings=replace(job.settings, tagger=TaggerSettings()))
    notes = _Notes()
    with threadpool_limits(1):
        return run_job(job, None, notes), notes
