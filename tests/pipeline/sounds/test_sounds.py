import numpy as np
import pytest
from scipy.signal import lfilter

from audiary_pipeline import events as e
from audiary_pipeline import saving
from audiary_pipeline.engine import Engine
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds import memory
from audiary_pipeline.units import RATE
from support.place import QUICK, SOUNDS, Fold, Place, band, tone, trained


def heard_as(place, engine, kind, fold=None):
    events = engine.feed(np.concatenate([place.sound(kind), place.quiet(2)]))
    if fold:
        fold.add(events)
    return [event.sound for event in events if isinstance(event, e.SoundEnded)]


@pytest.mark.parametrize("kinds", [["bell"], ["bell", "hiss"], list(SOUNDS)])
def test_each_kind_is_one_sound_with_exact_edges(kinds):
    place, engine, fold = trained(kinds=kinds)
    ids = fold.add(engine.close()).ids(place.truth)
    assert sorted(id for found in ids.values() for id in found) == sorted(fold.sounds)
    assert len(fold.sounds) == len(kinds)
    found, true = np.array([it[:2] for it in fold.occurrences]), np.array([it[:2] for it in place.truth])
    assert np.abs(found - true).max() < 0.35


def test_a_sound_is_described_again_once_much_more_of_it_is_heard():
    place, engine = Place(), Engine(QUICK)
    parts = [np.concatenate([place.quiet(4), place.play(0.03 * tone(place.rng, 880, s))]) for s in [1.5] * 6 + [6] * 40]
    fold = Fold().add(engine.feed(np.concatenate(parts)) + engine.close())
    first, later = fold.of(e.SoundDiscovered)[0], fold.of(e.SoundDescribed)
    assert 1 <= len(later) <= 4
    assert later[-1].sound == first.sound
    assert first.profile.seconds < 2
    assert later[-1].profile.seconds == pytest.approx(6, abs=0.3)


def test_an_empty_room_has_one_scene_and_nothing_else():
    engine, samples = Engine(QUICK), Place().quiet(900)
    drifting = samples * (10 ** (np.sin(np.arange(len(samples), dtype=np.float32) / RATE / 200) / 5))
    fold = Fold().add(engine.feed(drifting) + engine.close())
    assert (fold.sounds, fold.occurrences, fold.of(e.Alert)) == ({}, [], [])
    assert [scene[:2] for scene in fold.timeline()] == [[0, 900]]


def test_the_hiss_of_a_device_that_wakes_up_is_background_within_seconds():
    engine = Engine(QUICK)
    events = engine.feed(np.concatenate([np.zeros(5 * RATE, np.float32), Place().quiet(30)])) + engine.close()
    assert max(event.end for event in events if isinstance(event, e.SoundEnded)) < 7


def test_a_known_sound_is_reported_within_two_seconds():
    place, engine, fold = trained()
    bell = fold.id_of("bell", place.truth)
    samples = place.sound("bell")
    for block in np.array_split(samples, len(samples) // 1600):
        if started := [event for event in engine.feed(block) if isinstance(event, e.SoundStarted)]:
            break
    assert started[0].sound == bell
    assert engine.seconds - place.truth[-1][0] < 2


def test_a_sound_heard_once_gets_no_id_and_is_labelled_when_it_recurs():
    place, engine, fold = trained()
    assert heard_as(place, engine, "siren", fold) == [None]
    first = place.truth[-1]
    fold.add(engine.feed(place.activity(["bell", "hiss"], 150)))
    assert fold.sound_at(*first) is None
    fold.add(engine.feed(place.activity(["siren"], 20)) + engine.close())
    assert fold.sound_at(*first) == fold.sound_at(*place.truth[-1]) == max(fold.sounds)


def test_a_rare_sound_keeps_its_id_when_the_memory_overflows(monkeypatch):
    monkeypatch.setattr(memory, "CAPACITY", 150)
    place, engine, fold = trained(settings=EngineSettings(window_minutes=5), kinds=["bell"], seconds=55)
    fold.add(engine.feed(place.activity(["hiss", "drill", "taps", "siren"], 1500)))
    bell = fold.id_of("bell", place.truth)
    assert bell is not None
    assert heard_as(place, engine, "bell") == [bell]
    kept = saving.decode(engine.save())["sounds"].state["kept"]
    assert kept["takes"]["count"] <= 150


def test_ids_survive_a_restart_with_no_new_learning():
    place, engine, fold = trained()
    fold.add(engine.close())
    ids = {kind: fold.id_of(kind, place.truth) for kind in ("bell", "hiss", "drill")}
    engine = Engine(QUICK, saved=engine.save())
    assert engine.learning_seconds_left == 0
    for kind, id in ids.items():
        assert heard_as(place, engine, kind, fold) == [id]
    assert fold.add(engine.close()).ids(place.truth) == {kind: {id} for kind, id in ids.items()}


def test_a_chime_that_never_varies_is_known_through_another_microphone():
    place, engine = Place(), Engine(QUICK)
    takes = np.concatenate([place.quiet(1), *(place.sound(kind) for kind in ("bell", "hiss", "drill"))])
    takes = takes[: len(takes) // RATE * RATE]
    fold = Fold().add(engine.feed(np.tile(takes, 15)) + engine.close())
    ids = [fold.sound_at(*it) for it in place.truth]
    duller = lfilter([0.85, 0.15], 1, np.concatenate([place.quiet(2.237), np.tile(takes, 3)])).astype(np.float32)
    events = engine.feed(duller / 2) + engine.close()
    assert [event.sound for event in events if isinstance(event, e.SoundEnded)] == 3 * ids
    assert len(fold.add(events).sounds) == 3


def test_a_newer_format_is_refused():
    saved = Engine(QUICK).save().replace(b"version\x01", b"version\x09")
    with pytest.raises(ValueError, match="format 9"):
        Engine(QUICK, saved=saved)


def test_short_even_sounds_are_key_and_long_ragged_ones_are_not():
    place, engine, parts = Place(), Engine(QUICK), []
    for _ in range(16):
        parts += [
            place.sound("bell"),
            place.quiet(2),
            place.play(0.03 * band(place.rng, 200, 900, place.rng.uniform(3, 25))),
        ]
    fold = Fold().add(engine.feed(np.concatenate(parts)) + engine.close())
    bell = fold.id_of("bell", place.truth)
    assert [id for id, key in fold.sounds.items() if key] == [bell], fold.occurrences
    assert fold.of(e.EpisodeEnded)[-1].sounds == (bell,)
    assert not fold.add(engine.ignore(bell)).sounds[bell]


def test_a_profile_tells_pitch_tone_and_steadiness():
    place, engine, fold = trained(kinds=["bell", "hiss", "taps"])
    fold.add(engine.close())
    found = {event.sound: event for event in fold.of(e.SoundDiscovered)}
    bell, hiss, taps = (found[fold.id_of(kind, place.truth)] for kind in ("bell", "hiss", "taps"))
    assert 800 < bell.profile.hertz < 1000 < 3000 < hiss.profile.hertz
    assert bell.profile.tonality > 0.7 > 0.4 > hiss.profile.tonality
    assert hiss.profile.steadiness > 0.7 > 0.4 > taps.profile.steadiness
    assert fold.sound_at(bell.example.start, bell.example.end) == bell.sound
    assert len(bell.example.spectrogram) % e.SPECTROGRAM_BANDS == 0


def test_what_the_user_merged_stays_one():
    place, engine, fold = trained()
    fold.add(engine.close())
    bell, hiss = (fold.id_of(kind, place.truth) for kind in ("bell", "hiss"))
    fold.add(engine.merge(hiss, bell))
    ids = fold.add(engine.feed(place.activity(["bell", "hiss", "drill"], 300)) + engine.close()).ids(place.truth)
    assert ids["bell"] == ids["hiss"] == {bell} != ids["drill"]


def test_two_names_are_never_merged_even_for_the_same_sound():
    place, engine, fold = trained()
    taught = []
    for name in ("front", "back"):
        id, events = engine.teach([Place(len(name)).sound("taps") for _ in range(3)], name)
        taught.append(id)
        fold.add(events)
    fold.add(engine.feed(place.activity(["taps", "bell"], 200)) + engine.close())
    assert set(taught) <= fold.sounds.keys()


def test_a_taught_sound_is_known_at_once():
    place, engine, _ = trained()
    examples = [(0.1 * tone(place.rng, 2500, 1.5, harmonics=1)).astype(np.float32) for _ in range(3)]
    id, _ = engine.teach([Place().play(example) for example in examples], "kettle")
    events = engine.feed(np.concatenate([place.play(examples[0]), place.quiet(3)]))
    assert [event.sound for event in events if isinstance(event, e.SoundEnded)] == [id]
    with pytest.raises(ValueError, match="no sound"):
        engine.teach([np.zeros(RATE, np.float32)], "nothing")


def test_a_forgotten_sound_comes_back_under_a_new_id():
    place, engine, fold = trained()
    bell = fold.id_of("bell", place.truth)
    fold.add(engine.forget(bell)).forget(bell)
    assert heard_as(place, engine, "bell", fold) == [None]
    fold.add(engine.feed(place.activity(["bell"], 30)) + engine.close())
    assert fold.sound_at(*place.truth[-1]) == max(fold.sounds) > bell


def test_erasing_everything_leaves_no_features():
    place, engine, _ = trained()
    engine.erase(0, engine.seconds)
    assert len(engine.save()) < len(Engine(QUICK).save()) + 2000
    assert heard_as(place, engine, "bell") == [None]
