from functools import cache

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from audiary import events as ev
from audiary.taps.recording.examples import Examples
from audiary.taps.rules import absence
from support.backdrops import machine, programme
from support.happenings import ORIGIN
from support.room import RATE, Hall, room

ENGINE = {"backdrops": {"minutes": 2}}


@cache
def television(gain=0.1):
    return (room(300) + programme(np.random.default_rng(0), 300, gain=gain)).astype(np.float32)


def play(hall, samples):
    for first in range(0, len(samples), 5 * RATE):
        hall.station.hear(samples[first : first + 5 * RATE])
        hall.write()
    return hall


def with_named_television(state):
    with Hall(state, engine=ENGINE, block=10) as hall:
        play(hall.hear(90), television()).hear(60)
    (ended,) = (event for event in hall.events if isinstance(event, ev.BackdropEnded))
    with Hall(state, at=450, engine=ENGINE) as hall:
        hall.journal.append([ev.SoundNamed(time=ORIGIN, source="hall", sound=ended.sound, name="television")])


def test_a_television_on_after_midnight(tmp_path):
    with_named_television(tmp_path)
    rule = {"sound": "television", "hours": "00:00-06:00"}
    with Hall(tmp_path, rule, at=86400 - 1000, engine=ENGINE, block=10) as hall:
        play(hall.hear(60), television()).hear(400)
        assert not hall.alerts()
        play(hall, television())
    assert hall.times() == approx([86400 + 10], abs=30)
    assert hall.alerts()[0].name == "television"


def test_it_is_raised_once_it_is_known_and_never_in_hindsight(tmp_path):
    with_named_television(tmp_path)
    with Hall(tmp_path, {"sound": "television"}, at=1000, engine=ENGINE, block=10) as hall:
        play(hall.hear(60), television())
    (started,), (alert,) = [event for event in hall.events if isinstance(event, ev.BackdropStarted)], hall.alerts()
    assert alert.time <= started.time
    assert hall.times() == approx([1060 + 30], abs=30)


def test_a_backdrop_ends_its_own_absence(tmp_path):
    with_named_television(tmp_path)
    with Hall(tmp_path, {"sound": "television", "absent_minutes": 4}, at=1000, engine=ENGINE, block=10) as hall:
        play(hall.hear(60), television()).hear(300)
    assert hall.times() == approx([1360 + 240], abs=5)


def test_masked_time_is_no_absence_even_after_a_restart(tmp_path):
    rule = {"sound": "dog", "absent_minutes": 4}
    roar = machine(np.random.default_rng(0), 300, 2000, 6000, gain=0.2).astype(np.float32)
    with Hall(tmp_path, rule, taught=["dog"], engine=ENGINE, block=10) as hall:
        play(hall.hear(100, (10, "dog", 5)), room(300) + roar).hear(60)
    assert [event for event in hall.events if isinstance(event, ev.Masked)]
    assert not hall.alerts()
    with Hall(tmp_path, rule, at=460, engine=ENGINE, block=10) as hall:
        hall.hear(200)
    assert hall.times() == approx([15 + 300 + 240], abs=12)


def test_a_named_sound_that_goes_on_stays_itself(tmp_path):
    rule = {"sound": "pump", "min_seconds": 200}
    with Hall(tmp_path, rule, taught=["pump"], engine=ENGINE, block=10) as hall:
        hall.hear(400, (100, "pump", 280))
    assert hall.times() == approx([301], abs=2)
    assert not [event for event in hall.events if isinstance(event, ev.BackdropEvent)]


def test_a_backdrop_has_an_example_to_name_it_by():
    examples = Examples()
    examples.on_samples(television()[None, : 8 * RATE], 300.0)
    examples.on_events([ev.BackdropStarted(time=307.0, start=0.0, end=None, sound=7, level=-30.0)])
    examples.on_events([ev.SoundRevised(time=308.0, start=0.0, end=308.0, occurrences=())])
    (example,) = examples.by_sound[7]
    assert len(example.audio()[1]) == 3 * RATE


def hindrances(hall):
    return [text for tap in hall.station.taps for text in tap.hindrances]


@pytest.mark.parametrize(("minutes", "overdue"), [(4, True), (60, False)])
def test_a_rule_that_a_backdrop_holds_up_says_so_and_is_grave_only_if_that_lasts(
    tmp_path, monkeypatch, minutes, overdue
):
    roar = room(300) + machine(np.random.default_rng(0), 300, 2000, 6000, gain=0.2).astype(np.float32)
    rule = {"name": "Up and about", "sound": "dog", "absent_minutes": minutes}
    with Hall(tmp_path, rule, taught=["dog"], engine=ENGINE, block=10) as hall:
        play(hall.hear(100, (10, "dog", 5)), roar)
        (held,) = hindrances(hall)
        assert '"Up and about"' in held
        assert not hall.station.faults
    monkeypatch.setattr(absence, "HIDDEN_SECONDS", 500.0)  # which takes the time before the restart too
    with Hall(tmp_path, rule, at=400, engine=ENGINE, block=10) as hall:
        play(hall, roar)
        assert hall.station.faults == [held] * overdue
        hall.hear(200, (100, "dog", 5))
        assert not hindrances(hall)
        assert not hall.alerts()
