import sys
from typing import Annotated

from cyclopts import Parameter

from audiary.cli.options import Config, State
from audiary.cli.zone import Timezone
from audiary.journal.reader import Reader
from audiary.settings import Settings, load_settings
from audiary.state import default_state
from audiary.views.diary.days import parse_days
from audiary.views.report.build import build_report
from audiary.views.report.formats import Format, render
from audiary.views.report.layout import NO_NAMES


def report(
    days: str | None = None,
    *,
    sound: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, json_list=False)] = None,
    state: State = None,
    format: Format | None = None,
    source: str | None = None,
    quiet_hours: str | None = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Count each named sound's minutes and bouts, day by day.

    Parameters
    ----------
    days
        Such as week, last-month, 30, 2026-03 or 2026-03-01..2026-03-07. By default the latest seven heard.
    sound
        Only the sound with this name or id. Repeat it for more.
    format
        By default, text for a terminal and Markdown for anything else. HTML prints well.
    source
        Only this source, place or room.
    quiet_hours
        Such as 23:00-07:00. By default the settings', else 22:00-06:00.
    """
    settings = load_settings(config)
    zone = (settings if timezone is None else Settings(timezone=timezone)).zone
    found = build_report(
        Reader(state or default_state()),
        None if days is None else parse_days(days, zone),
        zone,
        settings.report.with_hours(quiet_hours),
        source=source,
        sounds=sound or (),
    )
    if format in ("csv", "json") and not any(each.sounds for each in found.sources):
        print(NO_NAMES, file=sys.stderr)
    if format or not sys.stdout.isatty():
        sys.stdout.buffer.write(render(found, format or "md").encode())
        return

    from audiary.tables import plain_console
    from audiary.views.report.terminal import print_report

    print_report(plain_console(), found)
