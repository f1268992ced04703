import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary_pipeline.papers.episodes import affinity_threshold, find_episodes, mean_intervals

SHOT, BLAST, BELL, SHOUT, TALK, MUSIC = range(10, 70, 10)
KEY = np.array([SHOT, BLAST, BELL])
steps = st.lists(st.tuples(st.integers(0, 20), st.integers(1, 9), st.integers(0, 4)), min_size=1, max_size=60)


def lay_out(script):
    """Occurrences from rows of (pause before, length, sound)."""
    pause, length, sound = np.array(script, int).reshape(-1, 3).T
    end = np.cumsum(pause + length, dtype=float)
    return end - length, end, sound


def spans(episodes):
    return list(zip(episodes.start, episodes.end, strict=True))


def test_figure_4_bursts_are_cut_apart_and_take_in_their_background():
    talk = [(9, 20, TALK), (0, 20, MUSIC)] * 2
    burst = [(9, 1, SHOUT), (0, 1, SHOT), (0, 1, BLAST), (0, 1, SHOUT)]
    occurrences = lay_out([*talk, *burst] * 3 + [(200, 1, BELL)] * 2)
    coarse = find_episodes(*occurrences, KEY, merge_background=False)
    assert spans(coarse) == [(108, 110), (219, 221), (330, 332), (533, 534), (734, 735)]
    assert spans(find_episodes(*occurrences, KEY))[:3] == [(107, 111), (218, 222), (329, 333)]


def test_the_papers_threshold_keeps_only_the_closest_pairs():
    script = [(60, 1, SHOT), (0, 1, BLAST), (60, 1, SHOT), (12, 1, BLAST), (60, 1, SHOT), (60, 1, BLAST)]
    assert spans(find_episodes(*lay_out(script), KEY)) == [(60, 62), (122, 123), (135, 136), (196, 197), (257, 258)]
    assert affinity_threshold(np.array([0.1, 0.5])) == pytest.approx(0.5)


def test_sounds_that_keep_apart_are_cut_at_the_same_distance_as_partners_are_joined():
    script = [(1, 1, SHOT), (1, 1, BLAST)] * 20 + [(1, 1, SHOUT)] * 40
    found = find_episodes(*lay_out(script), np.array([SHOT, BLAST, SHOUT]), threshold=0.5)
    assert found.first.tolist() == [0, 40]


@pytest.mark.parametrize(("before", "after", "firsts"), [(1, 3, [0, 2]), (3, 1, [0, 1])])
def test_background_between_two_episodes_joins_the_closer(before, after, firsts):
    found = find_episodes(*lay_out([(0, 1, SHOT), (before, 60, TALK), (after, 1, SHOT)]), KEY, threshold=0.1)
    assert found.first.tolist() == firsts
    assert found.stop.tolist() == [firsts[1], 3]


def test_a_flat_curve_is_one_episode_unless_it_is_near_zero():
    assert len(find_episodes(*lay_out([(2, 1, SHOT)] * 7), KEY).start) == 1
    assert len(find_episodes(*lay_out([(3600, 1, SHOT)] * 2), KEY).start) == 2


@pytest.mark.parametrize(("script", "expected"), [([], []), ([(0, 5, TALK)], []), ([(2, 1, SHOT)], [(2, 3)])])
def test_little_to_go_on(script, expected):
    assert spans(find_episodes(*lay_out(script), KEY)) == expected


@given(steps)
def test_intervals_match_a_direct_count(script):
    start, end, sound = lay_out(script)
    ids, index = np.unique(sound, return_inverse=True)
    apart = np.maximum(start[:, None] - end, start - end[:, None])
    np.fill_diagonal(apart, np.inf)
    one_way = np.array([[apart[sound == a][:, sound == b].min(axis=1).mean() for b in ids] for a in ids])
    np.testing.assert_allclose(mean_intervals(start, end, index), (one_way + one_way.T) / 2)


@given(steps, st.none() | st.floats(0, 1))
def test_every_key_occurrence_is_in_one_episode_and_merging_only_widens(script, threshold):
    start, end, sound = lay_out(script)
    whole, coarse = (
        find_episodes(start, end, sound, np.array([0, 1]), threshold=threshold, merge_background=merge)
        for merge in (True, False)
    )
    every = np.arange(len(sound))[:, None]
    held = ((every >= whole.first) & (every < whole.stop)).sum(axis=1)
    assert held.max() <= 1
    assert held[sound < 2].all()
    assert np.all((whole.start <= coarse.start) & (whole.end >= coarse.end))
