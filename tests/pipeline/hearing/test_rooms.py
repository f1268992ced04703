from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from audiary_pipeline import events as e
from audiary_pipeline.engine import Engine
from audiary_pipeline.features.layout import WIDTH
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.hearing.aligning import Aligner
from audiary_pipeline.settings import EngineSettings, Room
from support.flat import ROOMS, flat, rounds, ticks_of
from support.place import Fold

PLAYED = rounds(16)


@cache
def usual():
    return ticks_of(flat(160, PLAYED))


def engine():
    return Engine(EngineSettings(), rooms=[Room(name) for name in ROOMS])


def told(ticks, cuts=()):
    place = engine()
    events = [event for part in np.split(ticks, sorted(cuts)) for event in place.feed_ticks(part)]
    return Fold().add(events + place.close()).events


def rooms_at(events, start):
    ended = (it for it in events if isinstance(it, e.SoundEnded))
    return sorted({it.room for it in ended if it.start < start + 2 and it.end > start + 0.5})


def aligned(mixes, cuts=()):
    aligner, blocks = Aligner(len(mixes), WIDTH), []
    for room, mix in enumerate(mixes.values()):
        aligner.push(room, 0, FrontEnd().push(mix))
    for until in (*sorted(cuts), np.inf):
        while aligner.position < min(until, *aligner.reach):
            blocks.append(aligner.take(min(until, *aligner.reach)))
    return aligner, np.concatenate(blocks)


def test_a_sound_is_heard_once_and_in_its_own_room_whatever_the_gains():
    events = told(usual())
    assert [rooms_at(events, start) for start, *_ in PLAYED] == [[room] for *_, room in PLAYED]


def test_two_things_at_once_stay_two():
    events = told(ticks_of(flat(180, [*PLAYED, (170, "kettle", "kitchen"), (170, "dog", "living")])))
    assert rooms_at(events, 170) == ["kitchen", "living"]


def test_rooms_that_share_nothing_keep_like_sounds_at_one_moment():
    both = [(170, "dog", "kitchen"), (170, "dog", "living")]
    assert rooms_at(told(ticks_of(flat(180, [*PLAYED, *both], wall=0))), 170) == ["kitchen", "living"]


def test_two_microphones_in_one_room_hear_one_thing():
    events = told(ticks_of(flat(160, PLAYED, wall=0.95)))
    assert [len(rooms_at(events, start)) for start, *_ in PLAYED] == [1] * len(PLAYED)


def test_a_deaf_room_leaves_its_sounds_to_the_next():
    ticks = usual().copy()
    ticks[800:, 0] = 0
    events = told(ticks)
    late = [rooms_at(events, start) for start, name, _ in PLAYED if start > 82 and name == "kettle"]
    assert late
    assert all(rooms and "kitchen" not in rooms for rooms in late)


@settings(max_examples=6)
@given(st.lists(st.integers(0, 1590), max_size=40))
def test_the_division_into_blocks_changes_no_event(cuts):
    assert told(usual(), cuts) == told(usual())


def test_tick_by_tick_is_the_same_while_rooms_sound_at_once():
    ticks = ticks_of(flat(90, [*rounds(9), *((at + 1.3, "typing", "hall") for at, *_ in rounds(8, seed=1))]))
    assert told(ticks, range(len(ticks))) == told(ticks)


@pytest.mark.parametrize("lags", [(0, 0, 0), (0, 4, 0.3), (8, 0, 2)])
def test_lags_are_found_from_the_audio(lags):
    mixes = flat(100, rounds(9), lags=lags)
    aligner, whole = aligned(mixes)
    assert aligner.lags / 10 == pytest.approx(lags, abs=0.11)
    assert np.array_equal(whole, aligned(mixes, range(0, 900, 37))[1])


def test_a_drifting_clock_is_followed():
    mixes = flat(400, rounds(42))
    mixes["hall"] = resample_poly(mixes["hall"], 401, 400).astype(np.float32)  # twenty times a poor clock's drift
    assert aligned(mixes)[0].lags / 10 == pytest.approx([0, 0, 0.9], abs=0.25)


def test_rooms_that_share_nothing_are_never_shifted():
    played = [(at, "dog", room) for seed, room in enumerate(ROOMS) for at, *_ in rounds(30, 2 + seed, seed)]
    aligner, _ = aligned(flat(290, played, wall=0))
    assert not aligner.lags.any()
    assert aligner.apart.sum() == 6


def test_once_a_lag_is_found_the_next_sound_is_heard_once():
    played = [(at, "dog", "kitchen") for at in (3, 9.5, 17, 24, 39, 48)]
    events = told(aligned(flat(65, played, lags=(0, 4, 0)))[1])
    assert [rooms_at(events, at) for at in (39, 48)] == [["kitchen"]] * 2
