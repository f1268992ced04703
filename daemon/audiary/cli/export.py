import io
import logging
import os
import sys
from pathlib import Path

from audiary.cli.options import Config, State
from audiary.cli.zone import Timezone, chosen_zone
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader, Span, utc
from audiary.state import default_state
from audiary.views.diary.days import at_hour, parse_days
from audiary.views.export import Export, Format, Origin, What

log = logging.getLogger(__name__)


def export(
    day: str | None = None,
    *,
    state: State = None,
    what: What = "occurrences",
    format: Format = "csv",
    source: str | None = None,
    recording: Path | None = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Print occurrences, backdrops or scenes for a spreadsheet, for Audacity, or for DCASE's tools.

    Parameters
    ----------
    day
        A day or a range, as for `diary`. By default the whole journal.
    what
        What each line is.
    format
        CSV has local times. Audacity labels and DCASE-style TSV have seconds from the start of a recording.
    source
        Only this source, place or room.
    recording
        Only this imported file, by its name or path.
    """
    zone = chosen_zone(timezone, config)
    days = None if day is None else parse_days(day, zone)
    reader = Reader(state or default_state()).narrowed(source)
    sources = reader.sources(source)
    heard = [time.timestamp() for each in sources for time in (each.first_heard, each.last_heard) if time]
    span = (
        (at_hour(days[0], 0, zone), at_hour(days[-1], 24, zone))
        if days
        else (min(heard, default=0), max(heard, default=0) + 1)
    )
    files = _whole(reader.imported(source))
    files = [_named(files, recording)] if recording else files
    recordings = _recordings(reader, files, [] if recording else sources, span)
    if not recordings:
        log.warning("Nothing was heard then.")
    if format == "audacity" and len(recordings) > 1:
        names = ", ".join(each.name for each in recordings[:3]) + ", ..." * (len(recordings) > 3)
        raise AudiaryError(f"Audacity's labels are for one recording. Choose with --recording or --source: {names}")

    job = Export(reader, what)
    file = io.TextIOWrapper(sys.stdout.buffer, "utf-8", "replace", newline="")
    try:
        if format == "dcase":
            job.dcase(file, recordings, span)
        elif format == "audacity":
            for only in recordings:
                job.audacity(file, only, span)
        elif recording and recordings:
            only = recordings[0]
            within = max(span[0], only.start), min(span[1], only.end)
            Export(reader.narrowed(only.source), what).csv(file, within, only.source, zone)
        else:
            job.csv(file, (0, 0) if recording else span, source, zone)
    finally:
        file.detach()


def _whole(files: list[rows.ImportedFile]) -> list[rows.ImportedFile]:
    """A file that grew was imported at several lengths, of which the longest counts."""
    by_length = sorted(files, key=lambda each: (each.start, each.seconds))
    return list({(each.source, each.path, each.start): each for each in by_length}.values())


def _named(files: list[rows.ImportedFile], wanted: Path) -> rows.ImportedFile:
    found = [each for each in files if Path(each.path) == wanted.resolve()]
    found = found or [each for each in files if each.path.endswith(f"{os.sep}{wanted}")]
    if len(found) != 1:
        problem = "Several imported files match" if found else "No imported file matches"
        raise AudiaryError(f"{problem} {wanted}. Give the path that it was imported from, and --source.")
    return found[0]


def _recordings(reader: Reader, files: list[rows.ImportedFile], sources: list[rows.Source], span: Span) -> list[Origin]:
    """The imported files in the span. What a source heard live counts as one more, from when it begins in the span."""
    top = os.path.commonpath([os.path.dirname(each.path) for each in files]) if files else ""
    found = [
        Origin(os.path.relpath(each.path, top), each.source, start := each.start.timestamp(), start + each.seconds)
        for each in files
    ]
    for source in sources:
        if not (source.first_heard and source.last_heard):
            continue
        first, last = max(source.first_heard.timestamp(), span[0]), source.last_heard.timestamp()
        own = [each for each in found if each.source in (source.name, *source.rooms)]
        starts = [first, *(max(each.end, first) for each in own)]
        for start, end in zip(starts, [*(each.start for each in own), last], strict=True):
            if not own or (end - start > 2 and reader.totals(source.name, [(start + 1, end - 1)])[0]):
                found.append(Origin(f"{source.name}_{utc(start):%Y%m%dT%H%M%SZ}", source.name, start, end))
    return sorted(each for each in found if each.start < span[1] and each.end > span[0])
