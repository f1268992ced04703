"""A place that is heard for a moment every ten minutes."""

import numpy as np
import pytest

from audiary_pipeline.engine import Engine
from audiary_pipeline.events import SceneEvent
from audiary_pipeline.scenes import visits
from audiary_pipeline.settings import EngineSettings
from support.cards import noise, sine

PERIOD, ON, HALF_DAY = 600, 1, 12  # seconds, seconds, visits


def visit(number):
    """Insects by night, and by day a wind whose level changes from one visit to the next."""
    if number // HALF_DAY % 2:
        return noise(ON, -50, seed=number) + sine(ON, 5000, -30)
    return noise(ON, -50 + 6 * np.sin(number**2), seed=number)


def hear(engine, numbers, scenes):
    engine.hear_in_visits(3600)
    events = []
    for number in numbers:
        events += engine.gap(PERIOD * number - engine.seconds, "not recorded") if number else []
        events += engine.feed(np.float32(visit(number)))
    scenes |= {event.scene: event for event in events + engine.close() if isinstance(event, SceneEvent)}
    return [(round(each.start / PERIOD), round(each.end / PERIOD), each.category) for each in scenes.values()]


@pytest.mark.parametrize("batch", [30, 1000])
def test_scenes_go_on_through_pauses_but_not_through_an_outage(monkeypatch, batch):
    monkeypatch.setattr(visits, "BATCH", batch)
    found = hear(Engine(EngineSettings()), [*range(42), *range(72, 84)], {})
    day, night = found[0][2], found[1][2]
    assert found == [(0, 12, day), (12, 24, night), (24, 36, day), (36, 41, night), (72, 83, day)]
    assert day != night


def test_categories_keep_their_ids_in_a_later_import_unless_they_were_erased():
    ids = iter(range(1, 10_000))
    engine = Engine(EngineSettings(), new_id=lambda kind: next(ids))
    first = hear(engine, range(48), {})

    def later():
        restored = Engine(EngineSettings(), new_id=lambda kind: next(ids), saved=engine.save())
        return [category for _, _, category in hear(restored, range(48, 72), {})]

    assert later() == [first[0][2], first[1][2]]
    engine.erase(0, engine.seconds)
    assert not {*later()} & {first[0][2], first[1][2]}


@pytest.mark.parametrize("count", [1, 2, 5, 20, 300])
def test_visits_that_differ_only_by_chance_are_one_category(count):
    spectra = np.random.default_rng(count).normal(size=(count, 80)) * np.linspace(0, 5, 80)
    assert not visits.categorise(spectra).any()
    assert not visits.categorise(np.ones((count, 80))).any()
