"""What opens the diary of several days: a few sentences for each source, and a line for each of its days."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from audiary.describing import added
from audiary.phrases import counted, roughly
from audiary.views.diary.days import long_date
from audiary.views.diary.model import Diary, Entry, happenings
from audiary.views.diary.summary import MOST_TOLD, alert_count, timed

HEADINGS = ("Day", "Heard", "Activity", "Background", "Main sounds", "Alerts")
MOST_SOUNDS = 6
NOTHING = "\N{EN DASH}"


class Overview(NamedTuple):
    source: str
    summary: str
    rows: list[tuple[str, ...]]


def title(diaries: Sequence[Diary]) -> str:
    return f"{long_date(diaries[0].day)} to {long_date(diaries[-1].day)}"


def overviews(diaries: Sequence[Diary]) -> list[Overview]:
    """None for a single day."""
    sources: defaultdict[str, dict[date, Entry]] = defaultdict(dict)
    for diary in diaries if len(diaries) > 1 else ():
        for entry in diary.entries:
            if entry.heard:
                sources[entry.source][diary.day] = entry
    return [
        Overview(source, _summary(entries, len(diaries)), [_row(day, entry) for day, entry in entries.items()])
        for source, entries in sorted(sources.items())
    ]


def _seconds(entries: Sequence[Entry], *, backdrops: bool) -> list[tuple[str, float]]:
    """Named sounds first."""
    sounds = [sound for entry in entries for sound in entry.sounds if sound.backdrop == backdrops]
    named = {sound.title for sound in sounds if sound.named}
    return sorted(
        added({sound.title: sound.seconds} for sound in sounds).items(), key=lambda pair: pair[0] not in named
    )


def _urgent(entry: Entry) -> int:
    return happenings([alert for alert in entry.alerts if alert.urgent])


def _summary(by_day: dict[date, Entry], days: int) -> str:
    entries = list(by_day.values())
    count, urgent = sum(entry.alert_count for entry in entries), sum(map(_urgent, entries))
    backdrops, sounds = _seconds(entries, backdrops=True), _seconds(entries, backdrops=False)
    masked = sum(stretch.length for entry in entries for stretch in entry.masked)
    busiest = max(by_day, key=lambda day: by_day[day].active_seconds)
    activity = by_day[busiest].active_seconds
    sentences = [
        f"Listened on {len(entries)} of {counted(days, 'day')}, for {roughly(sum(each.seconds for each in entries))}",
        f"The busiest day was {long_date(busiest)}, with {roughly(activity)} of activity"
        * bool(activity and entries[1:]),
        f"In the background: {timed(backdrops[:MOST_TOLD])}" * bool(backdrops),
        f"For {roughly(masked)} it was too loud to be sure of other sounds" * bool(masked),
        f"Main sounds: {timed(sounds[:MOST_SOUNDS])}" * bool(sounds),
    ]
    sentences.insert(0 if urgent else len(sentences), alert_count(count, urgent) * bool(count))
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _row(day: date, entry: Entry) -> tuple[str, ...]:
    cells = (
        f"{day:%a} {day.day} {day:%b}",
        roughly(entry.seconds),
        roughly(entry.active_seconds) * bool(entry.active_seconds),
        timed(_seconds([entry], backdrops=True)[:2]),
        timed(_seconds([entry], backdrops=False)[:2]),
        f"{entry.alert_count or ''}" + f" ({_urgent(entry)} urgent)" * bool(_urgent(entry)),
    )
    return tuple(cell or NOTHING for cell in cells)
