"""From the journal to a report."""

import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from audiary.describing import listed, one_line, sound_title
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.journal.stretches import stretches
from audiary.names import folded
from audiary.settings.hours import Hours
from audiary.settings.report import ReportSettings
from audiary.views.coverage import coverage, last_day
from audiary.views.diary.days import Zone, day_of, days_from, local, today
from audiary.views.report import model
from audiary.views.report.counting import Counter, DayPart, parts_of
from audiary.views.report.trend import trend

USUAL_DAYS = 7
MOST_LISTED = 20  # names in an error


def build_report(
    reader: Reader,
    days: Sequence[date] | None,
    zone: Zone,
    settings: ReportSettings,
    *,
    source: str | None = None,
    sounds: Sequence[str] = (),
) -> model.Report:
    """By default, of the latest days that were heard and of every named sound. `sounds` holds names or ids."""
    with reader.narrowed(source).at_one_moment() as reader:
        sources = reader.sources(source)
        days = _past(days, sources, zone)
        chosen = _chosen(reader.sounds(source), sounds)
        parts = parts_of(days, Hours(settings.quiet_hours, zone), zone)
        heard = {
            each: _days(reader, each, days, parts)
            for each in sources
            if not sounds or any(sound.source == each.name for sound in chosen)
        }
        # A source that was retired, or not yet there, would only add pages of nothing.
        heard = {each: found for each, found in heard.items() if any(day.heard_seconds for day in found)} or heard
        return model.Report(
            journal=reader.head()[0],
            first=days[0],
            last=days[-1],
            timezone=str(zone) if zone else None,
            quiet_hours=str(Hours(settings.quiet_hours)),
            pause_seconds=settings.pause_seconds,
            sources=[_source(reader, each.name, chosen, found, parts, zone, settings) for each, found in heard.items()],
        )


def _past(days: Sequence[date] | None, sources: list[rows.Source], zone: Zone) -> list[date]:
    """The days to report, without those that are yet to come."""
    firsts = [day_of(each.first_heard, zone) for each in sources if each.first_heard]
    lasts = [day for each in sources if (day := last_day(each, zone))]
    last = max(lasts, default=today(zone))
    if days is None:
        return days_from(min(max(last - timedelta(days=USUAL_DAYS - 1), min(firsts, default=last)), last), last)
    if days[0] > (present := max(last, today(zone))):
        raise AudiaryError(f"{days[0]} is yet to come.")
    return [day for day in days if day <= present]


def _chosen(sounds: list[rows.Sound], wanted: Sequence[str]) -> list[rows.Sound]:
    """A user's name wins over an id, and both win over what an unnamed sound goes by."""
    if not wanted:
        return [sound for sound in sounds if sound.name and not sound.ignored]
    chosen = []
    for text in wanted:
        key = folded(text)
        found = (
            [sound for sound in sounds if sound.name and folded(sound.name) == key]
            or [sound for sound in sounds if str(sound.id) == key.removeprefix("#")]
            or [sound for sound in sounds if folded(sound_title(sound)) == key and not sound.ignored]
        )
        if not found:
            names = sorted({one_line(sound.name) for sound in sounds if sound.name})
            shown = names[:MOST_LISTED] + ["more"] * (len(names) > MOST_LISTED)
            hint = f"The names are {listed(shown)}." if names else "None has a name yet; see `audiary sounds`."
            raise AudiaryError(f"No sound is called {text!r}. {hint}")
        chosen += found
    return list({sound.id: sound for sound in chosen}.values())


def _days(reader: Reader, source: rows.Source, days: list[date], parts: list[DayPart]) -> list[model.Day]:
    sums = [dict.fromkeys(model.Hearing.__struct_fields__, 0.0) for _ in days]
    for part, found in zip(parts, coverage(reader, source, [part[:2] for part in parts], time.time()), strict=True):
        day = sums[part.day]
        day["heard_seconds"] += found.heard
        day["not_heard_seconds"] += found.not_heard
        day["quiet_hours_not_heard_seconds"] += found.not_heard * part.quiet
        day["masked_seconds"] += found.masked
    return [
        model.Day(day=day, **{name: round(seconds, 1) for name, seconds in found.items()})
        for day, found in zip(days, sums, strict=True)
    ]


def _source(
    reader: Reader,
    source: str,
    chosen: list[rows.Sound],
    days: list[model.Day],
    parts: list[DayPart],
    zone: Zone,
    settings: ReportSettings,
) -> model.Source:
    alike: defaultdict[tuple[bool, str], list[rows.Sound]] = defaultdict(list)
    for sound in chosen:
        if sound.source == source:
            alike[bool(sound.name), folded(sound_title(sound))].append(sound)
    groups = list(alike.values())
    counters = [Counter(len(days), settings.pause_seconds) for _ in groups]
    ids = [[sound.id for sound in group] for group in groups]
    for part, found in zip(parts, stretches(reader, source, ids, [part[:2] for part in parts]), strict=True):
        for counter, heard in zip(counters, found, strict=True):
            counter.add(part, heard)
    sounds = [_sound(group, counter, days, zone) for group, counter in zip(groups, counters, strict=True)]
    return model.Source(
        source=source,
        **{name: round(sum(getattr(day, name) for day in days), 1) for name in model.Hearing.__struct_fields__},
        days=days,
        sounds=sorted(sounds, key=lambda sound: -sound.seconds),
    )


def _sound(group: list[rows.Sound], counter: Counter, days: list[model.Day], zone: Zone) -> model.Sound:
    def figures(within: slice) -> dict[str, Any]:
        bouts = [(end - start, -start) for day in counter.bouts[within] for start, end in day]
        longest, start = max(bouts, default=(0.0, None))
        return {
            "seconds": round(sum(counter.seconds[within]), 1),
            "quiet_hours_seconds": round(sum(counter.quiet_seconds[within]), 1),
            "bouts": len(bouts),
            "bout_seconds": round(sum((length for length, _ in bouts), 0.0), 1),
            "longest_bout_seconds": round(longest, 1),
            "longest_bout_start": None if start is None else local(-start // 1, zone),
        }

    # A backdrop is heard all through the time that it masks.
    audible = [day.heard_seconds - day.masked_seconds * (not any(each.backdrop for each in group)) for day in days]
    return model.Sound(
        title=sound_title(group[0]),
        named=bool(group[0].name),
        ids=[sound.id for sound in group],
        **figures(slice(None)),
        trend=trend(counter.seconds, audible),
        days=[model.SoundDay(day=day.day, **figures(slice(place, place + 1))) for place, day in enumerate(days)],
    )
