import logging
import os
import sys
from datetime import date
from pathlib import Path

from audiary.cli.options import Config, State
from audiary.cli.zone import Timezone, chosen_zone
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.state import default_state
from audiary.views.coverage import last_day
from audiary.views.diary.build import build_diary
from audiary.views.diary.days import Zone, day_of, parse_days, today
from audiary.views.diary.formats import Format, render
from audiary.views.diary.model import worth_telling

log = logging.getLogger(__name__)


def diary(
    day: str | None = None,
    *,
    state: State = None,
    format: Format | None = None,
    source: str | None = None,
    timezone: Timezone = None,
    folder: Path | None = None,
    config: Config = None,
) -> int:
    """Tell a day: its scenes, alerts and gaps, and what was not as usual. Several days open with an overview.

    Parameters
    ----------
    day
        Such as 2026-03-14, today, yesterday, monday, 2026-03 or 2026-03-01..2026-03-07. By default the latest day.
    format
        By default, text for a terminal and Markdown for anything else.
    source
        Only this source, place or room.
    folder
        Write a file for each day in this folder, as md or html. Your own notes in them are kept.
    """
    zone = chosen_zone(timezone, config)
    days = None if day is None else parse_days(day, zone)
    reader = Reader(state or default_state()).narrowed(source)
    sources = reader.sources(source)
    heard = [day_of(each.first_heard, zone) for each in sources if each.first_heard]
    heard += filter(None, (last_day(each, zone) for each in sources))
    if days is None:
        days = [min(max(heard, default=today(zone)), today(zone))]
        if days != [today(zone)]:
            log.warning("Nothing has been heard today. This is the latest day.")
    if folder:
        return _write(reader, folder, days, zone, format or "md", source)

    diaries = [build_diary(reader, each, zone, source) for each in days]
    if (
        heard
        and not {*heard} & {*days}
        and not any(entry.heard or entry.gaps for each in diaries for entry in each.entries)
    ):
        log.warning("The journal has %s.", " to ".join(map(str, sorted({min(heard), max(heard)}))))
    if format or not sys.stdout.isatty():
        sys.stdout.buffer.write(render(diaries, format or "md").encode())
        return 0

    from audiary.tables import plain_console
    from audiary.views.diary.terminal import print_diary, print_overview

    print_overview(plain_console(), diaries)
    for each in worth_telling(diaries):
        print_diary(plain_console(), each)
        print()
    return 0


def _write(reader: Reader, folder: Path, days: list[date], zone: Zone, format: Format, source: str | None) -> int:
    from audiary.views.diary.folder import Edited, write_day

    if format != "md" and format != "html":
        raise AudiaryError(f"--folder takes md or html. For {format}, send the output to a file.")
    folder = Path(os.path.expanduser(folder))  # unlike Path's, it takes the ~ of an unknown user as a shell does
    status, count = 0, 0
    for day in days:
        try:
            if path := write_day(reader, folder, day, zone, format, source):
                count += 1
                print(path)
        except Edited as error:
            log.error("audiary: %s", error)
            status = 1
    if not count + status:
        log.warning("Nothing was heard then, so no file was written.")
    return status
