import numpy as np
import pytest

from audiary_pipeline.features.layout import DEVIATION, LOG_MEL
from audiary_pipeline.sounds.kin import likeness
from audiary_pipeline.sounds.memory import EXEMPLAR


def heard(sound, *, wandering, texture):
    exemplars = np.zeros(50, EXEMPLAR)
    exemplars["sound"], exemplars["foreground"] = sound, True
    exemplars["values"][:, LOG_MEL] = np.random.default_rng(sound).normal(sound, wandering, (50, 40))
    exemplars["values"][:, DEVIATION] = texture
    return exemplars


def test_only_wandering_sounds_of_one_texture_stand_for_each_other():
    tunes = [heard(id, wandering=0.7, texture=0.1 * id) for id in (1, 2)]
    voice = heard(3, wandering=0.7, texture=1.5)
    machines = [heard(id, wandering=0.15, texture=0.1) for id in (4, 5)]
    shares = likeness(np.concatenate([*tunes, voice, *machines]), np.arange(7))
    assert shares.sum(axis=1) == pytest.approx(1)
    assert np.argwhere(shares - np.diag(shares.diagonal())).tolist() == [[1, 2], [2, 1]]
    assert 0.2 < shares[1, 2] < shares[1, 1]
