"""Made-up days for tests of the diary. Times are hours after `happenings.ORIGIN`, a Sunday's midnight in UTC."""

import itertools
from datetime import UTC, date, timedelta

from audiary import events as ev
from audiary.journal.writer import Journal
from audiary.views.diary.build import build_diary
from support.happenings import ORIGIN, at, discovered, make

HOUR = 3600
DAY = ORIGIN.date()
NASTY = '<script>alert("x")</script> | *b* [a](http://x.example) `c` #tag &amp; [red]:smile: é🔔 \\ -->'

_scenes = itertools.count(1)


def hours_to(day: date):
    return 24 * (day - DAY).days


def scene(start, end, category=1, level=-50.0, **fields):
    """With a level for every ten minutes."""
    start, end = start * HOUR, end * HOUR
    levels = [
        make(ev.Level, time, seconds=min(600.0, end - time), leq=level, peak=level + 10, **fields)
        for time in range(round(start), round(end), 600)
    ]
    return [*levels, make(ev.SceneEnded, end, scene=next(_scenes), start=start, end=end, category=category, **fields)]


def sound(id, name=None, hour=0, **fields):
    return [discovered(id, hour * HOUR, name=name, **fields)]


def occurs(id, hour, seconds=2.0, **fields):
    start = hour * HOUR
    return [make(ev.SoundEnded, start + seconds, start=start, end=start + seconds, sound=id, level=-30.0, **fields)]


def often(id, start, end, every, seconds):
    """An occurrence `every` so many seconds."""
    return [
        event
        for time in range(round(start * HOUR), round(end * HOUR), every)
        for event in occurs(id, time / HOUR, seconds)
    ]


def programme(id, name=None, hour=0):
    profile = ev.Profile(hertz=600, tonality=0.2, steadiness=0.0, seconds=300.0, level=-40.0, kind=ev.Kind.PROGRAMME)
    return [make(ev.SoundDiscovered, hour * HOUR, sound=id, profile=profile, example=None, name=name)]


def backdrop(id, start, end, level=-40.0, masked=False):
    start, end, fields = start * HOUR, end * HOUR, {"sound": id, "level": level}
    return [
        make(ev.BackdropStarted, start + 300, start=start, end=None, **fields),
        *[make(ev.Masked, end, start=start, end=end)] * masked,
        make(ev.BackdropEnded, end, start=start, end=end, **fields),
    ]


def episode(hour, *sounds, category=50):
    start = hour * HOUR
    return [make(ev.EpisodeEnded, start + 9, start=start, end=start + 9, category=category, sounds=sounds)]


def alert(hour, **fields):
    return [make(ev.Alert, hour * HOUR + 2, start=hour * HOUR, end=hour * HOUR + 1, **fields)]


def gap(start, end, reason="unplugged"):
    return [make(ev.Gap, end * HOUR, start=start * HOUR, end=end * HOUR, reason=reason)]


def category(id, name):
    return [ev.CategoryNamed(time=at(0), source="hall", category=id, name=name)]


def journal_of(*lists, state=None):
    journal = Journal(state)
    journal.append([event for events in lists for event in events])
    return journal


def diary_of(*lists, day=0, zone=UTC):
    with journal_of(*lists) as journal:
        return build_diary(journal.reader, DAY + timedelta(days=day), zone)


def named_everywhere(name):
    """A day with the name in every place where a user's text can go."""
    return (
        sound(1, name),
        category(1, name),
        scene(8, 9, 1),
        gap(9, 10, name),
        scene(10, 11, 2),
        occurs(1, 10.1, 600),
        episode(10.1, 1, category=1),
        alert(10.5, reason="sound", sound=1, rule=name),
    )
