"""One source's import as a value, which runs the same here, in another process or on a cluster."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from audiary.analysis.plan import Recording
from audiary.errors import AudiaryError
from audiary.journal.writer import Journal, NotWritten
from audiary.settings import Settings
from audiary.settings.sources import Place, SourceSettings
from audiary.timeline import Timeline
from audiary_pipeline.units import TICKS_PER_SECOND

if TYPE_CHECKING:
    from audiary.analysis.importing import Import
    from audiary.analysis.ticks import Item, Needs
    from audiary_pipeline.arrays import Floats

    Watch = Callable[[Floats, float], None]

Method = Literal["online", "papers"]

READING_SHARE = 0.1  # of the time that the papers' method takes
STEP_SECONDS = 60.0  # of audio, between reports of progress


class Job(NamedTuple):
    name: str
    title: str
    recordings: list[Recording]
    settings: Settings
    state: Path | None = None
    picture: Path | None = None
    cores: int = 1
    scheduler: str | None = None  # where the recordings are read
    method: Method = "online"
    rooms: Mapping[str, list[Recording]] = {}  # of a place, which has all their `recordings`


class Reporter(Protocol):
    def fail(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...

    def advance(self, seconds: float) -> None: ...


def run_job(job: Job, journal: Journal | None, report: Reporter) -> Timeline | None:
    """`journal` is that of the job's state folder. There is no timeline if no recording could be read."""
    if job.method == "papers":
        return _run_papers(job, report)
    if journal is None:
        with Journal(None) as journal:
            return run_job(job, journal, report)

    if job.picture:
        from audiary.analysis.plot import Spectrogram, plot

        spectrogram = Spectrogram()
    unreported = 0.0

    def watch(ticks: "Floats", start: float) -> None:
        nonlocal unreported
        if (unreported := unreported + len(ticks) / TICKS_PER_SECOND) >= STEP_SECONDS:
            report.advance(unreported)
            unreported = 0.0
        if job.picture:
            spectrogram.add(ticks, start)

    importing = (_import_rooms if job.rooms else _import)(job, journal, report, watch)
    timeline = importing.finish()
    if importing.skipped:
        report.warn(
            f"{importing.skipped} of {len(job.recordings)} recordings were imported before, and add nothing. "
            "To import them anew, first take them back with --undo."
        )
    if importing.start is None:
        return None
    if job.picture:
        plot(job.picture, job.title, timeline, spectrogram, job.settings.zone)
    return timeline


def _import(job: Job, journal: Journal, report: Reporter, watch: "Watch") -> "Import":
    from audiary.analysis.importing import Import

    source = job.settings.source(job.name)
    if isinstance(source, Place) or job.name in journal.reader.places().values():
        raise AudiaryError(f"'{job.name}' is a place. Give the recordings of each of its rooms, with --together.")
    if source.place and job.state:
        raise AudiaryError(f"'{job.name}' is a room of '{source.place}'. Import its recordings with --together.")
    importing = Import(source, job.settings, journal, job.state, watch, report.warn)
    known = [importing.knows(recording) for recording in job.recordings]
    new = [recording for recording, skip in zip(job.recordings, known, strict=True) if not skip]
    importing.expect(new)
    with closing(_read(job, new, importing.needs, report)) as readings:
        for recording, skip in zip(job.recordings, known, strict=True):
            items = None if skip else next(readings)
            try:
                if not importing.add(recording, items):
                    report.advance(recording.seconds or 0)
            except NotWritten:
                raise  # or the next transaction would list recordings whose events are lost
            except AudiaryError as error:
                report.fail(str(error))
    return importing


def _import_rooms(job: Job, journal: Journal, report: Reporter, watch: "Watch") -> "Import":
    from audiary.analysis.together import Together

    place = Place.of(SourceSettings(name=job.name).name, map(job.settings.source, job.rooms))
    importing = Together(place, job.settings, journal, job.state, watch, report.warn)
    each = job._replace(cores=max(job.cores // len(job.rooms), 1))
    with ExitStack() as stack:
        new = ([it for it in recordings if not importing.knows(it)] for recordings in job.rooms.values())
        readings = [stack.enter_context(closing(_read(each, own, importing.needs, report))) for own in new]
        importing.add_rooms(job.rooms, readings, report.fail)
    return importing


def _run_papers(job: Job, report: Reporter) -> Timeline | None:
    from audiary.analysis.papers import TooLong, Whole, check_headers

    check_headers(job.recordings)
    spectrogram = None
    if job.picture:
        from audiary.analysis.papers_plot import draw_findings
        from audiary.analysis.plot import Spectrogram, plot

        spectrogram = Spectrogram()
    whole = Whole(job.name, job.settings, spectrogram.add if spectrogram else None, report.warn)
    with closing(_read(job, job.recordings, whole.needs, report)) as readings:
        for recording, items in zip(job.recordings, readings, strict=True):
            try:
                whole.add(recording, items)
            except TooLong:
                raise
            except AudiaryError as error:
                report.fail(str(error))
            report.advance(READING_SHARE * (recording.seconds or 0))
    if not whole.seconds:
        return None
    timeline, findings, columns = whole.finish(lambda seconds: report.advance((1 - READING_SHARE) * seconds))
    if job.picture and spectrogram:
        below = partial(draw_findings, timeline=timeline, findings=findings, columns=columns) if findings else None
        plot(job.picture, job.title, timeline, spectrogram, job.settings.zone, below)
    return timeline


def _read(
    job: Job, recordings: list[Recording], needs: "Needs", report: Reporter
) -> "Generator[Iterator[Item], None, None]":
    if job.scheduler:
        from audiary.analysis.cluster import read_on_cluster

        return read_on_cluster(job.scheduler, recordings, needs, report)
    from audiary.analysis.ahead import read_ahead

    return read_ahead(recordings, needs, job.cores)
