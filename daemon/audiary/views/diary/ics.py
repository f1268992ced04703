"""The diary as iCalendar: the summary as an all-day event, and an event for each passage and alert."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta

from icalendar import Calendar, Event

from audiary.phrases import decibels
from audiary.views.diary import layout
from audiary.views.diary.model import Diary, Entry, Stretch


def calendar(diaries: Sequence[Diary]) -> str:
    made, now = Calendar(), datetime.now(UTC)
    made.add("prodid", "-//Audiary//Diary//EN")
    made.add("version", "2.0")
    for diary in diaries:
        # A calendar must have an event, so an empty day gets one too.
        days = [(each.source, _events(diary.day, each)) for each in diary.entries]
        for source, events in days or [("", iter([_all_day(diary.day, layout.EMPTY)]))]:
            for key, fields in events:
                event = Event()
                for name, value in {**fields, "location": source}.items():
                    if value:
                        event.add(name, value)
                event.add("uid", f"{diary.journal}-{source}-{diary.day}-{key}@audiary")
                event.add("dtstamp", now)
                event.add("transp", "TRANSPARENT")  # so that nobody looks busy
                event.add("class", "PRIVATE")
                made.add_component(event)
    text: str = made.to_ical().decode()
    return text


Fields = dict[str, object]


def _events(day: date, entry: Entry) -> Iterator[tuple[str, Fields]]:
    """Each has a key that stays the same, so that importing a day again updates it."""
    lines = [entry.summary]
    for section in (*layout.opening(entry), *layout.sections(entry)):
        lines += ["", section.heading, *(" ".join(line).strip() for line in section.lines)]
    yield _all_day(day, "\n".join(lines))
    for place, passage in enumerate(entry.passages):
        details = [*passage.sounds, *([] if passage.level is None else [decibels(passage.level)])]
        yield f"scene-{place}", {**_times(passage), "summary": passage.title, "description": ", ".join(details)}
    for place, alert in enumerate(entry.alerts):
        yield (
            f"alert-{place}",
            {**_times(alert), "summary": f"{'Urgent alert' if alert.urgent else 'Alert'}: {alert.title}"},
        )


def _all_day(day: date, text: str) -> tuple[str, Fields]:
    return "day", {"dtstart": day, "dtend": day + timedelta(days=1), "summary": "Sound diary", "description": text}


def _times(stretch: Stretch) -> Fields:
    """Whole seconds, with the end after the start."""
    start, end = (moment.astimezone(UTC).replace(microsecond=0) for moment in (stretch.start, stretch.end))
    return {"dtstart": start, "dtend": max(end, start + timedelta(seconds=1))}
