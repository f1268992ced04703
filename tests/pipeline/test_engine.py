from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audiary_pipeline import events as e
from audiary_pipeline.engine import Engine
from audiary_pipeline.settings import AlertSettings, EngineSettings
from audiary_pipeline.units import RATE
from support.place import QUICK, SOUNDS, Fold, Place


@cache
def stream():
    place = Place()
    parts = [place.activity(["bell", "hiss"], 130), place.activity(["drill", "taps"], 130), place.sound("siren")]
    parts += [place.activity(["bell", "hiss"], 100), place.sound("growl"), place.quiet(5)]
    return np.concatenate(parts)


def run(samples, engine=None):
    engine = engine or Engine(QUICK)
    return engine.feed(samples) + engine.close()


@cache
def whole():
    return run(stream())


def test_the_stream_makes_every_main_kind_of_event():
    kinds = {type(event) for event in Fold().add(whole()).events}
    assert kinds >= {e.SoundDiscovered, e.SoundEnded, e.SoundRevised, e.SceneStarted, e.EpisodeEnded, e.Alert}


@settings(max_examples=8)
@given(st.lists(st.integers(1, 30 * RATE), min_size=1, max_size=6).filter(lambda sizes: np.mean(sizes) > 1000))
def test_block_size_never_changes_the_events(sizes):
    engine, events = Engine(QUICK), []
    edges = np.cumsum(np.resize(sizes, len(sizes) * (len(stream()) // sum(sizes) + 1)))
    for block in np.split(stream(), edges[edges < len(stream())]):
        events += engine.feed(block)
    assert events + engine.close() == whole()


def test_refits_on_another_thread_give_the_same_events():
    with ThreadPoolExecutor(1) as executor:
        assert run(stream(), Engine(QUICK, submit=executor.submit)) == whole()


@pytest.mark.parametrize("offset", [-1.23, -0.57, -0.05, 0.01, 0.3, 20])
def test_cutting_short_never_changes_the_alerts_before_the_cut(offset):
    alerts = [event for event in whole() if isinstance(event, e.Alert)]
    cut = alerts[0].time + offset + 0.0125
    short = [event for event in run(stream()[: int(cut * RATE)]) if isinstance(event, e.Alert)]
    assert [it for it in short if it.time < cut] == [it for it in alerts if it.time < cut]


@pytest.mark.parametrize("gain", [1 / 64, 8])
def test_gain_changes_nothing_but_levels(gain):
    louder, usual = Fold().add(run(stream() * np.float32(gain))), Fold().add(whole())
    assert (louder.occurrences, louder.scenes) == (usual.occurrences, usual.scenes)


@pytest.mark.parametrize("seconds", [0, 0.01, 0.9])
def test_less_than_a_segment_gives_nothing(seconds):
    assert run(Place().quiet(seconds)) == []


@pytest.mark.parametrize("value", [0, 1, np.nan, np.inf, 1e30])
def test_bad_samples_do_not_poison_what_follows(value):
    place = Place()
    samples = [place.activity(["bell", "hiss"], 100), place.quiet(15), place.quiet(80)]
    samples[1][:] = value
    place.truth.clear()
    fold = Fold().add(run(np.concatenate([*samples, place.activity(["bell", "hiss"], 40)])))
    bell, hiss = (fold.ids(place.truth)[kind] for kind in ("bell", "hiss"))
    assert len(bell) == len(hiss) == 1
    assert len((bell | hiss) - {None}) == 2


ACTIONS = ["hear"] * 4 + [
    "quiet",
    "part",
    "gap",
    "close",
    "restart",
    "name",
    "merge",
    "forget",
    "ignore",
    "teach",
    "erase",
]


@pytest.mark.parametrize("seed", range(12))
def test_events_keep_their_promises_through_any_use(seed):
    table = ["time-share", "acoustic", "effects"][seed % 3]
    options = EngineSettings(window_minutes=5, table=table, alerts=AlertSettings(learning_minutes=1))
    ids = iter(range(1, 10**6))
    place, fold, engine = Place(seed), Fold(), Engine(options, new_id=lambda _: next(ids))
    rng, erased = place.rng, []
    for action in rng.choice(ACTIONS, 30):
        sounds = [int(id) for id in rng.permutation(list(fold.sounds))]
        if action == "hear":
            fold.add(engine.feed(place.activity(rng.choice(list(SOUNDS), 2), rng.uniform(5, 150))))
        elif action == "quiet":
            fold.add(engine.feed(place.quiet(rng.choice([0.3, 100]))))
        elif action == "part":
            fold.add(engine.feed(place.sound("drill")[: -int(rng.uniform(0.6, 3) * RATE)]))
        elif action == "gap":
            fold.add(engine.gap(float(rng.choice([0.013, 20, 5000])), "test"))
        elif action in ("close", "restart"):
            fold.add(engine.close())
            if action == "restart":
                engine = Engine(options, new_id=lambda _: next(ids), saved=engine.save())
        elif action == "teach":
            fold.add(engine.teach([place.sound("siren"), place.sound("siren")], "siren")[1])
        elif action == "erase":
            start, end = sorted(rng.uniform(0, engine.seconds, 2))
            fold.add(engine.erase(start, end))
            erased.append((len(fold.events), start, end))
        elif sounds and action == "name":
            engine.name("sound", sounds[0], f"name {rng.integers(3)}")
        elif sounds and action == "ignore":
            fold.add(engine.ignore(sounds[0]))
        elif sounds and action == "forget":
            fold.add(engine.forget(sounds[0])).forget(sounds[0])
        elif len(sounds) > 1 and action == "merge":
            fold.add(engine.merge(sounds[0], sounds[1]))
        Engine(options, saved=engine.save())
    fold.add(engine.close())

    assert not fold.open
    scenes = fold.timeline()
    assert all(a[1] <= b[0] for a, b in pairwise(scenes))
    assert all(end is not None for _, end, _ in scenes)
    for since, start, end in erased:
        later = [event for event in fold.events[since:] if getattr(event, "end", None)]
        assert not [event for event in later if event.start < end - 0.001 and event.end > start]
