import msgspec
import numpy as np
import pytest

from audiary_pipeline import events as e
from audiary_pipeline.alerts.novelty import CAPACITIES, HEARD, Amid, Routine
from audiary_pipeline.alerts.presence import Presence
from audiary_pipeline.alerts.threshold import BEAT, threshold
from audiary_pipeline.engine import Engine
from audiary_pipeline.settings import AlertSettings, EngineSettings
from audiary_pipeline.sounds.model import Space
from audiary_pipeline.units import RATE
from audiary_pipeline.vectors import WIDEST
from support.place import QUICK, Place, band, pulsed, tone, trained

ROUTINE = ["bell", "hiss", "drill"]
SLOW_REPEATS = EngineSettings(alerts=AlertSettings(learning_minutes=4))


def alerts(engine, *parts):
    return [event for event in engine.feed(np.concatenate(parts)) if isinstance(event, e.Alert)]


def restarted(engine, seconds, settings=QUICK):
    engine.close()
    engine = Engine(settings, saved=engine.save())
    engine.gap(seconds, "test")
    return engine


def test_nothing_is_raised_while_learning_or_by_the_routine():
    place, engine = Place(), Engine(QUICK)
    assert not alerts(engine, place.activity(ROUTINE, 100), place.sound("siren"), place.quiet(5))
    assert engine.learning_seconds_left == pytest.approx(240 - engine.seconds, abs=10)
    events = engine.feed(place.activity(ROUTINE, 600))
    assert [event.time for event in events if isinstance(event, (e.SourceLearned, e.Alert))] == [240]


def test_each_new_sound_is_raised_promptly_in_a_busy_place():
    place, engine, fold = trained()
    raised = alerts(
        engine, *(part for kind in ("siren", "taps", "growl") for part in (place.sound(kind), place.quiet(5)))
    )
    assert len(raised) == 3
    for alert, (start, *_) in zip(raised, place.truth[-3:], strict=True):
        assert 0 < alert.time - start < 2.5
        assert alert.score >= 1
        assert alert.sound in fold.sounds
        assert not alert.urgent


def test_a_bang_in_an_empty_room_is_raised():
    place, engine = Place(), Engine(QUICK)
    assert (
        len(alerts(engine, place.quiet(300), place.play(0.05 * band(place.rng, 200, 7000, 0.2)), place.quiet(5))) == 1
    )


def test_the_first_morning_is_one_alert_and_its_sounds_are_known_from_then_on():
    place, engine = Place(), Engine(QUICK)
    morning = place.quiet(250), place.activity(["bell", "hiss"], 60), place.activity([*ROUTINE, "taps"], 400)
    assert len(alerts(engine, *morning)) == 1
    assert not alerts(engine, place.quiet(200), place.sound("drill"), place.quiet(1000))
    assert len(alerts(engine, place.sound("siren"), place.quiet(5))) == 1


def test_someone_who_sits_and_makes_a_sound_now_and_then_is_about_through_longer_pauses():
    presence = Presence()
    presence.note_sign(0)
    assert presence.about(100)
    assert not presence.about(400)
    for time in (400, 500, 700):
        presence.note_sign(time)
    assert presence.about(1400)
    for step in range(30):
        presence.hear(1400 + step / 2, 30)
    assert presence.bustle
    assert not presence.about(1800)


def test_a_sound_does_not_excuse_itself_by_passing_for_a_sign_of_someone():
    presence = Presence()
    presence.note_sign(1000)
    assert presence.about(1002)
    assert not presence.settled(1002)
    assert presence.settled(1030)


def test_the_routine_keeps_a_rare_sound_through_any_amount_of_others_and_stays_bounded():
    rng, routine = np.random.default_rng(0), Routine()
    routine.use(Space.of(np.zeros(WIDEST), np.eye(WIDEST), 1000), np.zeros((0, WIDEST)), np.zeros((0, WIDEST)))
    heard = np.zeros(3001, HEARD)
    heard["vector"], heard["last"] = rng.integers(-40, 40, (len(heard), WIDEST)), np.arange(len(heard))
    heard["amid"][1:] = Amid.BUSTLE
    for some in np.array_split(np.concatenate([heard, heard[-50:]]), 100):
        routine.learn(some)
    assert len(routine.heard) == 1 + CAPACITIES[Amid.BUSTLE]
    rare, forgotten, recent = routine.distances(heard["vector"][[0, 1, -1]])
    assert rare.quiet < -3 < 0 < forgotten.angle
    assert recent.bustle < -3 < 0 < recent.quiet


def test_an_incident_is_raised_once_and_only_separate_ones_make_it_routine():
    place, engine, _ = trained(settings=SLOW_REPEATS)
    counts = [len(alerts(engine, place.activity(["siren"], 60), place.activity(ROUTINE, 150))) for _ in range(4)]
    assert counts == [1, 1, 0, 0]


def test_a_sound_that_was_raised_is_still_unusual_after_a_restart():
    place, engine, _ = trained()
    assert len(alerts(engine, place.sound("siren"), place.quiet(30))) == 1
    assert len(alerts(restarted(engine, 600), place.activity(ROUTINE, 20), place.sound("siren"), place.quiet(5))) == 1


@pytest.mark.parametrize("wait", [5, 200])
def test_a_sound_that_the_user_calls_normal_is_not_raised_again(wait):
    place, engine, _ = trained()
    (alert,) = alerts(engine, place.sound("siren"), place.activity(ROUTINE, wait))
    engine.accept(alert.vector, alert.start, alert.end)
    engine = restarted(engine, 86400)
    assert not alerts(engine, place.activity(ROUTINE, 20), place.sound("siren"), place.quiet(10))
    assert alerts(engine, place.sound("growl"), place.quiet(130))
    engine.accept(alert.vector, alert.start, alert.end, normal=False)
    assert alerts(engine, place.activity(ROUTINE, 20), place.sound("siren"), place.quiet(10))


def test_what_follows_a_normal_sound_is_still_unusual():
    place, engine, _ = trained()
    (alert,) = alerts(engine, place.sound("siren"), place.sound("growl"), place.activity(ROUTINE, 200))
    engine.accept(alert.vector, alert.start, alert.end)
    (later,) = alerts(engine, place.sound("siren"), place.sound("growl"), place.quiet(5))
    assert later.start == pytest.approx(place.truth[-1][0], abs=1)


def test_a_danger_is_not_also_unusual():
    place, engine, _ = trained()
    engine.yield_to(e.Alert(time=engine.seconds, start=engine.seconds - 1, end=engine.seconds, reason="danger"))
    assert not alerts(engine, place.activity(["siren"], 100))


@pytest.mark.parametrize("duty", [0.5, 1])
def test_a_loud_sound_that_goes_on_is_raised_again_less_and_less_often(duty):
    place, engine, _ = trained()
    raised = alerts(engine, place.play(0.1 * pulsed(band(place.rng, 900, 1800, 460), 1, duty)))
    assert [alert.repeat for alert in raised] == [0, 1, 2, 3]
    assert np.diff([alert.time for alert in raised]) == pytest.approx([60, 120, 240], abs=2)
    assert len({alert.start for alert in raised}) == 1


def test_a_machine_that_changes_and_stays_changed_is_raised_once():
    place, engine = Place(), Engine(QUICK)

    def machine(seconds, gain=1.0):
        return gain * place.play(0.01 * band(place.rng, 100, 7000, seconds) + 0.005 * tone(place.rng, 150, seconds))

    assert not alerts(engine, machine(400), machine(30, 0.75), machine(150))
    start = engine.seconds
    (alert,) = alerts(engine, machine(400, 0.75))
    assert alert.label == "change in the steady sound"
    assert 50 < alert.time - start <= 120


def test_an_ignored_sound_is_never_raised():
    place, engine, _ = trained()
    id, _ = engine.teach([Place(seed).sound("siren") for seed in range(4)], "toy")
    engine.ignore(id)
    assert not alerts(engine, place.sound("siren"), place.quiet(5))


def test_time_with_alerts_switched_off_raises_nothing_and_is_no_learning():
    place, engine, _ = trained(settings=msgspec.structs.replace(QUICK, alerts=AlertSettings(enabled=False)))
    assert not alerts(engine, place.sound("siren"), place.quiet(5))
    assert engine.learning_seconds_left == 0
    assert restarted(engine, 1).learning_seconds_left == 240


@pytest.mark.parametrize("bits", [0, 1])
def test_a_dead_microphone_is_no_learning(bits):
    engine = Engine(QUICK)
    engine.feed(np.random.default_rng(0).choice([-bits, bits], 100 * RATE).astype(np.float32) / 32768)
    assert engine.learning_seconds_left == 240


def test_erased_time_must_be_learned_again():
    place, engine, _ = trained(seconds=300)
    engine.erase(10, 30)
    assert engine.learning_seconds_left == 0
    engine.erase(0, engine.seconds)
    assert engine.learning_seconds_left == 240
    events = engine.feed(place.activity(ROUTINE, 300))
    assert [type(event) for event in events if isinstance(event, (e.SourceLearned, e.Alert))] == [e.SourceLearned]


@pytest.mark.parametrize("per_hour", [0.5, 2, 8])
@pytest.mark.parametrize("slope", [0.1, 0.2])
def test_the_threshold_gives_about_the_rate_asked_for(per_hour, slope):
    beats, rates = np.zeros(1440, BEAT), []
    for seed in range(20):
        beats["novelty"] = np.random.default_rng(seed).exponential(slope, len(beats))
        rates.append(360 * np.exp(-threshold(beats, AlertSettings(false_per_hour=per_hour), 14400) / slope))
    assert 0.5 < np.mean(rates) / per_hour < 2
