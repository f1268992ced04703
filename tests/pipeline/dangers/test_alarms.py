import numpy as np
import pytest

from audiary_pipeline.engine import Engine
from audiary_pipeline.events import Alert
from audiary_pipeline.settings import AlertSettings, DangerSettings, EngineSettings
from support import alarms
from support.alarms import RATE

START = 3.0
ALARMS = {
    "smoke": ("smoke alarm", lambda: alarms.smoke(seconds=10)),
    "slow smoke": ("smoke alarm", lambda: alarms.smoke(3400, 1.1, 1.1, seconds=10)),
    "quick smoke that fades": ("smoke alarm", lambda: alarms.smoke(2800, 0.9, 0.9, seconds=10, decay_db=8)),
    "low smoke": ("smoke alarm", lambda: alarms.smoke(520, seconds=10)),
    "smoke of an odd pitch": ("smoke alarm", lambda: alarms.smoke(1500, seconds=10, square=False)),
    "carbon monoxide": ("carbon-monoxide alarm", lambda: alarms.carbon_monoxide(seconds=10)),
    "low carbon monoxide": ("carbon-monoxide alarm", lambda: alarms.carbon_monoxide(520, 1.05, 4.6, seconds=10)),
    "continuous": ("alarm", lambda: alarms.continuous(seconds=10)),
    "low continuous": ("alarm", lambda: alarms.continuous(520, seconds=10)),
    "fast beeps": ("alarm", lambda: alarms.beeps(3300, 0.15, 0.1, seconds=10)),
    "slow sweep": ("alarm", lambda: alarms.sweep(per_second=1.3, seconds=10)),
    "fast sweep": ("alarm", lambda: alarms.sweep(2400, 3800, 6, seconds=10, back=True)),
}
HARMLESS = {
    "microwave": lambda: alarms.beeps(2700, 0.5, 0.5, 3, 20),
    "five beeps": lambda: alarms.beeps(2700, 0.5, 0.5, 5, 20),
    "reversing": lambda: alarms.beeps(1100, 0.35, 0.35),
    "alarm clock": lambda: alarms.beeps(2730, 1 / 16, 1 / 16, 4, 0.5),
    "flat battery": lambda: alarms.beeps(3100, 0.08, 5.7),
    "long beeps": lambda: alarms.beeps(3100, 0.7, 5),
    "ambulance": lambda: alarms.sweep(650, 1500, 3, back=True),
}


def dangers(events):
    return [event for event in events if isinstance(event, Alert) and event.reason == "danger"]


def hear(samples, **settings):
    return dangers(Engine(EngineSettings(**settings)).feed(samples))


@pytest.mark.parametrize("room", [(0.3, 3), (0.7, -10, 1500)], ids=["same room", "another room"])
@pytest.mark.parametrize("name", ALARMS)
def test_an_alarm_is_raised_within_eight_seconds_by_an_engine_that_has_learned_nothing(name, room):
    label, make = ALARMS[name]
    rng = np.random.default_rng(0)
    (alert,) = hear(alarms.heard(alarms.in_room(make(), rng, *room), rng, -36, START))
    assert (alert.label, alert.urgent, alert.repeat) == (label, True, 0)
    assert alert.time - START <= 8
    assert alert.start == pytest.approx(START, abs=1.5)


@pytest.mark.parametrize("name", HARMLESS)
def test_other_beeps_are_no_dangers(name):
    rng = np.random.default_rng(0)
    assert not hear(alarms.heard(alarms.in_room(HARMLESS[name](), rng, 0.3, 3), rng))


def test_a_faint_whine_is_no_alarm_but_a_loud_tone_from_the_first_sample_is():
    rng = np.random.default_rng(0)
    assert not hear(alarms.heard(alarms.continuous(), rng, -52, start=0))
    assert len(hear(alarms.heard(alarms.continuous(), rng, -30, start=0))) == 1


def test_an_alarm_is_heard_over_a_tune():
    rng = np.random.default_rng(0)
    tune = alarms.wave(np.repeat(220 * 2 ** (rng.integers(24, size=80) / 12), RATE // 4))
    assert not hear(alarms.heard(tune, rng))
    assert hear(alarms.heard(alarms.smoke(seconds=10), rng, -34, over=alarms.at_level(tune, -34)))


def test_an_alarm_is_raised_every_minute_and_never_becomes_routine_or_ignored():
    rng, engine = np.random.default_rng(0), Engine(EngineSettings(alerts=AlertSettings(learning_minutes=1)))
    raised = dangers(engine.feed(alarms.heard(alarms.smoke(seconds=200), rng)))
    assert [alert.repeat for alert in raised] == [0, 1, 2, 3]
    assert np.diff([alert.time for alert in raised]) == pytest.approx(60, abs=4)
    short = alarms.heard(alarms.smoke(seconds=10), rng)
    engine.ignore(engine.teach([short], "beeps")[0])
    for _ in range(5):
        engine.gap(600, "test")
        assert [alert.repeat for alert in dangers(engine.feed(short))] == [0]


def test_only_its_own_switch_silences_a_danger():
    samples = alarms.heard(alarms.smoke(seconds=10), np.random.default_rng(0))
    assert hear(samples, alerts=AlertSettings(enabled=False), dangers=DangerSettings(other_alarm=False))
    assert not hear(samples, dangers=DangerSettings(smoke_alarm=False))


def test_block_sizes_change_no_event():
    rng = np.random.default_rng(0)
    samples = np.concatenate([alarms.heard(make(), rng) for _, make in ALARMS.values()])
    whole, engine = Engine(EngineSettings()).feed(samples), Engine(EngineSettings())
    blocks = np.split(samples, np.sort(rng.integers(len(samples), size=400)))
    assert [event for block in blocks for event in engine.feed(block)] == whole
    assert len(dangers(whole)) >= 3
