import numpy as np
import pytest

from audiary_pipeline import events as e
from audiary_pipeline.engine import Engine
from audiary_pipeline.scenes.rows import Columns
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds.decoder import Span
from support.place import QUICK, Fold, Place, band

KITCHEN, SHED = ["bell", "hiss"], ["drill", "taps"]


def day(place, activities, seconds=180):
    starts, parts = [], []
    for kinds in activities:
        starts.append(place.seconds)
        parts.append(place.activity(kinds, seconds) if kinds else place.quiet(seconds))
    return starts, np.concatenate(parts)


def pattern(fold):
    categories = [category for *_, category in fold.timeline()]
    return [list(dict.fromkeys(categories)).index(category) for category in categories]


@pytest.mark.parametrize("window", [5, 30])
def test_activities_become_scenes_whose_categories_recur(window):
    engine = Engine(EngineSettings(window_minutes=window))
    starts, samples = day(Place(), [KITCHEN, SHED, None, KITCHEN, None, SHED])
    fold = Fold().add(engine.feed(samples) + engine.close())
    assert pattern(fold) == [0, 1, 2, 0, 2, 1]
    assert [start for start, *_ in fold.timeline()] == pytest.approx(starts, abs=15)
    for start in starts[1:]:
        assert min(it.time for it in fold.of(e.SceneStarted) if abs(it.start - start) < 20) - start <= 90


@pytest.mark.parametrize("table", ["acoustic", "effects"])
def test_the_other_tables_categorise_too(table):
    place, engine = Place(), Engine(EngineSettings(table=table))
    fold = Fold().add(engine.feed(day(place, [KITCHEN, SHED] * 3)[1]))
    for kind in KITCHEN + SHED:
        engine.name("sound", fold.id_of(kind, place.truth), kind)
    assert pattern(fold.add(engine.close())) == [0, 1] * 3


def test_sounds_that_go_together_share_a_group():
    place, engine = Place(), Engine(QUICK)
    fold = Fold().add(engine.feed(day(place, [KITCHEN, SHED] * 2)[1]) + engine.close())
    group = {event.sound: event.group for event in fold.of(e.SoundRanked)}
    bell, hiss, drill, taps = (group[fold.id_of(kind, place.truth)] for kind in KITCHEN + SHED)
    assert bell == hiss != drill == taps


def test_a_lasting_change_of_background_is_a_new_scene():
    place, engine = Place(), Engine(QUICK)
    samples = [place.quiet(300), place.play(0.02 * band(place.rng, 100, 700, 400)), place.quiet(300)]
    fold = Fold().add(engine.feed(np.concatenate(samples)) + engine.close())
    assert pattern(fold) == [0, 1, 0]
    assert [start for start, *_ in fold.timeline()] == pytest.approx([0, 300, 700], abs=15)


def test_a_scene_goes_on_through_a_short_gap_and_its_category_through_a_restart():
    place, engine = Place(), Engine(QUICK)
    events = (
        engine.feed(place.activity(KITCHEN, 200)) + engine.gap(55, "test") + engine.feed(place.activity(KITCHEN, 100))
    )
    fold = Fold().add(events + engine.close())
    stopped = engine.seconds
    ids = iter(range(100, 1000))
    engine = Engine(QUICK, new_id=lambda _: next(ids), saved=engine.save())
    fold.add(engine.gap(3600, "test") + engine.feed(place.activity(KITCHEN, 100)) + engine.close())
    assert pattern(fold) == [0, 0]
    assert [it[:2] for it in fold.timeline()] == [
        pytest.approx([0, stopped]),
        pytest.approx([stopped + 3600, engine.seconds]),
    ]


def test_a_long_sound_counts_evenly_over_its_time():
    edges = np.arange(0.0, 61, 10)
    rows = Columns([7]).of_spans([Span(10, 50, 7, 1.0, True, True)], edges[:-1], edges[1:])
    assert rows[:, -1] / rows[:, -1].sum() == pytest.approx([0, 0.25, 0.25, 0.25, 0.25, 0])
