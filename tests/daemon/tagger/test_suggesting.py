import numpy as np
import pytest

from audiary.tagger.yamnet import load
from audiary_pipeline.sounds.catalogue import Sound
from audiary_pipeline.sounds.memory import TAKE
from audiary_pipeline.sounds.suggesting import suggest


@pytest.fixture
def tagger(shared):
    return load(shared / "models/yamnet.tflite")


def takes(tagger, count, scores):
    """Of two seconds each."""
    made = np.zeros(count, TAKE)
    made["seconds"], made["foreground"] = 2, True
    made["tags"][:, : len(scores)] = [tagger.labels.index(label) for label in scores]
    made["tag_scores"][:, : len(scores)] = np.sqrt(list(scores.values()))
    return made


def test_confidence_grows_with_what_was_heard_and_is_told_only_when_it_changes_much(tagger):
    sound = Sound()
    told = [each for n in range(1, 200) for each in suggest(1, sound, takes(tagger, n, {"Dog": 0.6}), tagger, n)]
    assert {each.label for each in told} == {"dog"}
    assert told[0].confidence == 0.1
    assert 0.48 <= told[-1].confidence <= 0.6
    assert len(told) < 8


def test_the_latest_takes_do_not_outweigh_all_before_them(tagger):
    heard = np.concatenate([takes(tagger, 30, {"Cough": 0.3}), takes(tagger, 5, {"Sneeze": 0.9})])
    assert [each.label for each in suggest(1, Sound(), heard, tagger, 0)] == ["cough"]


@pytest.mark.parametrize(
    ("scores", "word"),
    [
        ({"Inside, small room": 0.5, "Hands": 0.2, "Ping": 0.1, "Clapping": 0.05}, "clapping"),
        ({"Vehicle": 0.4, "Engine": 0.15, "Vacuum cleaner": 0.1}, "vacuum cleaner"),
        ({"Chainsaw": 0.8, "Vacuum cleaner": 0.1}, "chainsaw"),
    ],
)
def test_a_household_source_is_preferred_unless_another_is_clear(tagger, scores, word):
    assert [each.label for each in suggest(1, Sound(), takes(tagger, 9, scores), tagger, 0)] == [word]
