import json
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from audiary import analyze
from audiary import events as ev
from audiary.cli import mode as command
from audiary.errors import AudiaryError
from audiary.modes import Modes
from audiary.settings import Settings
from audiary.settings.tagger import TaggerSettings
from audiary.state import default_state
from support.daemon import audiary
from support.happenings import ORIGIN
from support.integrations import idle_daemon
from support.recording import recording
from support.room import RATE, Hall, room

WORK = {"days": "Mon - Fri", "hours": "09:00-17:00"}


def modes(state=None, *schedule, **mode):
    return Modes(msgspec.convert({"timezone": "Europe/Paris", "mode": {"away": schedule, **mode}}, Settings), state)


def at(day, clock):
    """A day of March 2026, whose 2nd is a Monday and whose 29th begins summer time."""
    return datetime.fromisoformat(f"2026-03-{day:02}T{clock}").replace(tzinfo=ZoneInfo("Europe/Paris")).timestamp()


def test_away_takes_effect_after_the_time_to_leave_and_outlasts_a_restart(tmp_path):
    [event] = modes(tmp_path).set("away", at(2, "08:00"))
    assert event.leave_until.timestamp() == at(2, "08:05")
    again = modes(tmp_path)
    assert not again.set("away", at(2, "08:04"))  # which gives no more time
    assert [again.is_away(at(2, clock)) for clock in ("07:00", "08:04", "08:05")] == [False, False, True]


def test_the_schedule_switches_and_the_user_overrules_it_until_it_next_says_away(tmp_path):
    place = modes(tmp_path, WORK)
    assert [event.mode for event in place.follow_clock(at(2, "09:00"))] == ["away"]
    place.set("home", at(2, "12:00"))
    moments = at(2, "13:00"), at(3, "10:00"), at(3, "17:00"), at(7, "10:00")
    assert [modes(tmp_path, WORK).is_away(moment) for moment in moments] == [False, True, False, False]


def test_the_schedule_never_ends_a_holiday():
    place = modes(None, WORK)
    place.follow_clock(at(2, "09:30"))
    place.set("away", at(2, "10:00"))
    assert not place.follow_clock(at(2, "18:00"))
    assert place.is_away(at(7, "12:00"))


@given(st.integers(0, 14 * 24 * 60))
def test_a_schedule_goes_by_the_clocks_over_midnight_and_summer_time(minute):
    moment = at(23, "00:00") + 60 * minute
    local = datetime.fromtimestamp(moment, ZoneInfo("Europe/Paris"))
    wanted = (local.weekday(), local.hour >= 22) == (5, True) or (local.weekday(), local.hour < 6) == (6, True)
    assert modes(None, {"days": "sat", "hours": "22:00-06:00"}, leave_minutes=0).is_away(moment) == wanted


def test_neither_a_clock_that_is_set_back_nor_a_damaged_file_ends_away(tmp_path):
    modes(tmp_path).set("away", at(9, "08:00"))
    (place := modes(tmp_path)).follow_clock(at(1, "08:00"))
    assert place.is_away(at(1, "08:00"))
    for damaged in '{"mo', '{"mode": "home", "moment": 1e300}':
        (tmp_path / "mode").write_text(damaged)
        assert modes(tmp_path).is_away(at(1, "08:00"))


@pytest.mark.parametrize("wrong", [60.0, at(1, "08:00")], ids=["1970", "a day behind"])
def test_a_boot_with_a_wrong_clock_does_not_undo_a_home_within_the_schedule(tmp_path, wrong):
    modes(tmp_path, WORK).set("home", at(2, "12:00"))
    place = modes(tmp_path, WORK)
    assert not place.follow_clock(wrong)
    assert not place.is_away(at(2, "12:05"))  # a source counts on from what it last heard
    assert not place.follow_clock(at(2, "12:10"))
    assert [event.mode for event in place.follow_clock(at(3, "09:00"))] == ["away"]


def test_a_clock_at_1970_switches_nothing_and_what_is_set_under_it_holds(tmp_path):
    modes(tmp_path, WORK).follow_clock(at(2, "09:00"))
    place = modes(tmp_path, WORK)
    assert not place.follow_clock(60.0)
    assert (place.status(60.0).mode, place.status(60.0).leave_until) == ("away", None)
    place.set("home", 70.0)
    assert not place.follow_clock(at(2, "12:10"))


def test_someone_who_may_not_reach_the_system_service_is_told_and_gets_no_journal(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "SYSTEM_STATE", tmp_path)
    with pytest.raises(AudiaryError, match="join the group"):
        command.mode("away")
    assert not default_state().exists()


def test_days_that_are_misspelt_are_refused():
    with pytest.raises(msgspec.ValidationError, match="not days of the week"):
        modes(None, {"days": "mon-fry"})


def test_the_command_works_with_the_daemon_stopped_or_running(tmp_path):
    assert "Nothing is listening" in audiary("mode", "away", "--state", tmp_path).stderr
    with idle_daemon(tmp_path) as daemon:
        assert json.loads(audiary("mode", "--json", "--state", tmp_path).stdout)["mode"] == "away"
        assert audiary("mode", "home", "--state", tmp_path).stdout == "home\n"
        assert not daemon.modes.is_away(time.time() + 3600)
        assert [event.mode for event in daemon.reader.replay(0)] == ["away", "home"]


def away_from(minute):
    return {"away": [{"hours": f"00:{minute:02}-08:00"}], "leave_minutes": 0}


def seconds(alerts):
    return [(alert.start - ORIGIN) / timedelta(seconds=1) for alert in alerts]


def test_rules_are_always_urgent_and_unusual_sounds_only_while_away(tmp_path):
    rules = {"sound": "pump", "cooldown_minutes": 0}, {"name": "alone", "sound": "pump", "mode": "away"}
    with Hall(tmp_path, *rules, taught=["pump"], mode=away_from(1)) as hall:
        hall.hear(90, (10, "pump", 5), (70, "pump", 5))
        hall.station.emit([ev.Alert(time=time, start=time, end=time) for time in (30.0, 80.0)])
    assert seconds(alert for alert in hall.alerts() if alert.rule == "alone") == pytest.approx([70], abs=0.5)
    assert [alert.urgent for alert in hall.alerts()] == [True] * 3
    stored = hall.journal.reader.alerts()
    assert [alert.urgent for alert in stored if alert.reason == "unusual"] == [False, True]


def test_the_wait_of_an_absence_begins_with_its_mode(tmp_path):
    rule = {"sound": "pump", "absent_minutes": 1, "mode": "away"}
    with Hall(tmp_path, rule, taught=["pump"], mode=away_from(2), block=10) as hall:
        assert hall.hear(200, (5, "pump", 5)).times() == pytest.approx([181.2], abs=0.3)


def test_a_familiar_sound_of_people_is_one_urgent_incident_while_away(tmp_path):
    with Hall(tmp_path, taught=["pump"], mode=away_from(1) | {"people": ["Pump"]}, block=10) as hall:
        hall.hear(420, *((start, "pump", 5) for start in (10, 70, 130, 250, 400)))
    found = [event for event in hall.events if isinstance(event, ev.Alert) and event.reason == "people"]
    assert [(alert.urgent, alert.label, alert.repeat) for alert in found] == [(True, "pump", 0), (True, "pump", 1)]
    assert seconds(found) == pytest.approx([70, 400], abs=0.5)


def test_noises_that_go_on_from_home_into_away_are_no_fault(tmp_path):
    with Hall(tmp_path, mode=away_from(1), block=10) as hall:
        hall.hear(62).station.emit(
            [
                ev.SoundEnded(time=start + 0.8, start=start, end=start + 0.8, sound=None, level=-30)
                for start in (59, 60.2)
            ]
        )
        assert not hall.station.faults


def test_with_the_model_one_sentence_is_a_sign_of_people_and_rain_is_none(shared):
    samples = room(40)
    for start, label in (10, "rain"), (25, "speech"):
        heard = recording(shared, label)[: 4 * RATE]
        samples[start * RATE :][: len(heard)] += 3 * heard
    settings = replace(modes(None, {}).settings, tagger=TaggerSettings(model=shared / "models/yamnet.tflite"))
    [alert] = analyze(samples, RATE, settings=settings).alerts
    assert (alert.reason, alert.label, alert.urgent) == ("people", "speech", True)
    assert 25 < alert.at < 30


def test_away_may_hold_for_some_rooms_only_and_that_is_kept(tmp_path):
    now = 1_800_000_000.0
    Modes(Settings(), tmp_path).set("away", now, ("hall", "shed"))
    modes, later = Modes(Settings(), tmp_path), now + 3600
    assert [modes.is_away(later, *where) for where in [("home", "hall"), ("home", "bedroom"), ("shed", None)]] == [
        True,
        False,
        True,
    ]
    assert modes.since("home", later, "home", "bedroom") is not None
    [changed] = modes.set("away", later)
    assert (changed.only, modes.is_away(later + 3600, "home", "bedroom")) == ((), True)
