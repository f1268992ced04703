import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import msgspec
from cyclopts import Parameter

from audiary.cli.options import Config, Json
from audiary.errors import AudiaryError
from audiary.settings import Settings, load_settings
from audiary.sources.settings import SourceSettings, named, redact, slug

if TYPE_CHECKING:
    from audiary.analysis.plan import Recording
    from audiary.journal.writer import Journal
    from audiary.timeline import Timeline
    from audiary_pipeline.features.layout import Floats

log = logging.getLogger(__name__)


def analyze(
    *paths: Annotated[str, Parameter(name="PATH")],
    config: Config = None,
    json: Json = False,
    state: Path | None = None,
    start: str | None = None,
    source: str | None = None,
    each: bool = False,
    plot: Path | None = None,
) -> int:
    """Find the sounds, episodes, scenes and alerts in recordings.

    Parameters
    ----------
    paths
        Audio or video files, or folders of them. Together they are one source.
    state
        Keep the result in this folder's journal. Without it, nothing is stored.
    start
        When the first recording began, such as 2025-03-14T09:30. Local time, unless it has an offset.
    source
        The source's name: recordings by default. A later import under the same name goes on with the same sounds.
    each
        Make each path a source of its own, with one line of JSON each.
    plot
        Draw the spectrogram, sounds and scenes in this file: PNG, SVG or PDF.
    """
    settings = load_settings(config)
    sources = _sources(paths, source, each)
    begin = None if start is None else _parse_start(start, settings.zone)
    if plot:
        from audiary.analysis.plot import check_target

        check_target(plot)

    from audiary.analysis.plan import plan
    from audiary.journal.writer import Journal

    failures = []

    def fail(message: str) -> None:
        failures.append(message)
        log.error("audiary: %s", message)

    for name, own_paths in sources.items():
        if recordings := plan(own_paths, start=begin, zone=settings.zone, dated=state is not None, fail=fail):
            title = str(own_paths[0]) if len(own_paths) == 1 else name
            picture = plot.with_stem(f"{plot.stem}-{name}") if plot and each else plot
            with Journal(state, settings.journal) as journal:
                timeline = _import(name, title, recordings, settings, journal, state, picture, fail)
            if timeline and json:
                print(msgspec.json.encode(timeline).decode(), flush=True)
            elif timeline:
                from audiary.analysis.summary import print_summary
                from audiary.cli.tables import plain_console

                print_summary(plain_console(), title, timeline)
                print(end="\n" * each)
    return 1 if failures else 0


def _sources(paths: tuple[str, ...], source: str | None, each: bool) -> dict[str, list[Path]]:
    if not paths:
        raise AudiaryError("Give one or more recordings, as in: audiary analyze kitchen.flac")
    for path in paths:
        if path == "-" or "://" in path:
            raise AudiaryError(f"`analyze` reads files; for {redact(path)} use `audiary run`.")
    if not each:
        return {SourceSettings(name=source or "recordings").name: [Path(path) for path in paths]}
    if source:
        raise AudiaryError("--each names each source after its path, so leave out --source.")
    stems = [slug(Path(path).absolute().stem) for path in paths]
    unique = named(SourceSettings(input=f"./{stem or 'recording'}") for stem in stems)
    return {source.name: [Path(path)] for source, path in zip(unique, paths, strict=True)}


def _parse_start(text: str, zone: ZoneInfo | None) -> datetime:
    try:
        start = datetime.fromisoformat(text.strip())
        return (start if start.tzinfo else start.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise AudiaryError(f"--start {text!r} is no time; write it as 2025-03-14T09:30 or 2025-03-14T08:30Z.") from None


def _import(
    name: str,
    title: str,
    recordings: "list[Recording]",
    settings: Settings,
    journal: "Journal",
    state: Path | None,
    picture: Path | None,
    fail: Callable[[str], None],
) -> "Timeline | None":
    from audiary.analysis.importing import Import
    from audiary_pipeline.units import TICKS_PER_SECOND

    if picture:
        from audiary.analysis.plot import Spectrogram, plot

        spectrogram = Spectrogram()

    with _progress(name, sum(recording.seconds or 0 for recording in recordings)) as advance:

        def watch(ticks: "Floats", start: float) -> None:
            advance(len(ticks) / TICKS_PER_SECOND)
            if picture:
                spectrogram.add(ticks, start)

        job = Import(name, settings, journal, state, watch)
        for recording in recordings:
            try:
                if not job.add(recording):
                    advance(recording.seconds or 0)
            except AudiaryError as error:
                fail(str(error))
        timeline = job.finish()
    if job.skipped:
        log.warning("%d of %d recordings were imported before, and add nothing.", job.skipped, len(recordings))
    if job.start is None:
        return None
    if picture:
        plot(picture, title, timeline, spectrogram)
    return timeline


@contextmanager
def _progress(name: str, seconds: float) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return

    from rich.progress import Progress

    from audiary.cli.tables import plain_console

    with Progress(console=plain_console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(name, total=seconds or None)
        yield lambda done: bar.advance(task, done)
