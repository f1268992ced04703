import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from cyclopts import Parameter, validators

from audiary.cli.options import Config, Json, State
from audiary.cli.output import print_json
from audiary.errors import AudiaryError
from audiary.phrases import counted
from audiary.settings import Settings, load_settings
from audiary.settings.sources import HIGHEST_SHIFT, SourceSettings, named, redact, slug
from audiary.state import JOURNAL
from audiary.text import readable

log = logging.getLogger(__name__)


def analyze(
    *paths: Annotated[str, Parameter(name="PATH")],
    config: Config = None,
    json: Json = False,
    state: Annotated[
        State, Parameter(help="Keep the result in this folder's journal. Without it, nothing is stored.")
    ] = None,
    start: str | None = None,
    source: str | None = None,
    each: bool = False,
    together: bool = False,
    method: Literal["online", "papers"] = "online",
    undo: bool = False,
    shift: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=HIGHEST_SHIFT))] = None,
    plot: Path | None = None,
    jobs: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    scheduler: str | None = None,
) -> int:
    """Find the sounds, episodes, scenes and alerts in recordings.

    Parameters
    ----------
    paths
        Audio or video files, or folders of them. Together they are one source.
    start
        When the first recording began, such as 2025-03-14T09:30. Local time, unless it has an offset.
    source
        The source's name: recordings by default. A later import under the same name goes on with the same sounds.
    each
        Make each path a source of its own, with one line of JSON each.
    together
        Make each path a room of one place, with one timeline. The place is called place, or what --source says.
    method
        The daemon's own method, or the papers' as published, which takes up to three hours of audio and stores nothing.
    undo
        Take these recordings back out of --state, as after a wrong --start or --source, to import them again.
    shift
        Analyse the 8 kHz above this frequency in hertz, as for bats. By default, the source's shift_hertz.
    plot
        Draw the spectrogram, sounds and scenes in this file: PNG, SVG or PDF.
    jobs
        How many cores to use on many recordings: all by default.
    scheduler
        The address of a Dask scheduler, whose workers then read the recordings.
    """
    settings = load_settings(config)
    if together and (each or method == "papers"):
        raise AudiaryError(
            f"--together makes one place of all the paths, so leave out {'--each' if each else '--method'}."
        )
    sources = _sources(paths, None if together else source, each or together, lasting=state is not None)
    begin = None if start is None else _parse_start(start, settings.zone)
    if method == "papers" and (state or undo):
        raise AudiaryError("--method papers stores nothing, since its sounds have no lasting ids. Leave out --state.")
    if undo:
        return _undo([Path(path) for path in paths], source, state, settings)
    if plot:
        from audiary.analysis.plot import check_target

        check_target(plot)

    from audiary.analysis.jobs import Job
    from audiary.analysis.plan import on_one_clock, plan, total_seconds
    from audiary.analysis.processes import usable_cores
    from audiary.analysis.spreading import run_jobs
    from audiary.journal.writer import Journal
    from audiary.running.kernels import start_numba

    report, planned, cores = _Reporter(), [], jobs or usable_cores()
    for name, own_paths in sources.items():
        own_shift = settings.source(name).shift_hertz if shift is None else shift
        recordings = plan(
            own_paths,
            start=None if together else begin,
            zone=settings.zone,
            dated=bool(state) and not (together and begin),
            shift=own_shift,
            fail=report.fail,
            warn=report.warn,
        )
        if recordings:
            title = readable(own_paths[0]) if len(own_paths) == 1 else name
            picture = plot.with_stem(f"{plot.stem}-{name}") if plot and each else plot
            planned.append(Job(name, title, recordings, settings, state, picture, cores, scheduler, method))
    if not planned:
        return 1
    if together:
        rooms = on_one_clock({job.name: job.recordings for job in planned}, begin)
        place = source or next(filter(None, (slug(settings.source(room).place or "") for room in rooms)), "place")
        recordings = [each for own in rooms.values() for each in own]
        planned = [planned[0]._replace(name=place, title=place, recordings=recordings, rooms=rooms)]
    start_numba()
    with ExitStack() as stack:
        journal = stack.enter_context(Journal(state, settings.journal)) if state else None
        timelines = stack.enter_context(closing(run_jobs(planned, journal, report)))
        total = sum(total_seconds(job.recordings) / (len(job.rooms) or 1) for job in planned)
        for job in planned:
            with report.progress(job.name, total):
                timeline = next(timelines)
            if timeline and json:
                print_json(timeline)
            elif timeline:
                from audiary.analysis.summary import print_summary
                from audiary.tables import plain_console

                print_summary(plain_console(), job.title, timeline, settings.zone)
                print(end="\n" * each)
    return int(report.failed)


def _undo(paths: list[Path], source: str | None, state: Path | None, settings: Settings) -> int:
    """With no `source`, from the one source that has the recordings."""
    if state is None or not (state / JOURNAL).exists():
        raise AudiaryError("--undo needs the --state folder that the recordings were imported into.")

    from audiary.analysis.plan import plan
    from audiary.analysis.undoing import imported_as, take_back
    from audiary.journal.writer import Journal
    from audiary.station.host import Host

    report = _Reporter()
    recordings = plan(paths, start=None, zone=settings.zone, dated=False, shift=0, fail=report.fail, warn=log.debug)
    with Journal(state, settings.journal) as journal:
        found = imported_as(journal.reader, recordings, source)
        if not found:
            raise AudiaryError(f"{source or state} has imported none of these recordings.")
        if len(found) > 1:
            raise AudiaryError(f"These recordings are in several sources: {', '.join(found)}. Choose with --source.")
        [(name, files)] = found.items()
        take_back(Host(settings, state, journal), name, files)
    count, first = len({file.path for file in files}), files[0].start.astimezone(settings.zone)
    print(f"Took back {counted(count, 'recording')} from '{name}', which had them from {first:%Y-%m-%d %H:%M %Z}.")
    return int(report.failed)


def _sources(paths: tuple[str, ...], source: str | None, each: bool, *, lasting: bool) -> dict[str, list[Path]]:
    if not paths:
        raise AudiaryError("Give one or more recordings, as in: audiary analyze kitchen.flac")
    for path in paths:
        if path == "-" or "://" in path:
            raise AudiaryError(f"`analyze` reads files; for {redact(path)} use `audiary run`.")
    if not each:
        return {SourceSettings(name=source or "recordings").name: [Path(path) for path in paths]}
    if source:
        raise AudiaryError("--each names each source after its path, so leave out --source.")
    stems = [_source_name(Path(os.path.abspath(path))) for path in paths]
    # Numbers follow the order of the paths, so a later import could add to another place's source.
    if lasting and (twice := next((stem for stem in stems if stems.count(stem) > 1), None)):
        raise AudiaryError(f"Several paths would be the source '{twice}'. Import each with a --source of its own.")
    unique = named(SourceSettings(input=f"./{stem}") for stem in stems)
    return {source.name: [Path(path)] for source, path in zip(unique, paths, strict=True)}


def _source_name(path: Path) -> str:
    return slug(readable(path.name if path.is_dir() else path.stem)) or "recording"


def _parse_start(text: str, zone: ZoneInfo | None) -> datetime:
    try:
        start = datetime.fromisoformat(text.strip())
    except ValueError:
        raise AudiaryError(f"--start {text!r} is no time; write it as 2025-03-14T09:30 or 2025-03-14T08:30Z.") from None
    if not 1900 <= start.year < 2200:
        raise AudiaryError(f"--start {text!r} is in the year {start.year}; give one from 1900 to 2199.")
    return (start if start.tzinfo else start.replace(tzinfo=zone)).astimezone(UTC)


class _Reporter:
    """Any thread may call it."""

    def __init__(self) -> None:
        self.failed = False
        self._seconds = 0.0
        self._show: Callable[[], None] = lambda: None

    def fail(self, message: str) -> None:
        self.failed = True
        log.error("audiary: %s", message)

    def warn(self, message: str) -> None:
        log.warning("%s", message)

    def advance(self, seconds: float) -> None:
        self._seconds += seconds
        self._show()

    @contextmanager
    def progress(self, name: str, total: float) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return

        from rich.progress import Progress

        from audiary.running.kernels import saying_if_compiling
        from audiary.tables import plain_console

        console = plain_console(stderr=True)
        with Progress(console=console, transient=True, refresh_per_second=4) as bar, saying_if_compiling(console.print):
            task = bar.add_task(name, total=total or None)
            self._show = lambda: bar.update(task, completed=self._seconds)
            self._show()
            yield
