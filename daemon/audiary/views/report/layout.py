"""A report's sentences and tables, as plain text. Markdown, HTML and the terminal all show these."""

from typing import NamedTuple

from audiary.phrases import counted, roughly
from audiary.views.diary.days import clock, long_date
from audiary.views.report.model import Day, Figures, Report, Sound, SoundDay, Source

NOTHING = "\N{EN DASH}"
UNKNOWN = "?"
FIGURES = ("Minutes", "Bouts", "Longest bout", "Minutes in quiet hours")
NUMBERS = (*FIGURES, "Not heard", "Masked")  # columns that are set to the right
NO_SOURCE = "Nothing has been heard yet."
NO_NAMES = "No sound has a name yet. Name one, and the report counts it from when it was first heard."
TRENDS = {"rising": "rising", "falling": "falling", "unclear": "no clear change"}


class Table(NamedTuple):
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]


def period(report: Report) -> str:
    return " to ".join(dict.fromkeys(map(long_date, (report.first, report.last))))


def title(sound: Sound) -> str:
    return sound.title if sound.named else f"{sound.title} (a guess)"


def hearing(source: Source) -> str:
    whole = source.heard_seconds + source.not_heard_seconds
    if not source.heard_seconds:
        return "None of this time was heard, so nothing is known of it."
    if source.not_heard_seconds < 1:
        text = f"Audiary heard all of this time, {roughly(whole)}."
    else:
        lost = roughly(source.not_heard_seconds)
        text = f"Audiary did not hear {lost} of these {roughly(whole)}, and knows nothing of that time."
        if source.quiet_hours_not_heard_seconds >= 1:
            text += f" That includes {roughly(source.quiet_hours_not_heard_seconds)} of the quiet hours."
    if source.masked_seconds:
        text += f" For {roughly(source.masked_seconds)}, a backdrop such as a television masked other sounds."
    return text


def summary(sound: Sound, source: Source) -> str:
    known = sum(day.heard_seconds > 0 for day in source.days)
    if not sound.seconds:
        return "It was not heard." if known else "Nothing is known of it."
    days = f", on {sum(day.seconds > 0 for day in sound.days)} of the {known} days that were heard" * (known > 1)
    quiet = roughly(sound.quiet_hours_seconds) if sound.quiet_hours_seconds else "none"
    text = f"Heard for {roughly(sound.seconds)}{days}, {quiet} of it in quiet hours."
    if start := sound.longest_bout_start:
        longest = f"lasted {roughly(sound.longest_bout_seconds)} from {clock(start)} on {long_date(start)}"
        if sound.bouts == 1:
            return f"{text} Its one bout {longest}."
        return f"{text} Its {sound.bouts:,} bouts took {roughly(sound.bout_seconds)}, and the longest {longest}."
    return text


def trend(sound: Sound) -> str:
    if not sound.seconds:
        return ""
    if not (found := sound.trend):
        return "Too few days were heard to tell a trend."
    earlier, later = (roughly(each) if each else "none" for each in (found.earlier_seconds, found.later_seconds))
    return (
        f"Trend: {TRENDS[found.direction]}. For each {roughly(found.per_seconds)} heard, there was {earlier} "
        f"in the first {counted(found.days, 'day')} and {later} in the last {found.days}."
    )


def overview(source: Source) -> Table:
    return Table(
        ("Sound", *FIGURES, "Trend"),
        [
            (
                title(sound),
                *_figures(sound, source.heard_seconds),
                TRENDS[sound.trend.direction] if sound.trend and sound.seconds else NOTHING,
            )
            for sound in source.sounds
        ],
    )


def detailed(source: Source) -> list[Sound]:
    """Those that get a table of their own. For one that was not heard, its line in the overview says it all."""
    return [sound for sound in source.sounds if sound.seconds or len(source.sounds) == 1]


def by_day(sound: Sound, source: Source) -> Table:
    """A column that would be empty is left out."""
    kept = [True] * (1 + len(FIGURES)) + [source.not_heard_seconds >= 1, source.masked_seconds >= 1]
    found = [("Day", *FIGURES, "Not heard", "Masked"), *map(_day, sound.days, source.days)]
    headings, *rows = (tuple(cell for cell, keep in zip(row, kept, strict=True) if keep) for row in found)
    return Table(headings, rows)


def method(report: Report) -> str:
    times = f"those of {report.timezone}" if report.timezone else "local"
    return (
        f"Quiet hours are {report.quiet_hours}, and times are {times}. Minutes count only the sound itself. "
        f"A bout also takes in pauses of up to {report.pause_seconds:g} s, and counts on the day on which it began. "
        "Audiary recognises sounds by itself, so it may miss some or mistake others."
    )


def minutes(seconds: float) -> str:
    return "0" if not seconds else "<0.1" if seconds < 3 else f"{seconds / 60:,.1f}"


def _day(found: SoundDay, day: Day) -> tuple[str, ...]:
    return (
        f"{day.day:%a} {day.day.day} {day.day:%b}",
        *_figures(found, day.heard_seconds),
        *(roughly(each) if each >= 1 else NOTHING for each in (day.not_heard_seconds, day.masked_seconds)),
    )


def _figures(found: Figures, heard: float) -> tuple[str, ...]:
    if not (heard or found.seconds):
        return (UNKNOWN,) * len(FIGURES)
    longest = roughly(found.longest_bout_seconds) if found.bouts else NOTHING
    if isinstance(found, SoundDay) and found.longest_bout_start:
        longest += f" at {clock(found.longest_bout_start)}"
    return minutes(found.seconds), f"{found.bouts:,}", longest, minutes(found.quiet_hours_seconds)
