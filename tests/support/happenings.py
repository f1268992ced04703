"""Made-up events for tests of the journal and the wire. Times are seconds after ORIGIN."""

import random
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from audiary import events as ev

ORIGIN = datetime(2026, 3, 1, tzinfo=UTC)
PROFILE = ev.Profile(hertz=880.0, tonality=0.9, steadiness=0.7, seconds=1.5, level=-30.0)


def at(seconds):
    return ORIGIN + timedelta(seconds=seconds)


def make(kind, time=0.0, source="hall", **fields):
    return ev.stamp(kind(time=time, **fields), source, at)


def discovered(sound, time=0.0, example=None, **fields):
    example = example and ev.Example(start=example[0], end=example[1], spectrogram=example[2])
    return make(ev.SoundDiscovered, time, sound=sound, profile=PROFILE, example=example, **fields)


def heard(sound, start, end, level=-30.0, **fields):
    return [
        make(ev.SoundStarted, start, sound=sound, **fields),
        make(ev.SoundEnded, end, start=start, end=end, sound=sound, level=level, **fields),
    ]


def revised(time, start, end, *occurrences):
    found = tuple(ev.Occurrence(start=a, end=b, sound=sound, level=-30.0) for sound, a, b in occurrences)
    return make(ev.SoundRevised, time, start=start, end=end, occurrences=found)


def alert(time, **fields):
    return make(ev.Alert, time, start=time - 1, end=time, **fields)


def busy(start, seconds, every=1.5, sounds=30, seed=0, width=0):
    """An occurrence `every` so many seconds, with episodes, levels and scenes to match, and vectors of that `width`."""
    rng = random.Random(seed)
    for step in range(int(seconds / every)):
        now = start + step * every
        started, ended = heard(rng.randint(1, sounds), now, now + every / 2, rng.uniform(-60, -20))
        yield from (started, replace(ended, sure=0.5, vector=bytes(width)) if width else ended)
        if step % 20 == 19:
            yield make(ev.EpisodeEnded, now, start=now - 10 * every, end=now, category=rng.randint(1, 8), sounds=(1, 2))
        if now % 60 < every:
            yield make(ev.Level, now, seconds=60.0, leq=-40.0, peak=-12.0)
        if now % 900 < every and now >= 900:
            scene = {"scene": int(now // 900), "category": rng.randint(9, 14)}
            yield make(ev.SceneEnded, now, start=now - 900, end=now, **scene)
