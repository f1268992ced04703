from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary.sources.timekeeper import Timekeeper
from support.computer import DAY, YEAR, FakeComputer

HOUR = 3600


class Source:
    """It keeps the date and the true time of all that it hears, and follows the moves."""

    def __init__(self, error=0.0):
        self.computer, self.saved, self.heard = FakeComputer(FakeComputer().true + 3 * YEAR, error), None, []
        self.moves = 0
        self.start()

    def start(self):
        self.keeper = Timekeeper(self.saved, self.computer)
        last = self.heard[-1][0] if self.heard else None
        self.keeper.start(last, last)

    def listen(self, seconds, steps=4):
        for step in range(steps + 1):
            self.computer.wait(seconds / steps if step else 0.1)
            for move in self.keeper.look():
                self.moves += 1
                self.heard = [(at + move.seconds * (move.start <= at <= move.end), true) for at, true in self.heard]
            self.heard.append((self.keeper.posix(), self.computer.true))
        self.saved = self.keeper.save()
        assert all(a < b for (a, _), (b, _) in pairwise(self.heard))

    def reboot(self, off=600.0, error=0.0):
        self.computer.reboot(off, error)
        self.start()

    def set_clock(self, error=0.0):
        self.computer.error = error

    def errors(self):
        return sorted({round(at - true) for at, true in self.heard})


ERRORS = [2 * YEAR, HOUR, 30, -30, -HOUR, -3 * DAY, -59 * YEAR]


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("before", [0, 60, 30 * DAY])
def test_a_boot_with_a_wrong_clock_ends_up_at_its_true_time(error, restarted, before):
    source = Source(0 if before else error)
    if before:
        source.listen(before)
        source.reboot(error=error)
    source.listen(120)
    source.set_clock()
    if restarted:
        source.start()
    source.listen(60)
    assert source.errors() == [0]


@given(st.lists(st.tuples(st.sampled_from(["set", "reboot", "restart"]), st.sampled_from([0, *ERRORS]),
                          st.sampled_from([5, 2 * HOUR, 3 * DAY])), max_size=6))  # fmt: skip
def test_whatever_the_clock_does_times_keep_their_order_and_the_present_comes_right(story):
    source = Source()
    source.listen(60)
    for action, error, seconds in story:
        source.set_clock(error)
        if action == "reboot":
            source.reboot(error=error)
        elif action == "restart":
            source.start()
        source.listen(seconds)
    source.set_clock()
    source.computer.has_server = True
    source.listen(600)
    assert source.keeper.posix() == pytest.approx(source.computer.true, abs=0.01)


@pytest.mark.parametrize(
    ("error", "lasting"),  # a small step that stands for long cannot be told from drift
    [(error, lasting) for error in ERRORS for lasting in (12, 2 * HOUR) if lasting == 12 or abs(error) >= HOUR],
)
@pytest.mark.parametrize("before", [60, 30 * DAY])
def test_a_right_clock_that_is_set_wrong_and_right_again_leaves_no_trace(error, lasting, before):
    source = Source()
    source.listen(before)
    source.set_clock(error)
    source.listen(lasting)
    source.set_clock()
    source.listen(2 * HOUR, steps=100)
    assert source.errors() == [0]


def test_a_start_years_ahead_leaves_an_earlier_run_of_the_same_boot_where_it_is():
    source = Source()
    source.listen(60)
    source.set_clock(2 * YEAR)
    source.start()
    source.listen(12)
    assert source.errors() == [0, 2 * YEAR]
    source.set_clock()
    source.listen(1)
    assert source.errors() == [0]


@pytest.mark.parametrize("lasting", [12, 5 * DAY])
def test_what_an_earlier_boot_dated_in_the_future_is_put_before_the_next(lasting):
    source = Source()
    source.listen(DAY)
    source.reboot(error=2 * YEAR)
    source.listen(lasting)
    source.reboot(off=600)
    source.listen(2 * HOUR)
    assert source.errors() == [0, 599]  # how long the computer was off, nobody can know


def test_a_first_boot_in_1970_is_put_before_the_next():
    source = Source(-59 * YEAR)
    source.listen(HOUR)
    source.reboot(off=600)
    source.listen(1)
    assert source.errors() == [0, 599]


def test_a_boot_at_a_saved_time_moves_no_history_however_long_the_network_is_down():
    source = Source()
    source.listen(30 * DAY)
    source.reboot(off=HOUR, error=-1.5 * HOUR)
    source.listen(7 * DAY)
    assert (source.moves, source.keeper.is_wrong) == (0, True)
    source.set_clock()
    source.listen(1)
    assert (source.errors(), source.keeper.is_wrong) == ([0], False)


@pytest.mark.parametrize("step", [-2, 2, -15, 15])
def test_a_daily_correction_of_drift_moves_nothing(step):
    source = Source()
    for day in range(1, 6):
        source.listen(DAY)
        source.set_clock(day * step)
    source.listen(HOUR)
    assert source.moves == 0
    assert source.keeper.posix() == pytest.approx(sum(source.computer.read()))


@pytest.mark.parametrize(("has_server", "seconds"), [(True, 60), (False, 2 * DAY)])
def test_the_pause_of_a_virtual_machine_moves_nothing(has_server, seconds):
    source = Source()
    source.computer.has_server = has_server
    for _ in range(2):
        source.listen(seconds)
        source.computer.true += 8 * HOUR  # which the steady clock does not count
    source.listen(60)
    assert source.errors() == [0]
