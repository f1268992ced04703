from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx  # noqa: PT013

from audiary import events as ev
from audiary.describing import alert_headline
from audiary.settings.rules import Rule
from audiary.sources.timekeeper import Move
from support.happenings import ORIGIN
from support.room import RATE, Hall

ONSET = 0.6  # the first half second of a sound may go unrecognised
KETTLE, PUMP = {"sound": "Kettle", "cooldown_minutes": 0}, {"sound": "pump", "absent_minutes": 1}


def test_a_named_sound_fires_once_while_it_goes_on(tmp_path):
    with Hall(tmp_path, KETTLE, taught=["kettle", "dog"], block=0.1) as hall:
        hall.hear(17, (5, "dog"), (15, "kettle", 2))
        (alert,) = hall.alerts()
        assert (alert.reason, alert.rule, alert.name) == ("sound", "Kettle", "kettle")
        assert hall.hear(20, (0, "kettle", 10)).times() == approx([16.2], abs=ONSET)


def test_a_minimum_duration_spans_short_pauses_only(tmp_path):
    with Hall(tmp_path, KETTLE | {"min_seconds": 5}, taught=["kettle"], block=0.1) as hall:
        hall.hear(30, (5, "kettle", 4.5), (14, "kettle", 3), (21, "kettle", 3))
        assert not hall.alerts()
        hall.hear(7, (0, "kettle", 3), (4, "kettle", 3))
        assert hall.times() == approx([36.2], abs=ONSET)


def test_the_cool_down_outlasts_a_restart(tmp_path):
    rule = KETTLE | {"cooldown_minutes": 1}
    with Hall(tmp_path, rule, taught=["kettle"]) as hall:
        assert hall.hear(30, (5, "kettle"), (20, "kettle")).times() == approx([6.2], abs=ONSET)
    with Hall(tmp_path, rule, at=40) as hall:
        assert hall.hear(50, (5, "kettle"), (40, "kettle")).times() == approx([81.2], abs=ONSET)


def test_the_hours_are_local_and_a_sound_may_run_into_them(tmp_path):
    rule = KETTLE | {"hours": "22:00-06:00"}
    with Hall(tmp_path, rule, taught=["kettle"], at=21 * 3600 - 30, timezone="Europe/Paris") as hall:
        hall.hear(50, (5, "kettle"), (26, "kettle", 8))
    assert hall.times() == approx([21 * 3600 + 1.2], abs=0.01)


def test_a_level_is_calibrated_and_must_last(tmp_path):
    rule = {"above_db": 70, "min_seconds": 3, "cooldown_minutes": 0}
    with Hall(tmp_path, rule, engine={"calibration_db": 100}) as hall:
        hall.hear(32, (5, "pump", 5), (15, "kettle", 2), (30, "kettle", 2))
        hall.station.gap(1, "stalled")
        hall.hear(20, (0, "kettle", 2), (10, "kettle", 6))
    (alert,) = hall.alerts()
    assert (alert.reason, alert.rule, alert.level) == ("level", "above 70 dB for 3 s", approx(76, abs=2))
    assert hall.times() == approx([46], abs=0.15)


def test_what_goes_on_is_raised_again(tmp_path):
    with Hall(tmp_path, {"above_db": -100}, block=10) as hall:
        hall.hear(610)
    assert [alert.repeat for alert in hall.alerts()] == [0, 1]


def test_the_size_of_blocks_changes_no_alert(tmp_path):
    found = []
    for block in (0.1, 0.73, 10):
        rules = KETTLE, KETTLE | {"min_seconds": 3}, {"above_db": -30}, PUMP | {"absent_minutes": 0.25}
        with Hall(tmp_path / str(block), *rules, taught=["kettle", "pump"], block=block) as hall:
            hall.hear(70, (3, "pump"), (11, "kettle", 6), (25, "pump"), (50, "kettle", 1), (69, "kettle"))
        found.append([(alert.rule, alert.time, alert.start, alert.level) for alert in hall.alerts()])
    assert len(found[0]) == 6
    assert found[0] == found[1] == found[2]


def test_a_rule_follows_its_name(tmp_path, caplog):
    with Hall(tmp_path, {"sound": "tea", "cooldown_minutes": 0}, taught=["kettle"]) as hall:
        assert 'no sound is named "tea"' in caplog.text
        (kettle,) = hall.journal.reader.sounds()
        for name in ("tea", None):
            hall.hear(15, (5, "kettle"))
            hall.station.emit([ev.SoundNamed(time=datetime.now(UTC), sound=kettle.id, name=name)])
        hall.hear(15, (5, "kettle"))
    assert hall.times() == approx([21.2], abs=ONSET)
    assert 'no sound is now "tea"' in caplog.text


def test_an_absence_is_raised_once_until_the_sound_is_back(tmp_path):
    with Hall(tmp_path, PUMP, taught=["pump"]) as hall:
        hall.hear(330, (10, "pump", 5), (60, "pump", 5), (260, "pump", 5))
    assert hall.times() == approx([126.2, 326.2], abs=0.3)
    alert = hall.alerts()[0]
    assert (alert.reason, alert.name, (alert.start - ORIGIN).total_seconds()) == (
        "absence",
        "pump",
        approx(65, abs=0.3),
    )


@pytest.mark.parametrize("error", [3600, -3600])
def test_a_correction_of_the_clock_neither_hastens_nor_delays_an_absence(tmp_path, error):
    with Hall(tmp_path, PUMP, taught=["pump"], at=error) as hall:
        hall.hear(40, (10, "pump", 5))
        hall.station.timekeeper.start(None, None)
        hall.station._redate(Move(ORIGIN.timestamp() + error - 1, ORIGIN.timestamp() + error + 41, -error))
        hall.hear(110, (20, "pump", 5))
    assert hall.times() == approx([126.2], abs=0.3)


def test_a_gap_is_not_silence(tmp_path):
    with Hall(tmp_path, PUMP, taught=["pump"]) as hall:
        hall.hear(30, (5, "pump", 5))
        hall.station.gap(1000, "stalled")
        hall.hear(50)
    assert hall.times() == approx([1071.2], abs=0.3)


@pytest.mark.parametrize("crash", [False, True])
def test_a_restart_neither_resets_the_wait_nor_repeats_the_alert(tmp_path, crash):
    rule = PUMP | {"absent_minutes": 3}
    hall = Hall(tmp_path, rule, taught=["pump"]).hear(15, (5, "pump", 5))
    hall.write(save=True)
    hall.hear(105.5)
    hall.journal.close() if crash else hall.__exit__()
    with Hall(tmp_path, rule, at=5000) as hall:
        assert hall.hear(100).times() == approx([5071.2 if crash else 5070.7], abs=0.3)
    with Hall(tmp_path, rule, at=9000) as hall:
        assert not hall.hear(200).alerts()


def test_the_wait_for_a_taught_sound_begins_with_the_listening(tmp_path):
    with Hall(tmp_path, PUMP, taught=["pump"]) as hall:
        hall.hear(20)
    with Hall(tmp_path, PUMP, at=100) as hall:
        assert hall.hear(50).times() == approx([141.2], abs=0.3)


def test_a_reload_does_not_reset_the_wait(tmp_path):
    with Hall(tmp_path, taught=["pump"]) as hall:
        hall.hear(120, (5, "pump", 5))
        hall.station.reload(replace(hall.settings, rules=(Rule(sound="pump", absent_minutes=3),)))
        assert hall.hear(100).times() == approx([191.2], abs=0.3)


def test_only_the_rules_hours_count_towards_an_absence(tmp_path):
    with Hall(tmp_path, PUMP | {"hours": "00:03-08:00"}, taught=["pump"]) as hall:
        assert hall.hear(250, (5, "pump", 5)).times() == approx([241.2], abs=0.3)


def test_a_pump_that_never_pauses_is_not_absent_until_it_stops(tmp_path):
    with Hall(tmp_path, PUMP, taught=["pump"], block=10) as hall:
        assert not hall.hear(900, (20, "pump", 880)).alerts()
    with Hall(tmp_path, PUMP, at=1000, block=10) as hall:
        hall.hear(300, (0, "pump", 200))
    assert hall.times() == approx([1260], abs=12)


def test_a_room_that_sounds_like_the_fan_does_not_pass_for_it(tmp_path):
    with Hall(tmp_path, PUMP | {"sound": "fan"}, taught=["fan"], block=10) as hall:
        hall.hear(200, (10, "fan", 10), (50, "fan", 10))
    assert hall.times() == approx([121.2], abs=0.6)


def test_a_wait_may_be_longer_than_the_window(tmp_path):
    with Hall(tmp_path, PUMP | {"absent_minutes": 12}, taught=["pump"], block=10, engine={"window_minutes": 5}) as hall:
        assert hall.hear(770, (30, "pump", 10)).times() == approx([761.2], abs=0.3)


@pytest.mark.parametrize(
    ("seconds", "quieter", "sure", "resets"),
    [(5, 0, 0.9, True), (5, 20, 0.9, False), (0.3, 0, 0.9, False), (5, 0, 0.2, False)],
)
@pytest.mark.parametrize("restart", [False, True])
def test_only_a_clear_and_sure_occurrence_ends_an_absence(tmp_path, seconds, quieter, sure, resets, restart):
    rule = PUMP | {"absent_minutes": 4}
    hall = Hall(tmp_path, rule, taught=["pump"], block=10).hear(210, (5, "pump", 5))
    [clear] = hall.journal.reader.occurrences()
    hall.station.settle()  # so that no refit revises the made-up one away
    end, level = 200.0 + seconds, clear.level - quieter
    hall.station.emit([ev.SoundEnded(time=end, start=200.0, end=end, sound=clear.sound, level=level, sure=sure)])
    if restart:
        hall.__exit__()
        hall = Hall(tmp_path, rule, at=210, block=10)
    with hall:
        [alert] = hall.hear(250).alerts()
    assert (alert.start - ORIGIN).total_seconds() == approx(end if resets else 10, abs=0.3)


def test_an_absence_may_ask_for_a_least_length(tmp_path):
    with Hall(tmp_path, PUMP | {"min_seconds": 8}, taught=["pump"], block=10) as hall:
        assert hall.hear(90, (5, "pump", 10), (50, "pump", 4)).times() == approx([76.2], abs=0.3)


def test_a_source_that_stays_down_is_told_once_when_the_wait_would_have_run_out(tmp_path):
    with Hall(tmp_path, PUMP | {"absent_minutes": 10}, taught=["pump"], block=10) as hall:
        hall.hear(130, (5, "pump", 5))
        for second in range(130, 2000, 10):
            hall.station.stay_down(ORIGIN + timedelta(seconds=second))
        hall.write()
    [alert] = hall.alerts()
    assert (alert.urgent, alert_headline(alert)) == (True, "no pump for 10 min (not checked: the source is down)")
    assert hall.times() == approx([610], abs=10)


def test_a_muted_microphone_is_no_absence_and_the_rule_says_that_it_was_not_checked(tmp_path):
    with Hall(tmp_path, {"sound": "pump", "absent_minutes": 1}, taught=["pump"], block=10) as hall:
        hall.hear(20, (5, "pump", 5)).station.muted_since = 20.0
        for _ in range(15):
            hall.station.hear(np.zeros(10 * RATE, np.float32))
        hall.station.muted_since = None
        hall.hear(70)
    assert [alert.label for alert in hall.alerts()] == ["the source is down", None]
    assert hall.times()[1] == approx(221.2, abs=1)


def test_a_microphone_that_is_muted_again_and_again_does_not_put_the_rule_off(tmp_path):
    with Hall(tmp_path, {"sound": "pump", "absent_minutes": 1}, taught=["pump"], block=10) as hall:
        for _ in range(3):
            hall.hear(2).station.muted_since = hall.station.seconds
            for _ in range(4):
                hall.station.hear(np.zeros(10 * RATE, np.float32))
            hall.station.muted_since = None
    assert [alert.label for alert in hall.alerts()] == ["the source is down"]
