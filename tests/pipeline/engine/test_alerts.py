import msgspec
import numpy as np
import pytest

from audiary_pipeline import events as e
from audiary_pipeline.alerts.threshold import threshold
from audiary_pipeline.engine import Engine
from audiary_pipeline.settings import AlertSettings, EngineSettings
from support.place import QUICK, Place, band, pulsed, tone, trained

ROUTINE = ["bell", "hiss", "drill"]
SLOW_REPEATS = EngineSettings(alerts=AlertSettings(learning_minutes=4))


def alerts(engine, *parts):
    return [event for event in engine.feed(np.concatenate(parts)) if isinstance(event, e.Alert)]


def test_nothing_is_raised_while_learning_or_by_the_routine():
    place, engine = Place(), Engine(QUICK)
    assert not alerts(engine, place.activity(ROUTINE, 100), place.sound("siren"), place.quiet(5))
    assert engine.learning_seconds_left == pytest.approx(240 - engine.seconds)
    events = engine.feed(place.activity(ROUTINE, 600))
    assert [event.time for event in events if isinstance(event, (e.SourceLearned, e.Alert))] == [240]


def test_each_new_sound_is_raised_promptly_however_close_they_come():
    place, engine, fold = trained()
    raised = alerts(
        engine, *(part for kind in ("siren", "taps", "growl") for part in (place.sound(kind), place.quiet(5)))
    )
    assert len(raised) == 3
    for alert, (start, *_) in zip(raised, place.truth[-3:], strict=True):
        assert 0 < alert.time - start < 2.5
        assert alert.score >= 1
        assert alert.sound in fold.sounds


def test_a_bang_in_an_empty_room_is_raised():
    place, engine = Place(), Engine(QUICK)
    assert (
        len(alerts(engine, place.quiet(300), place.play(0.05 * band(place.rng, 200, 7000, 0.2)), place.quiet(5))) == 1
    )


def test_a_happening_is_raised_once_and_only_separate_ones_make_it_routine():
    place, engine, _ = trained(settings=SLOW_REPEATS)
    counts = [len(alerts(engine, place.activity(["siren"], 60), place.activity(ROUTINE, 150))) for _ in range(5)]
    assert counts == [1, 1, 1, 0, 0]


def test_a_stranger_is_still_one_after_a_restart():
    place, engine, _ = trained()
    assert len(alerts(engine, place.sound("siren"), place.quiet(30))) == 1
    engine.close()
    engine = Engine(QUICK, saved=engine.save())
    engine.gap(600, "test")
    assert len(alerts(engine, place.activity(ROUTINE, 20), place.sound("siren"), place.quiet(5))) == 1


@pytest.mark.parametrize("duty", [0.5, 1])
def test_a_loud_alarm_that_goes_on_is_raised_again_and_again(duty):
    place, engine, _ = trained(settings=SLOW_REPEATS)
    raised = alerts(engine, place.play(0.1 * pulsed(tone(place.rng, 3100, 1000, harmonics=1), 1, duty)))
    assert [alert.repeat for alert in raised] == [0, 1, 2, 3, 4, 5]
    assert np.diff([alert.time for alert in raised]) == pytest.approx(180, abs=11)


@pytest.mark.parametrize("level", [0.001, 0.003])
def test_a_quiet_fan_becomes_background_after_one_alert_at_most(level):
    place, engine, _ = trained(settings=SLOW_REPEATS)
    samples = place.activity(ROUTINE, 600)
    events = engine.feed(samples + level * band(place.rng, 80, 1200, 700)[: len(samples)].astype(np.float32))
    assert sum(isinstance(event, e.Alert) for event in events) <= 1
    late = [it.end - it.start for it in events if isinstance(it, e.SoundEnded) and it.start > engine.seconds - 400]
    assert max(late) < 4


def test_an_ignored_sound_is_never_raised():
    place, engine, _ = trained()
    id, _ = engine.teach([Place(seed).sound("siren") for seed in range(4)], "toy")
    engine.ignore(id)
    assert not alerts(engine, place.sound("siren"), place.quiet(5))


def test_alerts_can_be_switched_off():
    place, engine, _ = trained(settings=msgspec.structs.replace(QUICK, alerts=AlertSettings(enabled=False)))
    assert not alerts(engine, place.sound("siren"), place.quiet(5))
    assert engine.learning_seconds_left == 0


@pytest.mark.parametrize("per_hour", [0.5, 2, 8])
@pytest.mark.parametrize("slope", [0.12, 0.18])
def test_the_threshold_gives_about_the_rate_asked_for(per_hour, slope):
    rates = []
    for seed in range(20):
        peaks = np.random.default_rng(seed).exponential(slope, 600)
        limit = threshold(list(zip(np.linspace(7200, 14400, 600), peaks, peaks, strict=True)), 14400, per_hour)
        rates.append(300 * np.exp(-limit / slope))
    assert 0.5 < np.mean(rates) / per_hour < 2
