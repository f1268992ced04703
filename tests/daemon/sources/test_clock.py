from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary.sources.clock import MAX_PIECES, StreamClock

START = datetime(2026, 3, 1, tzinfo=UTC)


def after(seconds):
    return START + timedelta(seconds=seconds)


class World:
    def __init__(self):
        self.steady, self.step, self.seconds = 0.0, 0.0, 0.0
        self.clock = StreamClock(wall=self.wall, steady=lambda: self.steady)
        self.stamps = {}

    def wall(self):
        return START.timestamp() + self.steady + self.step

    def run(self, blocks, drift=0.0, block=1.0):
        for _ in range(blocks):
            at = self.steady
            self.steady += block * (1 + drift)
            self.clock.follow(self.seconds, at)
            self.seconds += block
            self.stamps[self.seconds] = self.clock.utc(self.seconds)
            assert abs(self.stamps[self.seconds].timestamp() - self.wall()) < 1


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
        world.step += step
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
    world.steady += 500
    clock = StreamClock(None, 100, saved=world.clock.save(), wall=world.wall)
    assert clock.behind(100) == 500
    assert clock.utc(600) == after(600)
    assert clock.behind(100, now=START) == 0


def test_a_range_that_happened_twice_has_two_stretches():
    world = World()
    world.run(100)
    world.step -= 60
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
    clock.follow(5, None)
    clock.pin(10, after(3600))
    assert [clock.utc(10), clock.utc(11)] == [after(10), after(3601)]


def test_memory_is_bounded():
    world = World()
    for _ in range(2 * MAX_PIECES):
        world.step += 2
        world.run(1)
    assert len(world.clock.save()) < 40 * MAX_PIECES
