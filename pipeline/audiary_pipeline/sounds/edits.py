"""What the user does to a place's sounds. The engine refits after each, so the model has it at once."""

import msgspec
import numpy as np

from audiary_pipeline import vectors
from audiary_pipeline.arrays import Ints
from audiary_pipeline.events import Kind, SoundDiscovered
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds import clustering, memory
from audiary_pipeline.sounds.catalogue import Sound
from audiary_pipeline.sounds.learner import Learner
from audiary_pipeline.sounds.lessons import Lesson
from audiary_pipeline.sounds.memory import TAUGHT, examples_of
from audiary_pipeline.sounds.points import centroids, nearest
from audiary_pipeline.sounds.reporter import Events
from audiary_pipeline.sounds.saved import Kept, read_detached

FEWEST_TO_SPLIT = 2  # takes in each part


def shape(learner: Learner, id: int, now: float) -> Sound:
    """The user has spoken of this sound, and so vouches for the takes that it has."""
    sound = learner.catalogue.setdefault(id, Sound(announced=True))
    sound.shaped_at, sound.faint = now, False
    return sound


def merge(learner: Learner, id: int, into: int, now: float) -> Events:
    shape(learner, into, now)
    return learner.merge(id, into, now)


def teach(
    learner: Learner, encoded: bytes, name: str, now: float, heard: tuple[float, float] | None
) -> tuple[int, Events]:
    lesson = msgspec.msgpack.decode(encoded, type=Lesson)
    id = next((id for id, sound in learner.catalogue.items() if sound.name == name), None) or _programme(
        learner, lesson
    )
    events: Events = []
    if not id:
        id = learner.new_id("sound")
        events.append(SoundDiscovered(time=now, sound=id, profile=lesson.profile, example=None))
    shape(learner, id, now).name = name
    _add(learner, examples_of(*vectors.decode(lesson.vectors, learner.marks), id, heard or (TAUGHT, TAUGHT)))
    return id, events


def _programme(learner: Learner, lesson: Lesson) -> int | None:
    """An unnamed programme that most of a lesson is of. Examples could claim only a few of its many clusters."""
    ids, counts = np.unique(learner.judge(lesson.vectors).sound, return_counts=True)
    sound = learner.catalogue.get(id := int(ids[counts.argmax()]))
    fits = sound and sound.kind is Kind.PROGRAMME and not sound.name and 4 * counts.max() >= 3 * counts.sum()
    return id if fits and lesson.profile.seconds >= 5 else None


def correct(
    learner: Learner, vector: bytes, when: tuple[float, float], sound: int | None, wrong: int | None, now: float
) -> None:
    """What was said of this vector before is taken back, but that it is not some other sound."""
    values, widths = vectors.decode([vector], learner.marks)
    examples = learner.examples
    width = min(widths[0], examples["width"].min(initial=vectors.WIDEST))
    same = (examples["vector"][:, :width] == values[0, :width]).all(axis=1)
    learner.examples = examples[~same | (examples["wrong"] & (wrong is not None) & (examples["sound"] != wrong))]
    if id := sound or wrong:
        if id not in learner.catalogue or (sound and not learner.catalogue[id].shaped):
            shape(learner, id, now)
        _add(learner, examples_of(values, widths, id, when, wrong=not sound))
    learner.reporter.check(*when, sound)


def _add(learner: Learner, examples: memory.Examples) -> None:
    learner.examples = memory.bounded(np.concatenate([learner.examples, examples]))


def split(learner: Learner, id: int, now: float) -> tuple[list[int], Events]:
    """Part a sound's takes in two. The larger part keeps the id."""
    takes, members = learner.takes, np.flatnonzero(learner.takes["sound"] == id)
    if len(members) < 2 * FEWEST_TO_SPLIT or not learner.model:
        return [], []
    points, weights = learner.model.space.points(takes["vector"][members]), memory.weights_of(takes[members])
    points -= np.average(points, axis=0, weights=weights)
    side: Ints = (points @ clustering.telling(points, weights, 1) > 0).ravel().astype(np.int64)
    for _ in range(5):
        side = nearest(points, centroids(points, weights, side)[0])
    seconds = np.bincount(side, takes["seconds"][members], 2)
    parted = members[side == seconds.argmin()]
    if not FEWEST_TO_SPLIT <= len(parted) <= len(members) - FEWEST_TO_SPLIT:
        return [], []
    made = learner.new_id("sound")
    takes["cluster"][parted] += takes["cluster"].max() + 1
    takes["sound"][parted], takes["spell"][parted] = made, UNKNOWN
    shape(learner, id, now)
    shape(learner, made, now).announced = False
    share = float(seconds.min() / seconds.sum())
    learner.moves.append({id: {id: 1 - share, made: share}})
    return [made], learner.announce(made, now)


def detach(learner: Learner, id: int) -> bytes:
    """All that is known of a sound, so that `restore` can undo its merge or its loss."""
    catalogue = {id: learner.catalogue.get(id, Sound(announced=True))}
    takes, examples = (each[each["sound"] == id] for each in (learner.takes, learner.examples))
    return msgspec.msgpack.encode(Kept.of(catalogue, takes, examples, learner.kept_marks))


def restore(learner: Learner, detached: bytes, now: float) -> None:
    kept = read_detached(detached)
    ((id, sound),), (takes, examples) = kept.catalogue.items(), kept.records(learner.kept_marks)
    own, here = learner.takes, np.isin(learner.takes["start"], takes["start"])
    # What was heard since, in a cluster that was mostly this sound's, goes with it.
    later = own["start"] > takes["start"].max(initial=0)
    for cluster in np.unique(own["cluster"][here]).tolist():
        members = own["cluster"] == cluster
        if 2 * (members & here).sum() > (members & ~later).sum():
            own["sound"][members & later], own["cluster"][members & later] = id, own["cluster"].max() + 1
    takes["cluster"] += own["cluster"].max(initial=0) + 1
    both = np.concatenate([own[~here], takes])
    learner.takes, learner.catalogue[id] = both[np.argsort(both["start"], kind="stable")], sound
    theirs = {each.tobytes() for each in examples["vector"]}
    stays = [each.tobytes() not in theirs for each in learner.examples["vector"]]
    learner.examples = np.concatenate([learner.examples[np.array(stays, bool)], examples])
    shape(learner, id, now)  # or the next refit might merge it again


def erase(learner: Learner, start: float, end: float) -> None:
    """The window must hold nothing of this stretch."""
    learner.takes, learner.examples = (
        each[(each["end"] <= start) | (each["start"] >= end)] for each in (learner.takes, learner.examples)
    )
    learner.flutter, learner.space = memory.Flutter(np.zeros_like(learner.flutter.scatter)), None
    learner.settle(learner.window.since)
