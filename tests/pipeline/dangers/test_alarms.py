import numpy as np
import pytest

from audiary_pipeline.dangers.guard import Guard
from audiary_pipeline.settings import AlertSettings, DangerSettings, EngineSettings
from support import alarms
from support.alarms import RATE, guarded

START = 3.0
ALARMS = {
    "smoke": ("smoke alarm", lambda: alarms.smoke(seconds=12)),
    "slow smoke": ("smoke alarm", lambda: alarms.smoke(3400, 1.1, 1.1, seconds=12)),
    "quick smoke that fades": ("smoke alarm", lambda: alarms.smoke(2800, 0.9, 0.9, seconds=12, decay_db=8)),
    "low smoke": ("smoke alarm", lambda: alarms.smoke(520, seconds=12)),
    "smoke of an odd pitch": ("smoke alarm", lambda: alarms.smoke(1500, seconds=12, square=False)),
    "carbon monoxide": ("carbon-monoxide alarm", lambda: alarms.carbon_monoxide(seconds=12)),
    "low carbon monoxide": ("carbon-monoxide alarm", lambda: alarms.carbon_monoxide(520, 1.05, 4.6, seconds=12)),
    "continuous": ("alarm", lambda: alarms.continuous(seconds=12)),
    "low continuous": ("alarm", lambda: alarms.continuous(520, seconds=12)),
    "fast beeps": ("alarm", lambda: alarms.beeps(3300, 0.15, 0.1, seconds=12)),
    "slow sweep": ("alarm", lambda: alarms.sweep(per_second=1.3, seconds=12)),
    "fast sweep": ("alarm", lambda: alarms.sweep(2400, 3800, 6, seconds=12, back=True)),
    "German siren": ("alarm", lambda: alarms.sweep(1200, 500, 1, seconds=12)),
    "British two tones": ("alarm", lambda: alarms.wave(np.tile(np.repeat([800.0, 970.0], RATE // 4), 24))),
    "comb of tones": ("smoke alarm", lambda: sum(alarms.smoke(430 * n, seconds=12, square=False) for n in (5, 6, 7))),
}
HARMLESS = {
    "microwave": lambda: alarms.beeps(2700, 0.5, 0.5, 3, 20),
    "five beeps": lambda: alarms.beeps(2700, 0.5, 0.5, 5, 20),
    "reversing": lambda: alarms.beeps(1100, 0.35, 0.35),
    "alarm clock": lambda: alarms.beeps(4096, 1 / 16, 1 / 16, 4, 0.5),
    "telephone": lambda: alarms.sweep(1300, 1700, 12) * (np.arange(20 * RATE) / RATE % 6 < 2),
    "flat battery": lambda: alarms.beeps(3100, 0.08, 5.7),
    "long beeps": lambda: alarms.beeps(3100, 0.7, 5),
    "passing ambulance": lambda: alarms.sweep(650, 1500, 3, seconds=6, back=True),
}


def hear(samples, **settings):
    return guarded(Guard(EngineSettings(**settings)), samples)


@pytest.mark.parametrize("room", [(0.3, 3), (0.7, -10, 1500)], ids=["same room", "another room"])
@pytest.mark.parametrize("name", ALARMS)
def test_an_alarm_is_raised_in_time(name, room):
    label, make = ALARMS[name]
    rng = np.random.default_rng(0)
    (alert,) = hear(alarms.heard(alarms.in_room(make(), rng, *room), rng, -36, START))
    assert (alert.label, alert.urgent, alert.repeat) == (label, True, 0)
    assert alert.time - START <= (11 if label == "alarm" else 8)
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
    assert hear(alarms.heard(alarms.smoke(seconds=12), rng, -34, over=alarms.at_level(tune, -34)))


def test_repeats_back_off_and_stop_and_a_later_alarm_is_new():
    rng, guard = np.random.default_rng(0), Guard(EngineSettings())
    raised = guarded(guard, alarms.heard(alarms.smoke(seconds=1500), rng))
    assert [alert.repeat for alert in raised] == [0, 1, 2, 3]
    assert np.diff([alert.time for alert in raised]) == pytest.approx([60, 180, 540], abs=4)
    assert [alert.repeat for alert in guarded(guard, alarms.heard(alarms.smoke(seconds=12), rng))] == [0]


def test_a_gas_alarm_that_has_slowed_to_once_a_minute():
    samples = alarms.heard(alarms.carbon_monoxide(pause=59.2, seconds=70), np.random.default_rng(0))
    assert [alert.label for alert in hear(samples)] == ["carbon-monoxide alarm"]


@pytest.mark.parametrize("phase", range(6))
def test_a_smoke_alarm_through_drop_outs(phase):
    samples = alarms.heard(alarms.smoke(seconds=12), np.random.default_rng(0))
    assert hear(samples * ((np.arange(len(samples)) / RATE + phase) % 6 > 1.2))


def test_every_channel_is_guarded_and_one_alarm_is_one_alert():
    rng = np.random.default_rng(0)
    alarm = alarms.heard(alarms.smoke(seconds=12), rng, -36)
    assert len(hear([0.2 * rng.standard_normal(len(alarm)), alarm, alarm])) == 1


def test_a_harmless_whine_silences_only_itself_and_hides_no_smoke_alarm():
    rng, guard = np.random.default_rng(0), Guard(EngineSettings())
    whine = alarms.heard(alarms.continuous(2900, 600), rng, -32)
    raised = guarded(guard, whine)
    assert 1 <= len(raised) <= 4
    guard.harmless = [raised[0].vector]
    assert not guarded(guard, whine[: 60 * RATE])
    assert guarded(guard, alarms.heard(alarms.continuous(3300), rng))
    whine[500 * RATE :][: 12 * RATE] += alarms.at_level(alarms.smoke(2900 * 1.1, seconds=12), -38)
    for samples in (whine, alarms.heard(alarms.smoke(2900, seconds=12), rng)):
        [alert] = guarded(guard, samples)
        assert (alert.label, alert.vector) == ("smoke alarm", b"")


def test_two_smoke_alarms_out_of_step_can_never_be_called_harmless():
    both = alarms.smoke(seconds=14) + np.roll(alarms.smoke(3050, seconds=14), int(1.3 * RATE))
    [alert] = hear(alarms.heard(both, np.random.default_rng(0)))
    assert not alert.vector


def test_only_its_own_switch_silences_a_danger():
    samples = alarms.heard(alarms.smoke(seconds=12), np.random.default_rng(0))
    assert hear(samples, alerts=AlertSettings(enabled=False), dangers=DangerSettings(other_alarm=False))
    assert not hear(samples, dangers=DangerSettings(smoke_alarm=False))


def test_block_sizes_change_no_event():
    rng = np.random.default_rng(0)
    samples = np.concatenate([alarms.heard(make(), rng) for _, make in ALARMS.values()])
    whole = hear(samples)
    assert guarded(Guard(EngineSettings()), samples, np.sort(rng.integers(len(samples), size=400))) == whole
    assert len(whole) >= 3
