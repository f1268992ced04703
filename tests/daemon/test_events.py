import json

from audiary import events as ev
from audiary_pipeline import events as engine
from support.happenings import alert, at, discovered, make, revised


def test_every_engine_event_is_on_the_wire():
    kinds = [kind for kind in vars(engine).values() if isinstance(kind, type) and issubclass(kind, engine.Event)]
    assert {kind.__struct_config__.tag for kind in kinds} - {"Event", "SceneEvent", "BackdropEvent"} <= set(ev.TYPES)


def test_stamping_reaches_inner_times_and_survives_the_wire():
    new, revision = discovered(1, 9, (1.5, 2.5, b"\x00\xff")), revised(9, 0, 8, (1, 1.5, 2.5))
    scene = make(ev.SceneStarted, 3, scene=1, start=0, end=None, category=1)
    assert (new.example.start, revision.occurrences[0].end) == (at(1.5), at(2.5))
    assert (scene.start, scene.end, ev.topic(scene)) == (at(0), None, "scene.started/hall/")
    for event in new, revision, scene:
        assert ev.decode(ev.encode(event)) == event


def test_what_a_later_release_adds_is_tolerated():
    fields = json.loads(ev.encode(alert(1)))
    assert ev.decode(json.dumps({**fields, "colour": "red"}).encode()) == alert(1)
    for later in {**fields, "type": "sound.located", "seq": 5}, {**fields, "reason": "novel", "seq": 5}:
        event = ev.decode(json.dumps(later).encode())
        assert (event.seq, ev.topic(event), json.loads(ev.encode(event))) == (5, f"{later['type']}/hall/", later)
