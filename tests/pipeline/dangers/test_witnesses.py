import numpy as np

from audiary_pipeline.dangers.witnesses import Witnesses
from audiary_pipeline.events import Alert
from audiary_pipeline.settings import Room
from support import alarms
from support.flat import ROOMS, flat, ticks_of


def danger(label="smoke alarm", seconds=7.0, urgent=True):
    return Alert(time=0.0, start=-seconds, end=0.0, reason="danger", label=label, urgent=urgent)


def witnesses(apart=False):
    return Witnesses([Room(name) for name in ROOMS], lambda a, b: apart and a != b)


def test_the_room_is_named_although_it_lags_and_another_was_first():
    place, ticks = witnesses(), ticks_of(flat(27, [(20, 0.1 * alarms.smoke(), "living")], lags=(0, 4, 0)))
    for room in range(3):
        place.hear(room, np.ascontiguousarray(ticks[:, room]), 27)
    assert place.admit(2, danger("alarm"), 27).room == "living"
    assert place.admit(1, danger(), 31) is None


def test_reminders_come_once_and_go_on_when_the_first_room_dies():
    place, raised = witnesses(), [(0, 7), (1, 9), (0, 67), (1, 69), (1, 249), (1, 789)]
    told = [(now, alert.repeat) for room, now in raised if (alert := place.admit(room, danger(seconds=now), now))]
    assert told == [(7, 0), (67, 1), (249, 2), (789, 3)]
    assert place.admit(0, danger(), 1000).repeat == 0


def test_another_danger_a_surer_one_and_one_in_a_room_apart_are_all_told():
    place = witnesses()
    assert place.admit(0, danger(), 7)
    assert place.admit(1, danger("carbon-monoxide alarm"), 8)
    assert place.admit(0, danger("breaking glass", 1, urgent=False), 9)
    assert place.admit(1, danger("breaking glass", 1), 9.5).urgent
    shed = witnesses(apart=True)
    assert [shed.admit(room, danger(), 7).room for room in (0, 1)] == list(ROOMS[:2])
