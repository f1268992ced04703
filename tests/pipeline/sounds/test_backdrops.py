from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from audiary_pipeline import events as e
from audiary_pipeline.engine import Engine
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.settings import BackdropSettings
from support.backdrops import conversation, machine, programme
from support.place import QUICK, Fold, Place

BRISK = replace(QUICK, backdrops=BackdropSettings(minutes=2))


@cache
def ticks(kind, seed=0, **options):
    """Five minutes of it."""
    place = Place(seed)
    return FrontEnd().push(place.play(kind(place.rng, 300.02, **options)))


def silence(rng, seconds):
    return np.zeros(int(seconds * 16_000))


def quiet(seconds=100):
    return ticks(silence)[: seconds * 10]


def hear(*parts, engine=None):
    engine = engine or Engine(BRISK)
    return Fold().add(engine.feed_ticks(np.concatenate(parts)) + engine.close())


def backdrops(fold):
    return [(it.start, it.end, it.sound) for it in fold.of(e.BackdropEnded)]


def test_a_programme_is_one_sound_with_its_true_edges():
    fold = hear(quiet(), ticks(programme), quiet())
    ((start, end, sound),), (started,) = backdrops(fold), fold.of(e.BackdropStarted)
    assert (start, end) == pytest.approx((100, 400), abs=5)
    assert (started.start, started.sound) == (start, sound)
    assert sound in fold.sounds


def test_it_keeps_its_id_after_a_restart_with_other_content_and_volume():
    engine = Engine(BRISK)
    ((_, _, television),) = backdrops(hear(quiet(), ticks(programme), quiet(), engine=engine))
    ids = iter(range(100, 999))
    engine = Engine(BRISK, saved=engine.save(), new_id=lambda _: next(ids))
    parts = ticks(programme, 1, gain=0.03), quiet(), ticks(programme, 2, speaker=(300, 1200), gain=0.03)
    events = engine.feed_ticks(np.concatenate([quiet(), *parts])) + engine.close()
    again, radio = (it.sound for it in events if isinstance(it, e.BackdropEnded))
    assert again == television != radio


def test_machines_have_their_own_ids_and_a_programme_takes_their_place():
    fridge, fan = ticks(machine), ticks(machine, low=2000, high=5000)
    found = backdrops(hear(quiet(), fridge, quiet(), fan, quiet(), fridge, ticks(programme), quiet()))
    edges = [(100, 400), (500, 800), (900, 1200), (1200, 1500)]
    np.testing.assert_allclose([it[:2] for it in found], edges, atol=11)
    sounds = [sound for *_, sound in found]
    assert [sounds.index(sound) for sound in sounds] == [0, 1, 0, 3]


def test_people_talking_are_no_backdrop():
    fold = hear(quiet(), ticks(conversation), ticks(conversation, 1), ticks(conversation, 2))
    assert not backdrops(fold)
    assert sum(end - start for start, end, sound in fold.occurrences if sound) > 500


def test_a_stream_that_never_rests_is_given_much_longer():
    assert not backdrops(hear(ticks(programme)))
    ((start, end, _),) = backdrops(hear(*[ticks(programme)] * 4))
    assert (start, end) == pytest.approx((0, 1200), abs=5)


def test_only_a_loud_backdrop_masks():
    place = Place()
    usual = FrontEnd().push(place.activity(["bell", "hiss"], 200))
    fold = hear(quiet(), usual, ticks(programme), quiet(), ticks(programme, gain=0.1), ticks(programme, gain=0.1))
    _, (start, end, _) = backdrops(fold)
    pieces = [(it.start, it.end) for it in fold.of(e.Masked)]
    assert (pieces[0][0], pieces[-1][1]) == (start, end)
    assert sum(last - first for first, last in pieces) == pytest.approx(end - start)


def test_block_size_never_changes_the_events():
    stream, engine = np.concatenate([quiet(), ticks(machine), ticks(programme), quiet()]), Engine(BRISK)
    events = [event for block in np.array_split(stream, 431) for event in engine.feed_ticks(block)]
    assert events + engine.close() == hear(stream).events


def test_a_long_gap_ends_it_and_a_short_one_does_not():
    engine = Engine(BRISK)
    events = engine.feed_ticks(np.concatenate([quiet(), ticks(programme)])) + engine.gap(20, "dropped")
    events += engine.feed_ticks(ticks(programme, 1)[:1000]) + engine.gap(600, "stopped")
    ((start, end, _),) = backdrops(Fold().add(events))
    assert (start, end) == pytest.approx((100, 520), abs=3)


def test_backdrops_are_merged_parted_again_and_forgotten():
    fridge, fan, engine = ticks(machine), ticks(machine, low=2000, high=5000), Engine(BRISK)

    def heard(part):
        events = engine.feed_ticks(np.concatenate([quiet(), part, quiet()]))
        return next(it.sound for it in events if isinstance(it, e.BackdropEnded))

    first, second = heard(fridge), heard(fan)
    detached = engine.detach(second)
    assert [(it.sound, it.into) for it in engine.merge(second, first) if isinstance(it, e.SoundMerged)] == [
        (second, first)
    ]
    assert heard(fan) == first
    engine.restore(detached)
    assert heard(fan) == second
    engine.forget(first)
    assert heard(fridge) not in (first, second)


def test_it_can_be_switched_off():
    engine = Engine(replace(QUICK, backdrops=BackdropSettings(enabled=False)))
    assert not backdrops(hear(quiet(), ticks(programme), ticks(programme), engine=engine))


def test_what_a_programme_plays_founds_no_sounds_and_is_a_scene():
    fold = hear(quiet(300), ticks(programme), ticks(programme, 1), quiet(300))
    ((_, _, television),) = backdrops(fold)
    assert sum(end - start for start, end, _ in fold.occurrences) < 90  # its loudest moments
    assert len(fold.sounds.keys() - {television}) <= 1
    assert [start for start, *_ in fold.timeline()] == pytest.approx([0, 300, 900], abs=15)


def test_a_fridge_is_no_scene():
    fold = hear(*[quiet(300), ticks(machine)] * 3, quiet(300))
    assert (len(backdrops(fold)), len({sound for *_, sound in backdrops(fold)}), len(fold.timeline())) == (3, 1, 1)


def test_a_sound_over_it_is_an_occurrence_while_it_goes_on():
    place, engine = Place(), Engine(BRISK)
    fold = Fold().add(engine.feed(np.concatenate([place.quiet(90), place.activity(["bell", "hiss"], 200)])))
    place.truth.clear()
    fold.add(engine.feed(place.play(programme(place.rng, 300, gain=0.005))))
    busy = np.concatenate([np.concatenate([place.quiet(10), place.sound("hiss")]) for _ in range(10)])
    fold.add(engine.feed(busy + programme(place.rng, len(busy) / 16_000 + 1, gain=0.005)[: len(busy)].astype("f4")))
    fold.add(engine.close())
    ((_, end, television),), hiss = backdrops(fold), fold.id_of("hiss", place.truth)
    assert end > place.truth[-1][0]
    assert hiss not in (None, television)
    assert sum(fold.sound_at(*it) == hiss for it in place.truth) >= 6
