import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.hearing.segments import CONVINCED, Segmenter
from support.backdrops import conversation, programme
from support.room import RATE, hiss, room


def segments_of(samples):
    segmenter = Segmenter()
    return np.concatenate([segmenter.push(FrontEnd().push(samples.astype(np.float32))), segmenter.flush()])


def foreground(samples):
    segments = segments_of(samples)
    return segments[segments["foreground"]]


def test_an_empty_room_gives_only_samples_of_its_background():
    segments = segments_of(room(120))
    assert not segments["foreground"].any()
    assert np.diff(segments["start"]) == pytest.approx([10] * 11)
    assert not segments["height"].any()


def test_each_sound_is_one_run_from_its_onset():
    segments = foreground(room(40, (10, "doorbell"), (25.3, "kettle")))
    _, first = np.unique(segments["run"], return_index=True)
    assert segments["start"][first] == pytest.approx([10, 25.3], abs=0.25)


@pytest.mark.parametrize("gain", [0.1, 4])
def test_gain_changes_neither_times_nor_vectors(gain):
    samples = room(30, (10, "dog"), (20, "doorbell"))
    plain, scaled = foreground(samples), foreground(gain * samples)
    assert scaled["start"].tolist() == plain["start"].tolist()
    assert np.abs(scaled["vector"].astype(int) - plain["vector"]).mean() < 0.1


def test_a_faint_hum_becomes_the_floor_and_is_still_known_as_a_hum():
    segments = segments_of(room(240) + np.r_[np.zeros(60 * RATE), 3 * np.resize(hiss()[5 * RATE :], 180 * RATE)])
    late = segments[segments["start"] > 180]
    assert not late["foreground"].any()
    assert late["height"] == pytest.approx([10] * len(late), abs=3)


def test_a_programme_gathers_evidence_and_people_who_talk_do_not():
    def evidence(kind):
        played = np.r_[np.zeros(20 * RATE), kind(np.random.default_rng(0), 280)][: 300 * RATE]
        return segments_of(room(300)[: len(played)] + played)["on_air"].max()

    assert evidence(programme) == CONVINCED
    assert evidence(conversation) < CONVINCED / 2


@settings(max_examples=10)
@given(st.lists(st.integers(0, 299), max_size=8))
def test_the_division_into_blocks_changes_nothing(cuts):
    ticks, segmenter = FrontEnd().push(room(30, (10, "dog"), (20, "doorbell"))), Segmenter()
    parts = np.concatenate([segmenter.push(part) for part in np.split(ticks, sorted(cuts))])
    whole = Segmenter().push(ticks)
    assert all(np.array_equal(parts[name], whole[name]) for name in whole.dtype.names)
