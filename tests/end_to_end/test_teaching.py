"""What the user taught stays theirs: real recordings, through the commands."""

import numpy as np
import pytest
import soundfile

from audiary.cli import app
from audiary.journal.reader import Reader
from support.yardstick import RATE, compose

TIERS = pytest.mark.parametrize("with_model", [False, True], ids=["built in", "with the model"])
START = "2026-01-01T00:00:00+00:00"


def room(shared, minutes):
    stream = compose.Stream(shared / "corpus", minutes, np.random.default_rng(1))
    stream.room_tone()
    return stream


def teach_and_hear(folder, name, examples, stream, settings=""):
    """The occurrences of that name, in seconds from the start, and the alerts."""
    (config := folder / "settings.toml").write_text(settings)
    soundfile.write(path := folder / "room.wav", stream.mix, RATE)
    options = ["--state", str(folder / "state"), "--config", str(config), "--source", "room"]
    assert not app(["teach", name, *map(str, examples), *options])
    assert not app(["analyze", str(path), "--json", "--start", START, *options])
    reader = Reader(folder / "state")
    ids, [source] = {sound.id for sound in reader.sounds() if sound.name == name}, reader.sources()
    spans = [(it.start, it.end) for it in reader.occurrences() if it.sound in ids]
    return [[(time - source.first_heard).total_seconds() for time in span] for span in spans], reader.alerts()


def seconds_within(spans, start, end):
    return sum(max(min(end, last) - max(start, first), 0) for first, last in spans)


@TIERS
def test_an_alarm_clock_taught_from_one_clean_recording_fires_every_time(shared, fetch_model, with_model, tmp_path):
    if with_model:
        fetch_model()
    example, stream = min((shared / "corpus/clock-alarm").iterdir()), room(shared, 11)
    ring, starts = compose.at_level(compose.load(example), -32), range(30, 630, 30)
    for start in starts:
        stream.add(start, ring)
    rule = '[[rules]]\nsound = "alarm clock"\ncooldown_minutes = 0\n'
    spans, alerts = teach_and_hear(tmp_path, "alarm clock", [example], stream, rule)
    assert sum(alert.rule is not None for alert in alerts) == len(starts) == 20
    assert min(seconds_within(spans, start, start + 5) for start in starts) > 3
    assert seconds_within(spans, 0, stream.seconds) < 7 * len(starts)


@TIERS
def test_taught_glass_takes_in_no_kitchen_sounds(shared, fetch_model, with_model, tmp_path):
    if with_model:
        fetch_model()
    glass, stream, now, broken = sorted((shared / "takes/glass").iterdir()), room(shared, 12), 5.0, []
    kitchen = [path for kind in ("dishes", "water", "keys", "door") for path in sorted(shared.glob(f"takes/{kind}/*"))]
    for number, path in enumerate(stream.rng.permutation(kitchen)):
        if now > stream.seconds - 20:
            break
        if number % 25 == 24:
            path = glass[number // 25]
        end = stream.add(now, compose.at_level(stream.clip(path, 5), -33))
        broken += [(now - 1, end + 1)] * (path in glass)
        now = end + 2.5
    spans, _ = teach_and_hear(tmp_path, "glass", glass[:5], stream)
    rightly = [seconds_within(spans, *span) for span in broken]
    assert seconds_within(spans, 0, stream.seconds) - sum(rightly) == pytest.approx(0)
    assert np.count_nonzero(rightly) >= 4  # of six, so it is not merely deaf
