import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary.sources.clock import EXACT_PIECES, StreamClock

START = datetime(2026, 3, 1, tzinfo=UTC)


def after(seconds):
    return START + timedelta(seconds=seconds)


class World:
    def __init__(self):
        self.wall, self.seconds = START.timestamp(), 0.0
        self.clock = StreamClock(START)
        self.stamps = {}

    def run(self, blocks, drift=0.0, block=1.0):
        for _ in range(blocks):
            self.clock.follow(self.seconds, self.wall)
            self.wall += block * (1 + drift)
            self.seconds += block
            self.stamps[self.seconds] = self.clock.utc(self.seconds)
            assert abs(self.stamps[self.seconds].timestamp() - self.wall) < 1


@pytest.mark.parametrize("drift", [-0.01, -1e-4, 1e-4, 0.01])
def test_drift_is_followed_without_a_jump(drift):
    world = World()
    world.run(20_000, drift)
    times = [stamp.timestamp() for stamp in world.stamps.values()]
    assert all(0.97 < later - earlier < 1.03 for earlier, later in pairwise(times))


@given(st.lists(st.tuples(st.floats(-7200, 7200) | st.floats(-1, 1), st.floats(-0.01, 0.01)), max_size=8))
def test_steps_are_followed_and_the_past_never_moves(changes):
    world = World()
    world.run(3)
    for step, drift in changes:
        world.wall += step
        world.run(40, drift)
    restored = StreamClock(None, world.seconds, saved=world.clock.save())
    for clock in (world.clock, restored):
        assert {seconds: clock.utc(seconds) for seconds in world.stamps} == world.stamps


def test_suspend_is_covered_by_its_gap():
    world = World()
    world.run(10)
    world.run(1, block=8 * 3600)
    world.run(10)
    assert world.clock.utc(world.seconds) == after(8 * 3600 + 20)


def test_a_restart_goes_on_after_a_gap():
    world = World()
    world.run(100)
    clock = StreamClock(None, 100, saved=world.clock.save())
    assert clock.behind(100, after(600)) == 500
    assert clock.utc(600) == after(600)
    assert clock.behind(100, now=START) == 0


def test_a_range_that_happened_twice_has_two_stretches():
    world = World()
    world.run(100)
    world.wall -= 60
    world.run(100)
    assert world.clock.stretches(after(50), after(70)) == [(50, 70), (110, 130)]
    assert world.clock.stretches(after(-50), after(-10)) == []


def test_stretches_are_whole_across_drift():
    world = World()
    world.run(1000, 0.005)
    ((first, last),) = world.clock.stretches(world.stamps[100], world.stamps[900])
    assert (first, last) == pytest.approx((100, 900))


def test_recordings_have_fixed_starts():
    clock = StreamClock(START)
    clock.pin(10, after(3600))
    assert [clock.utc(10), clock.utc(11)] == [after(10), after(3601)]


def test_after_months_of_drift_a_range_is_still_found_and_the_map_is_small():
    world, rng = World(), random.Random(0)
    for _ in range(200):  # days, with the drift following the temperature
        world.run(48, rng.uniform(90e-6, 110e-6), block=1800)
    assert len(world.clock.save()) < 80_000
    for seconds in rng.sample(list(world.stamps)[:-1], 200):
        ((first, last),) = world.clock.stretches(world.stamps[seconds], world.stamps[seconds + 1800])
        assert seconds - 1.1 < first < seconds + 1e-3
        assert seconds - 1e-3 < last - 1800 < seconds + 1.1


def test_no_jump_is_ever_forgotten():
    world = World()
    for _ in range(3 * EXACT_PIECES):
        world.wall += 2
        world.run(1, block=3600)
    assert all(abs(world.clock.utc(at) - stamp) <= timedelta(seconds=0.5) for at, stamp in world.stamps.items())


@given(st.floats(-999, 1e9).map(lambda seconds: round(seconds, 3)), st.floats(-0.01, 0.01))
def test_a_move_is_exact_and_stretches_the_gap_before_it(by, drift):
    world = World()
    world.run(10)
    before, world.stamps = world.stamps, {}
    world.clock.mark(10)
    world.wall, world.seconds = world.wall + 1000, 1010
    world.clock.mark(1010)
    world.run(100, drift)
    world.clock.move(after(1009).timestamp(), world.wall + 1, by)
    assert {at: world.clock.utc(at) for at in before} == before
    assert {at: world.clock.utc(at) - timedelta(seconds=by) for at in world.stamps} == world.stamps
    ((first, last),) = world.clock.stretches(after(5), world.clock.utc(1050))
    assert (first, last) == pytest.approx((5, 1050))
