"""The learning: a pure function from a snapshot to what has been learned."""

from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.events import Kind
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.segments import CONVINCED, Segments
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds import clustering, fitting, labels, memory, migrating, passages, spells
from audiary_pipeline.sounds import takes as cutting
from audiary_pipeline.sounds.catalogue import Catalogue, Sound
from audiary_pipeline.sounds.memory import UNCLUSTERED, Examples, Flutter, Takes, weights_of
from audiary_pipeline.sounds.metric import learn_space
from audiary_pipeline.sounds.model import SoundModel, Space
from audiary_pipeline.sounds.portrait import pictures

CUT_DIMENSIONS = 16  # in which runs are cut into takes
FIRST_NEW = 1 << 40  # A refit cannot draw ids, so new sounds are numbered from here until it is adopted
Moves = dict[int, dict[int, float]]  # for a sound, the share of its past that now belongs to each of its heirs


class Snapshot(NamedTuple):
    takes: Takes
    examples: Examples
    flutter: Flutter
    space: Space | None
    catalogue: Catalogue
    rested: bool
    window: Segments
    fresh: Segments  # that are in no take yet
    sounding: tuple[int, ...]  # the rooms in which more may follow at once
    spell_seconds: float
    tagger: Tagger | None


class Learned(NamedTuple):
    takes: Takes
    flutter: Flutter
    catalogue: Catalogue  # of which only the new sounds, and each one's kind and faintness, are news
    rested: bool
    used: Mask  # which of the fresh segments are now in takes
    model: SoundModel
    merges: dict[int, int]
    moves: Moves
    pictures: dict[float, bytes]  # of the new takes, by their start


def refit(snapshot: Snapshot) -> Learned | None:
    """None if there is nothing to learn from."""
    old, examples, window, width = snapshot.takes, snapshot.examples, snapshot.window, len(snapshot.flutter.scatter)
    catalogue, numbers = {id: replace(sound) for id, sound in snapshot.catalogue.items()}, count(FIRST_NEW)
    rested = snapshot.rested or spells.has_rested(window)
    stretches = spells.unbroken(window)
    spell_seconds = snapshot.spell_seconds * (1 if rested else spells.RESTLESS_TIMES)
    ready = np.flatnonzero(_ready(snapshot, stretches if rested else []))
    ready = ready[snapshot.fresh["run"][ready].argsort(kind="stable")]  # the rooms' runs are interleaved
    fresh = snapshot.fresh[ready]
    if not (len(old) or len(fresh) or len(examples)):
        return None

    def create() -> int:
        catalogue[id := next(numbers)] = Sound()
        return id

    flutter, vectors = snapshot.flutter.plus(fresh["vector"], fresh["run"]), fitting.completed(old, examples, width)[0]
    space = snapshot.space if snapshot.space and len(old) else learn_space(vectors, old, flutter)
    directions, first = _looked_at(space, vectors, old, fresh)
    whole, first = _finished(fresh, first, snapshot.sounding)
    fresh, used = fresh[whole], np.isin(np.arange(len(snapshot.fresh)), ready[whole])
    takes = np.concatenate([old, cutting.pool(fresh, first, width, snapshot.tagger)])
    vectors = fitting.completed(takes, examples, width)[0]
    space = learn_space(vectors, takes, flutter, clustering.on_sphere(space.rough_points(vectors) @ directions))

    merges: dict[int, int] = {}
    moves: Moves = {}
    if len(takes):
        found = spells.spells(window, takes, stretches, spell_seconds)
        broadcast = np.isin(takes["spell"], [id for id, it in catalogue.items() if it.kind is Kind.PROGRAMME])
        for spell in found:
            takes["spell"][spell.members & (takes["spell"] == 0)] = -1
            broadcast |= spell.members & (spell.kind is Kind.PROGRAMME)
        points, weights = space.rough_points(vectors), weights_of(takes)
        on_sphere = clustering.on_sphere(points @ clustering.telling(points, weights))
        owner = takes["sound"] * labels.vouched(takes, catalogue)
        new = takes["cluster"] == UNCLUSTERED
        # Talk must not be lost among a television's voices, nor a tap among the hums of the background.
        apart = np.where(takes["foreground"], broadcast, -1 - (takes["height"] > 0))
        takes["cluster"] = clustering.regroup(on_sphere, weights, takes["cluster"], owner, apart)
        takes["lasting"][new] = labels.lasting(takes[new])
        labels.name_spells(takes, found, catalogue, create)
        group = passages.joined(takes, on_sphere, weights, owner)
        sound, merges = labels.sounds_of(takes, group, on_sphere, weights, catalogue, create)
        moves = _moves(takes["sound"], sound[group], weights)
        takes["sound"] = sound[group]
        labels.characterise(takes, catalogue)
        heirs = migrating.heirs_of_looks(takes, catalogue)
        merges = {id: heirs.get(to, to) for id, to in merges.items()} | {
            id: to for id, to in heirs.items() if id < FIRST_NEW
        }
        takes = takes[memory.kept(takes, labels.vouched(takes, catalogue), width)]
    if not (model := fitting.fit(space, takes, examples, catalogue)):
        return None
    return Learned(takes, flutter, catalogue, rested, used, model, merges, moves, pictures(fresh, first))


def _ready(snapshot: Snapshot, stretches: list[spells.Stretch]) -> Mask:
    """What may be the start of a programme waits until that is known."""
    fresh, ready = snapshot.fresh, np.ones(len(snapshot.fresh), bool)
    for room, (start, end, _, evidence) in {it.room: it for it in stretches if it.room in snapshot.sounding}.items():
        unproved = end - start < snapshot.spell_seconds or evidence < CONVINCED
        if evidence >= CONVINCED / 4 and unproved and end > fresh["end"].max(initial=0) - spells.SUSPECT_SECONDS:
            ready &= (fresh["start"] < start) | (fresh["room"] != room)
    return ready


def _finished(fresh: Segments, first: Ints, sounding: tuple[int, ...]) -> tuple[Mask, Ints]:
    """The segments that are not of a take which may go on, and where the takes begin among them."""
    lengths, over = np.diff(first, append=len(fresh)), np.ones(len(first), bool)
    for room in sounding if len(first) > 1 else ():
        over[np.flatnonzero(fresh["room"][first] == room)[-1:]] = False
    return np.repeat(over, lengths), np.cumsum(lengths[over]) - lengths[over]


def _looked_at(space: Space, vectors: Floats, takes: Takes, fresh: Segments) -> tuple[Floats, Ints]:
    """The directions that tell the place's sounds apart, and where the fresh takes begin."""
    points, segments = space.rough_points(vectors), space.rough_points(fresh["vector"])
    weights = np.append(weights_of(takes), np.full(len(fresh), 0.5 / memory.FULL_SECONDS))
    directions = clustering.telling(np.vstack([points, segments]), weights)
    return directions, cutting.cut(fresh, segments @ directions[:, -CUT_DIMENSIONS:])


def _moves(before: Ints, after: Ints, weights: Floats) -> Moves:
    heirs, column = np.unique(after, return_inverse=True)
    ids, table = labels.shares(column, before, weights)
    table = table / table.sum(axis=1, keepdims=True)
    return {
        id: {int(heirs[at]): float(row[at]) for at in np.flatnonzero(row > 0.1)}
        for id, row in zip(ids.tolist(), table, strict=True)
        if id != UNKNOWN and row[heirs == id].sum() < 0.8
    }
