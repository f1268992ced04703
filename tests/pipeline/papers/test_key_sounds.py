import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary_pipeline.papers import key_sounds as key
from audiary_pipeline.settings import KeySettings

# Table 4 of the 2005 paper: a tennis match.
TENNIS = key.SoundStatistics(
    sound=np.arange(1, 8),
    occurrences=np.array([250, 108, 1, 106, 173, 32, 145]),
    duration=np.array([1658.0, 341.0, 22.0, 319.5, 837.5, 96.5, 307.5]),
    length=np.array([6.632, 3.157, 22.0, 3.014, 4.841, 3.016, 2.121]),
    deviation=np.array([7.984, 1.721, 0.0, 1.961, 3.599, 2.502, 1.278]),
)


def test_table_4_ranks_and_selects_the_applause():
    scores = key.importance(TENNIS)
    assert TENNIS.sound[np.argsort(-scores)][:5].tolist() == [2, 4, 7, 5, 6]
    assert TENNIS.sound[key.select_key(scores, TENNIS.duration, 3581)].tolist() == [2, 4]
    assert scores[1] == pytest.approx(0.48, abs=0.01)  # the paper prints 0.928


def test_surveillance_settings_prefer_the_rare_short_sound():
    assert TENNIS.sound[key.importance(TENNIS, KeySettings(alpha=0.1, beta=0.1, gamma=0.1)).argmax()] == 6


def test_statistics_and_indicators_by_hand():
    statistics = key.sound_statistics(np.array([0.0, 1, 9]), np.array([1.0, 7, 12]), np.array([40, 7, 40]))
    assert np.column_stack(statistics).tolist() == [[7, 1, 6, 6, 0], [40, 2, 4, 2, 1]]
    found = key.indicators(statistics, KeySettings(alpha=2, beta=0.8, gamma=1.5, delta=0.5))
    np.testing.assert_allclose(np.log(found), [[-8, -2, 0, 0], [-2, 0, -2, -1]], atol=1e-12)


def test_selection_stops_at_the_first_sound_that_does_not_fit():
    assert key.select_key(np.array([0.1, 0.9, 0.5]), np.array([1.0, 25, 30]), 100).tolist() == [1]


def test_a_regular_beep_is_key_though_its_background_scores_the_same():
    edges = np.cumsum([0, *[26, 4] * 10], dtype=float)
    assert key.key_sounds(edges[:-1], edges[1:], np.arange(20) % 2, 300).tolist() == [1]


def test_no_occurrences_and_one_sound():
    assert len(key.key_sounds(np.zeros(0), np.zeros(0), np.zeros(0, int), 0)) == 0
    assert key.key_sounds(np.zeros(1), np.ones(1), np.array([5]), 10).tolist() == [5]
    assert key.key_sounds(np.zeros(1), np.ones(1), np.array([5]), 2).tolist() == []


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 6)), min_size=1), st.floats(0.01, 1))
def test_scores_are_shares_and_key_sounds_fit_their_time(occurrences, eta):
    lengths, sound = np.array(occurrences).T
    end = np.cumsum(lengths, dtype=float)
    scores = key.importance(key.sound_statistics(end - lengths, end, sound))
    assert np.all((scores >= 0) & (scores <= 1))
    chosen = key.key_sounds(end - lengths, end, sound, end[-1], KeySettings(eta=eta))
    assert lengths[np.isin(sound, chosen)].sum() <= eta * end[-1]
