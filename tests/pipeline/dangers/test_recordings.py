import numpy as np
import pytest
import soundfile

from audiary.tagger.yamnet import load
from audiary_pipeline.dangers.guard import Guard
from audiary_pipeline.settings import DangerSettings, EngineSettings
from audiary_pipeline.units import RATE
from support import alarms


@pytest.fixture(scope="module")
def tagger(shared):
    return load(shared / "models/yamnet.tflite")


def played(path, rng, start=3.0):
    return alarms.heard(alarms.in_room(soundfile.read(path)[0], rng, 0.3, 5), rng, -26, start)


def labels(tagger, paths, settings=None, blocks=1, rung=False):
    """What is raised by each recording, when they are heard ten minutes apart."""
    rng, guard, found = np.random.default_rng(0), Guard(settings or EngineSettings(), tagger), []
    for path in paths:
        samples = played(path, rng)
        raised = alarms.guarded(guard, samples, np.arange(1, blocks) * len(samples) // blocks)
        found.append(sorted({alert.label for alert in raised if alert.urgent or not rung}))
    return found


def test_every_real_alarm_is_raised_with_no_model(shared):
    assert all(labels(None, sorted((shared / "guard/alarm").iterdir())))


def test_twenty_babies_that_the_weights_never_heard_do_not_ring(shared, tagger):
    assert not any(labels(tagger, sorted((shared / "guard/baby").iterdir())[-20:], rung=True))


def test_glass_rings_in_a_quiet_home_and_not_amid_cooking(shared, tagger):
    rng, dishes = np.random.default_rng(0), sorted((shared / "takes/dishes").iterdir())
    cooking = np.concatenate([played(path, rng, 1) for path in dishes[:40]])
    glass = played(sorted((shared / "takes/glass").iterdir())[0], rng)

    def last(*before):
        [*_, alert] = alarms.guarded(Guard(EngineSettings(), tagger), np.concatenate([*before, glass]))
        assert alert.time > sum(map(len, before)) / RATE
        return alert.label, alert.urgent

    assert last(alarms.room_tone(rng, 90)) == ("breaking glass", True)
    assert last(cooking) == ("breaking glass", False)
    assert last(cooking, alarms.room_tone(rng, 600)) == ("breaking glass", True)


def test_a_harmless_sound_is_silenced_and_real_glass_is_not(shared, tagger):
    rng, guard = np.random.default_rng(0), Guard(EngineSettings(), tagger)
    cutlery, glasses = (sorted((shared / "guard" / name).iterdir()) for name in ("cutlery", "glass"))
    raised = {path: alarms.guarded(guard, played(path, rng)) for path in cutlery + glasses}
    taught = [path for path in cutlery if raised[path]]
    guard.harmless = [raised[path][0].vector for path in taught]
    again = {path for path in cutlery + glasses if alarms.guarded(guard, played(path, rng))}
    assert len(taught) >= 4
    assert len(again & {*taught}) <= len(taught) / 4
    assert len(again & {*glasses}) >= sum(bool(raised[path]) for path in glasses) - 2


def test_breaking_glass_that_the_weights_never_saw_is_raised(shared, tagger):
    paths = sorted((shared / "corpus/glass-breaking").iterdir())[:10]
    found = labels(tagger, paths)
    assert found.count(["breaking glass"]) >= 7
    assert labels(tagger, paths[:3], blocks=37) == found[:3]
    assert not any(labels(tagger, paths[:3], EngineSettings(dangers=DangerSettings(glass=False))))
    assert not any(labels(None, paths[:3]))


def test_screams_are_raised(shared, tagger):
    assert labels(tagger, sorted((shared / "takes/scream").iterdir())[::9]).count(["scream"]) >= 7


def test_household_sounds_and_insects_are_no_dangers(shared, tagger):
    classes = "dog", "door-knock", "coughing", "can-opening", "vacuum-cleaner", "crickets", "clapping"
    assert not any(
        labels(
            tagger, [path for name in classes for path in sorted((shared / "corpus" / name).iterdir())[:2]], rung=True
        )
    )


def test_a_dog_that_barks_at_once_does_not_hide_most_glass(shared, tagger, tmp_path):
    glasses, dogs = (sorted((shared / "corpus" / name).iterdir())[:10] for name in ("glass-breaking", "dog"))
    for glass, dog in zip(glasses, dogs, strict=True):
        first, second = (it[np.argmax(abs(it) > 0.3) :] for it, _ in map(soundfile.read, (glass, dog)))
        soundfile.write(tmp_path / f"{glass.stem}.wav", np.append(first[: int(0.8 * RATE)], second), RATE)
    assert sum("breaking glass" in found for found in labels(tagger, sorted(tmp_path.iterdir()))) >= 5
