from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary.sources import finite
from audiary.sources.backlog import OVERRUN, Backlog
from audiary.sources.convert import Converter
from audiary.sources.cutouts import with_cutouts
from audiary.sources.finite import _timed
from audiary.sources.items import Audio, Down, Idle, Lost, Muted, Patchy, StillDown, Unmuted, Up
from audiary.sources.muting import with_muting
from audiary.sources.pacer import DROPOUT, Pacer
from support.listening import audio_of, seconds_of

BLOCK = np.ones(1600, np.float32)


class Line:
    """A live source on a pretended clock."""

    def __init__(self):
        self.now = 1000.0
        self.backlog = Backlog()
        self.pacer = Pacer(self.backlog, 5, self.now)
        self.items = []

    def send(self, seconds, pace=1.0, taken=True):
        for _ in range(round(seconds * 10)):
            self.now += 0.1 * pace
            self.pacer.hear(BLOCK, self.now)
            if taken:
                self.take()

    def pause(self, seconds):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self.pacer.wait(self.now)

    def take(self):
        self.items += iter(lambda: self.backlog.take(self.pacer.origin), None)
        return [(type(item), getattr(item, "seconds", None)) for item in self.items if not isinstance(item, Audio)]

    def error(self):
        return self.items[-1].at + len(self.items[-1].samples) / 16_000 - self.now


@pytest.mark.parametrize("pace", [0.995, 1, 1.005])
def test_drift_is_no_gap(pace):
    line = Line()
    line.send(300, pace)
    assert line.take() == []
    assert abs(line.error()) < 0.05


def test_a_delay_that_is_made_up_is_no_gap():
    line = Line()
    for _ in range(5):
        line.send(4, pace=0)
        line.pause(4)
    line.send(4, pace=0)
    assert line.take() == []
    assert seconds_of(line.items) == pytest.approx(20)  # the first burst came before anyone listened


def test_a_computer_that_catches_up_slowly_makes_no_gap():
    line = Line()
    line.send(2)
    for _ in range(2):
        line.pause(1)
        line.send(1, pace=0.2)
    line.send(2, pace=0.8)
    assert line.take() == []
    assert seconds_of(line.items) == pytest.approx(6)


def test_a_process_that_stood_still_while_its_audio_waited_has_no_gap_and_keeps_time():
    line = Line()
    line.send(5)
    line.now += 70
    line.pacer.wait(line.now)  # the consumer may wake before the capture does
    line.send(70.7, pace=0.01, taken=False)
    line.send(3)
    assert line.take() == []
    assert seconds_of(line.items) == pytest.approx(78.7)
    assert largest_step(line.items) < 0.05


def largest_step(items):
    timed = [item for item in items if isinstance(item, Audio | Lost)]
    return max(abs(after.at - item.at - seconds_of([item])) for item, after in pairwise(timed))


@pytest.mark.parametrize("times", [1.04, 48_000 / 44_100, 2, 6])
@pytest.mark.parametrize("healthy", [0, 20])
def test_a_source_that_is_faster_than_time_is_down_until_it_is_not(times, healthy):
    line = Line()
    line.send(healthy)
    line.send(120 * times, pace=1 / times)
    assert line.take() == [(Down, None)]
    assert f"{times:.2f} times as fast" in line.items[-1].reason
    line.send(20)
    assert [kind for kind, _ in line.take()] == [Down, Up, Lost]
    assert largest_step(line.items) < 0.5
    assert abs(line.error()) < 0.15


@given(st.floats(0, 20), st.lists(st.tuples(st.floats(0.3, 3), st.integers(1, 200)), max_size=12))
def test_a_starved_computer_never_takes_a_source_for_too_fast(late, stretches):
    line = Line()
    began, sent = line.now, 0.0
    line.pause(late)
    for pace, blocks in stretches:
        for _ in range(blocks):
            sent += 0.1
            line.now = max(line.now + 0.1 * pace, began + sent)
            line.send(0.1, pace=0)
    assert "as fast" not in repr([item for item in line.items if isinstance(item, Down)])


@pytest.mark.parametrize("seconds", [1, 2, 4, 6, 10])
def test_a_playlist_that_comes_in_uneven_bursts_is_not_too_fast(seconds):
    line = Line()
    line.pacer = Pacer(line.backlog, 3 * seconds, line.now)
    line.send(3 * seconds, pace=0.02)
    began = line.now
    for count, jitter in enumerate(np.random.default_rng(0).uniform(0, 0.4, 60), 1):
        line.pause(began + count * seconds + jitter - line.now)
        line.send(seconds, pace=0.02)
    assert line.take() == []


def test_a_short_loss_is_a_gap_alone():
    line = Line()
    line.send(2)
    line.pause(3)
    line.send(3)
    assert line.take() == [(Lost, pytest.approx(3))]
    assert DROPOUT in repr(line.items)


def test_an_outage_is_one_down_and_a_gap_less_what_the_server_kept():
    line = Line()
    line.send(2)
    for _ in range(4):
        line.pacer.fail("refused")
        line.pause(5)
    line.send(4, pace=0)
    line.send(2)
    assert line.take() == [(Down, None), (Up, None), (Lost, pytest.approx(16))]


def test_the_last_scrap_of_a_dead_connection_is_no_recovery():
    line = Line()
    line.send(2)
    line.pause(6)
    line.send(0.1)
    line.pause(5)
    line.pacer.fail("timed out")
    line.send(2)
    assert line.take() == [(Down, None), (Up, None), (Lost, pytest.approx(11.1))]


def test_suspend_is_a_gap():
    line = Line()
    line.send(2)
    line.now += 8 * 3600
    line.send(3)
    assert line.take() == [(Lost, pytest.approx(8 * 3600))]


def test_stopping_while_down_ends_with_the_gap():
    line = Line()
    line.send(2)
    line.pause(7)
    line.pacer.close(line.now)
    assert line.take() == [(Down, None), (Lost, pytest.approx(7))]


def test_an_overrun_is_an_exact_gap():
    line = Line()
    line.send(100, taken=False)
    assert [kind for kind, _ in line.take()] == [Lost]
    assert line.items[0].reason == OVERRUN
    assert seconds_of(line.items) == pytest.approx(100)
    assert len(audio_of(line.items)) >= 40 * 16_000


@given(st.lists(st.tuples(st.sampled_from(["send", "hoard", "pause", "fail"]), st.floats(0.1, 70)), max_size=6))
def test_whatever_happens_the_stream_keeps_time(steps):
    line = Line()
    line.send(1)
    for step, seconds in steps:
        if step == "fail":
            line.pacer.fail("refused")
        if step in ("fail", "pause"):
            line.pause(seconds)
        else:
            line.send(seconds, taken=step == "send")
    line.send(6)
    health = [kind for kind, _ in line.take() if kind is not Lost]
    assert health == [Down, Up] * (len(health) // 2)
    assert abs(line.error()) < 0.55
    assert seconds_of(line.items) == pytest.approx(line.now - 1000, abs=0.5 * (len(steps) + 1))


def test_only_long_digital_silence_is_muted():
    quiet = (
        np.random.default_rng(0).normal(0, 10 ** (-87 / 20), 1600).astype(np.float32)
    )  # a MEMS microphone in silence
    blocks = [quiet] * 30 + [0 * quiet] * 15 + [quiet] + [0 * quiet] * 50 + [quiet] * 2
    items = list(with_muting(map(Audio, blocks), 2))
    assert [(i, item) for i, item in enumerate(items) if not isinstance(item, Audio)] == [
        (65, Muted(2)),
        (97, Unmuted()),
    ]


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 44_100, 48_000])
@pytest.mark.parametrize("steps", [(-1, 0, 1), (-1, 1), (499, 500, 501)])
def test_a_dead_input_whose_last_bit_flickers_is_muted(rate, steps):
    flicker = np.random.default_rng(0).choice(np.array(steps, np.int16), (175, 1, rate // 5))
    converter = Converter()
    items = with_muting((Audio.of(converter.convert(block, rate)) for block in flicker), 30)
    assert [type(item) for item in items if type(item) is not Audio] == [Muted]


def test_a_noise_gate_is_no_mute_switch():
    rng = np.random.default_rng(0)
    bark, room, silence = (Audio(rng.normal(0, level, 16_000).astype(np.float32)) for level in (0.05, 0.001, 0))

    def mutings(*items):
        return sum(isinstance(item, Muted) for item in with_muting(items, 30))

    assert mutings(*[silence] * 5, *[bark, *[silence] * 600] * 3) == 0
    assert mutings(*[silence] * 5, bark, *[silence] * 13 * 3600) == 1  # it has died
    assert mutings(*[silence] * 5, *[room] * 5, *[silence] * 40) == 1
    assert mutings(*[silence] * 5, bark, *[room] * 60, *[silence] * 40) == 1


SECOND = Audio(np.arange(16_000, dtype=np.float32))


@pytest.mark.parametrize("cut", [[Down("gone"), Up(), Lost(3, "gone")], [Lost(1, "gone")]], ids=["outage", "drop-out"])
def test_a_source_that_keeps_cutting_out_says_so_once_and_again_when_it_has_recovered(cut):
    items = list(with_cutouts([*[*[SECOND] * 5, *cut] * 12, *[SECOND] * 400, Down("gone"), Up()]))
    health = [item for item in items if isinstance(item, Down | Up | Patchy)]
    assert health == [*cut[:-1] * 2, Patchy("it keeps cutting out (gone)"), Patchy(None), Down("gone"), Up()]
    assert sum(isinstance(item, StillDown) for item in items) == 10 * (len(cut) > 1)
    assert seconds_of(items) == 12 * (5 + cut[-1].seconds) + 400


def test_a_patchy_source_that_stays_away_is_down():
    clock = iter(range(1000))
    items = with_cutouts([*[SECOND, Lost(1, "gone")] * 4, Down("gone"), *[Idle()] * 40, Up()], lambda: next(clock))
    assert [type(item) for item in items if isinstance(item, Down | Up | Patchy)] == [Patchy, Down, Up]


def test_a_muted_source_that_returns_from_an_outage_is_not_taken_for_healthy():
    silence, sound = Audio(np.zeros(16_000, np.float32)), Audio(np.arange(16_000, dtype=np.float32))
    items = with_muting([silence, Down("gone"), Up(), silence, silence, Down("gone"), Up(), sound], 1)
    assert [type(item) for item in items if type(item) is not Audio] == [Muted, Down, Up, Muted, Down, Up, Unmuted]


@pytest.mark.parametrize(("pace", "timed"), [(1.001, True), (0.999, True), (0.3, False)])
def test_a_pipe_tells_the_time_only_if_it_keeps_it(monkeypatch, pace, timed):
    times = iter(1 + np.arange(1, 6001) * 0.1 * pace)
    monkeypatch.setattr("audiary.sources.finite.steady", lambda: next(times))
    items = list(_timed(iter([Audio(BLOCK)] * 6000)))
    assert len(items) == 6000
    if timed:
        assert items[-1].at == pytest.approx(1 + 600 * pace - 0.1, abs=0.02)
    else:
        assert all(item.at is None for item in items)


@pytest.mark.parametrize("lost", [False, True])
def test_a_pipe_that_was_held_up_is_late_only_if_it_does_not_catch_up(monkeypatch, lost):
    due = np.arange(1, 2001) * len(BLOCK) / 16_000
    arrivals = due + 70 * (due > 30) if lost else np.where(due > 30, np.maximum(due, 100 + (due - 30) / 10), due)
    monkeypatch.setattr(finite, "steady", iter(1000 + arrivals).__next__)
    items = _timed(iter([Audio(BLOCK)] * len(due)))
    late = [round(item.at - 1000 - (end - due[0])) for item, end in zip(items, due, strict=True) if item.at]
    assert late == sorted(late)
    assert {*late} == {0, 70 * lost}
