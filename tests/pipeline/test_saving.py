import msgspec
import numpy as np
import pytest

from audiary_pipeline import saving, vectors
from audiary_pipeline.engine import Engine
from audiary_pipeline.sounds.lessons import vector_of
from support.place import QUICK, Place, trained


class State(msgspec.Struct):
    metres: float


def stored(parts):
    return saving.decode(saving.encode(parts))


def test_an_older_part_is_migrated_and_a_newer_one_is_refused():
    class Feet(msgspec.Struct):
        feet: float

    old = saving.Format("room", Feet)
    new = saving.Format("room", State, migrations=[lambda state: {"metres": state["feet"] * 0.3}])
    assert new.load(stored(old.dump(Feet(10)))) == new.load(stored(new.dump(State(3)))) == State(3)
    with pytest.raises(ValueError, match="format 2, from a newer Audiary"):
        old.load(stored(new.dump(State(3))))


def test_vectors_are_compared_only_as_far_as_their_fingerprints_agree():
    ours, theirs, vector = vectors.marks_for("one file"), vectors.marks_for("another"), np.full(vectors.WIDEST, 9, "i1")
    encoded = [vectors.encode(vector, marks) for marks in (ours, theirs, ours[:2], ("0000", *ours[1:]))]
    decoded, widths = vectors.decode(encoded, ours)
    assert widths.tolist() == np.count_nonzero(decoded, axis=1).tolist() == [256, 152, 152, 0]
    vector[vectors.EMBEDDING] = -9
    rows = [vectors.encode(vector, marks) for marks in (ours, theirs, ("0000", *ours[1:]))]
    similar = vectors.similarity(encoded[0], np.frombuffer(b"".join(rows), np.int8).reshape(3, -1))
    assert 0 == similar[2] < similar[0] < similar[1] == 1


@pytest.mark.parametrize("fields", [["start"], ["start", "end", "level"]])
def test_a_field_that_came_or_went_with_no_migration_is_an_error(fields):
    packed = saving.pack(np.ones(3, [("start", "f8"), ("end", "f8")]))
    with pytest.raises(ValueError, match="no migration covers it"):
        saving.unpack(packed, np.dtype([(name, "f8") for name in fields]))


def test_features_do_not_move_while_their_fingerprints_stay():
    """If this fails, change the block's recipe, so that saved states are not misread, and renew the figures."""
    vector = np.frombuffer(vector_of(Place().sound("taps")), np.int8, vectors.TEXTURE.stop) / vectors.STEPS
    assert vectors.marks_for(None) == vectors.RELEASED[:2]
    assert [part.sum() for part in np.array_split(vector, 8)] == pytest.approx(
        [63.2, 19.8, -5.0, 19.2, 22.6, 49.4, 111.8, 32.4], abs=0.6
    )


def test_sounds_keep_their_ids_and_names_when_a_block_of_features_is_retuned():
    place, engine, fold = trained()
    fold.add(engine.close())
    ids = {kind: fold.id_of(kind, place.truth) for kind in ("bell", "hiss", "drill")}
    engine.name("sound", ids["bell"], "bell")
    saved = engine.save().replace(msgspec.msgpack.encode(vectors.RELEASED[1]), msgspec.msgpack.encode("0000"))
    numbers = iter(range(100, 1000))
    engine, later = Engine(QUICK, saved=saved, new_id=lambda _: next(numbers)), len(place.truth)
    fold.add(engine.feed(place.activity(list(ids), 200)) + engine.close())
    assert fold.ids(place.truth[later:]) == {kind: {id} for kind, id in ids.items()}


def test_an_inherited_sound_that_had_swallowed_two_comes_apart():
    place, engine, fold = trained()
    fold.add(engine.close())
    bell, hiss = (fold.id_of(kind, place.truth) for kind in ("bell", "hiss"))
    fold.add(engine.merge(hiss, bell))
    state = msgspec.msgpack.decode(engine.save())
    kept = state["parts"]["sounds"]["state"]["kept"]
    kept["catalogue"][bell]["shaped_at"], kept["marks"] = -np.inf, kept["marks"][:1]  # as the first release could
    numbers = iter(range(100, 1000))
    engine, later = Engine(QUICK, saved=msgspec.msgpack.encode(state), new_id=lambda _: next(numbers)), len(place.truth)
    found = fold.add(engine.feed(place.activity(["bell", "hiss"], 200)) + engine.close()).ids(place.truth[later:])
    assert len(found["bell"]) == len(found["hiss"]) == 1
    assert found["bell"] != found["hiss"]
    assert bell in found["bell"] | found["hiss"]
