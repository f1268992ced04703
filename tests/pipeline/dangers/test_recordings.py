import numpy as np
import pytest
import soundfile

from audiary.tagger.yamnet import load
from audiary_pipeline.engine import Engine
from audiary_pipeline.events import Alert
from audiary_pipeline.settings import DangerSettings, EngineSettings
from audiary_pipeline.units import RATE
from support import alarms


@pytest.fixture(scope="module")
def tagger(shared):
    return load(shared / "models/yamnet.tflite")


def labels(tagger, paths, settings=None, blocks=1):
    """What is raised by each recording, when they are heard ten minutes apart by an engine that is still learning."""
    rng, engine, found = np.random.default_rng(0), Engine(settings or EngineSettings(), tagger=tagger), []
    for path in paths:
        samples = alarms.heard(alarms.in_room(soundfile.read(path)[0], rng, 0.3, 5), rng, -26)
        events = [event for block in np.array_split(samples, blocks) for event in engine.feed(block)]
        found.append([event.label for event in events if isinstance(event, Alert) and event.urgent])
        engine.gap(600, "test")
    return found


def test_breaking_glass_that_the_weights_never_saw_is_raised(shared, tagger):
    paths = sorted((shared / "corpus/glass-breaking").iterdir())[:10]
    found = labels(tagger, paths)
    assert found.count(["breaking glass"]) >= 7
    assert labels(tagger, paths[:3], blocks=37) == found[:3]
    assert not any(labels(tagger, paths[:3], EngineSettings(dangers=DangerSettings(glass=False))))
    assert not any(labels(None, paths[:3]))


def test_screams_are_raised(shared, tagger):
    assert labels(tagger, sorted((shared / "takes/scream").iterdir())[::9]).count(["scream"]) >= 8


def test_household_sounds_and_insects_are_no_dangers(shared, tagger):
    classes = "dog", "door-knock", "coughing", "can-opening", "vacuum-cleaner", "clock-alarm", "crickets", "clapping"
    assert not any(
        labels(tagger, [path for name in classes for path in sorted((shared / "corpus" / name).iterdir())[:2]])
    )


def test_a_dog_that_barks_at_once_does_not_hide_most_glass(shared, tagger, tmp_path):
    glasses, dogs = (sorted((shared / "corpus" / name).iterdir())[:10] for name in ("glass-breaking", "dog"))
    for glass, dog in zip(glasses, dogs, strict=True):
        first, second = (it[np.argmax(abs(it) > 0.3) :] for it, _ in map(soundfile.read, (glass, dog)))
        soundfile.write(tmp_path / f"{glass.stem}.wav", np.append(first[: int(0.8 * RATE)], second), RATE)
    assert sum("breaking glass" in found for found in labels(tagger, sorted(tmp_path.iterdir()))) >= 5
