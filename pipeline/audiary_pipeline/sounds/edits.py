"""What the user may do to a source's sounds. A refit that was under way knows nothing of it, and must be discarded."""

from collections.abc import Sequence

import msgspec
import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.events import Event, SoundDiscovered
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds import portrait, vectors
from audiary_pipeline.sounds.catalogue import Sound
from audiary_pipeline.sounds.clustering import SPLIT_COST, agglomerate, numbered
from audiary_pipeline.sounds.labelling import Votes
from audiary_pipeline.sounds.lessons import Lesson
from audiary_pipeline.sounds.mimicry import Mimicry
from audiary_pipeline.sounds.pins import MOST_OF_A_SOUND, TAUGHT, Pins, pins_of
from audiary_pipeline.sounds.saved import Kept
from audiary_pipeline.sounds.spaces import Metrics
from audiary_pipeline.sounds.takes import UNCLUSTERED, weights_of
from audiary_pipeline.sounds.tracker import SoundTracker

Events = list[Event[float]]


def shape(sounds: SoundTracker, id: int) -> Sound:
    """Mark a sound as the user's, so that it is never dropped and its id follows the takes that it has now.

    A sound that was already dropped comes back with no takes.
    """
    sound = sounds.catalogue.setdefault(id, Sound(announced=True))
    sound.shaped, sound.ambient = True, False
    takes = sounds.takes
    if (own := (takes["sound"] == id) & (takes["vouched"] == 0) & ~takes["held"]).any():
        takes["vouched"][own] = takes["vouched"].max() + 1 + takes["cluster"][own]
    sounds.spans.hidden = sounds.catalogue.hidden()
    return sound


def merge(sounds: SoundTracker, id: int, into: int, now: float) -> Events:
    sounds.catalogue.setdefault(into, Sound(announced=True))
    events = sounds.merge(id, into, now)
    shape(sounds, into)
    sounds.rebuild()
    return events


def forget(sounds: SoundTracker, id: int) -> Events:
    events: Events = []
    spans = sounds.spans
    if spans.open and spans.open.sound == id:
        spans.finish(events)
    sounds.drop_uncut(gone := [span for span in spans.ended if span.sound == id])
    spans.forgotten += [span.start for span in gone]
    spans.ended = [span for span in spans.ended if span.sound != id]
    sounds.keep((sounds.takes["label"] != id) & (sounds.takes["sound"] != id))
    sounds.drop(id)
    sounds.rebuild()
    return events


def erase(sounds: SoundTracker, start: float, end: float) -> None:
    """Remove this stretch from the memory and the pins. The caller has emptied the window of it."""
    takes, pins = sounds.takes, sounds.pins
    sounds.keep((takes["end"] < start - 1) | (takes["start"] > end + 1))
    sounds.pins = pins[(pins["end"] < start - 1) | (pins["start"] > end + 1)]
    if not len(sounds.takes):
        sounds.noise = sounds.noise._replace(scatter=np.zeros_like(sounds.noise.scatter), pairs=0.0)
    for sound in sounds.catalogue.values():
        sound.last_heard = float(start) if start < sound.last_heard <= end else sound.last_heard
    left = {*sounds.takes["sound"].tolist(), *sounds.pins["sound"].tolist(), *(it.sound for it in sounds.spans.ended)}
    for id in [id for id, sound in sounds.catalogue.items() if id not in left and not sound.shaped]:
        sounds.drop(id)
    sounds.metrics, sounds.mimicry = Metrics(), Mimicry(sounds.width)
    sounds.rebuild()


def teach(
    sounds: SoundTracker, lesson: bytes, name: str, now: float, heard: tuple[float, float] | None
) -> tuple[int, Events]:
    taught, events = msgspec.msgpack.decode(lesson, type=Lesson), list[Event[float]]()
    id = next((id for id, sound in sounds.catalogue.items() if sound.name == name), UNKNOWN)
    if id == UNKNOWN:
        id = sounds.new_id("sound")
        sounds.catalogue[id] = Sound(announced=True, described=2 * len(taught.vectors), shaped=True, name=name)
        profile = msgspec.structs.replace(taught.profile, level=taught.profile.level + sounds.settings.calibration_db)
        events.append(SoundDiscovered(time=now, sound=id, profile=profile, example=None))
    if (usable := taught.usable()).size:
        _pin(sounds, pins_of(usable, id, *heard or ()))
    sounds.metrics = Metrics()  # relearn them, since they may be blind to what sets the examples apart
    return id, events + sounds.relabel(now)


def correct(
    sounds: SoundTracker, vector: bytes, start: float, end: float, sound: int | None, wrong: int | None, now: float
) -> Events:
    pin = pins_of(vectors.decode(vector)[None], sound or wrong or UNKNOWN, start, end)
    pin["wrong"] = sound is None
    pins = sounds.pins
    same = ((pins["start"] == start) | (start == TAUGHT)) & _having(pins, pin["vector"])
    # This replaces earlier corrections of the occurrence, except that several "is not" may stand together.
    sounds.pins = pins[~same | (pins["wrong"] & (wrong is not None) & (pins["sound"] != wrong))]
    if id := sound or wrong:
        if id not in sounds.catalogue or not sounds.catalogue[id].shaped:
            shape(sounds, id)
        _pin(sounds, pin)
    return sounds.relabel(now)


def _having(pins: Pins, vector: Floats) -> Mask:
    """Which pins have this vector, but for the rounding that saving brings."""
    same: Mask = np.abs(pins["vector"] - vector).max(axis=1) < 0.5 / vectors.STEPS
    return same


def _pin(sounds: SoundTracker, new: Pins) -> None:
    pins = np.concatenate([sounds.pins, new])
    own = np.flatnonzero(pins["sound"] == new["sound"][0])
    oldest_first = own[np.argsort(pins["start"][own] == TAUGHT, kind="stable")]
    sounds.pins = np.delete(pins, oldest_first[:-MOST_OF_A_SOUND])


def classify(sounds: SoundTracker, encoded: Sequence[bytes]) -> Votes:
    """Label earlier occurrences again, after a change."""
    votes = Votes(np.full(len(encoded), UNKNOWN), np.zeros(len(encoded), np.float32))
    widths = np.minimum([len(vector) for vector in encoded], sounds.width)
    for width in np.unique(widths).tolist():
        rows = np.flatnonzero(widths == width)
        matrix = vectors.decode(b"".join(encoded[row][:width] for row in rows.tolist())).reshape(-1, width)
        votes.sound[rows], votes.sure[rows] = sounds.classify(matrix)
    votes.sound[np.isin(votes.sound, list(sounds.spans.hidden))] = UNKNOWN
    return votes


def split(sounds: SoundTracker, id: int, now: float) -> tuple[list[int], Events]:
    """Part a sound into its clusters, or in two if it is one. The part that was heard most keeps the id."""
    takes = sounds.takes
    own = np.flatnonzero((takes["label"] == id) & ~takes["held"])
    if not sounds.labeller or len(own) < 2:
        return [], []
    metric, weights = sounds.metrics.by_width[sounds.width], weights_of(takes[own])
    part = _parts(metric.points(takes["vector"][own]), weights)
    order = np.argsort(-np.bincount(part, takes["seconds"][own]), kind="stable")
    ids = np.zeros(len(order), np.int64)
    ids[order] = [id, *(sounds.new_id("sound") for _ in order[1:])]
    takes["cluster"][own], takes["sound"][own], takes["vouched"][own] = takes["cluster"].max() + 1 + part, ids[part], 0

    # Inherited pins go, since they would give every part the old id again. Each correction follows its nearest part.
    pins = sounds.pins[(sounds.pins["sound"] != id) | ~sounds.pins["inherited"]]
    for place in np.flatnonzero((pins["sound"] == id) & ~pins["wrong"] & (pins["start"] != TAUGHT)):
        width = min(pins["width"][place], sounds.width)
        distances = np.linalg.norm(takes["vector"][own, :width] - pins["vector"][place, :width], axis=1)
        pins["sound"][place] = ids[part[distances.argmin()]]
    sounds.pins = pins

    events: Events = []
    for number, new in enumerate(ids.tolist()):
        shape(sounds, new)
        if new != id:
            profile = portrait.profile(takes[own[part == number]], sounds.settings.calibration_db)
            events.append(SoundDiscovered(time=now, sound=new, profile=profile, example=None))
    return ids[order[1:]].tolist(), events + sounds.relabel(now)


def _parts(points: Floats, weights: Floats) -> Ints:
    part = numbered(agglomerate(points, weights, SPLIT_COST))
    if np.count_nonzero(np.bincount(part) > 1) < 2:
        # Cut across the first principal axis, since a cut by cost would only part one outlier from the rest.
        centred = points - points.mean(axis=0)
        return numbered(centred @ np.linalg.svd(centred, full_matrices=False)[2][0] > 0)
    return numbered(np.where(np.bincount(part)[part] > 1, part, np.bincount(part).argmax()))


def detach(sounds: SoundTracker, id: int) -> bytes:
    """All that is known of a sound, so that `restore` can undo its merge or its loss."""
    takes = sounds.takes[(sounds.takes["sound"] == id) & ~sounds.takes["held"]]
    catalogue = {id: sounds.catalogue.get(id, Sound(announced=True))}
    return msgspec.msgpack.encode(Kept.of(catalogue, takes, sounds.pins[sounds.pins["sound"] == id], sounds.tagger))


def restore(sounds: SoundTracker, detached: bytes, now: float) -> Events:
    kept = msgspec.msgpack.decode(detached, type=Kept)
    (id,), (takes, pins) = kept.catalogue, kept.records(sounds.tagger)
    sounds.catalogue |= kept.catalogue
    present = sounds.pins
    moved = [_having(pins, pin["vector"]).any() for pin in present]
    sounds.pins = np.concatenate([present[~np.array(moved, bool)], pins])

    # Its takes that are still here go back to it. The others return to the memory, unless the window began before them.
    takes["cluster"] += sounds.takes["cluster"].max(initial=UNCLUSTERED) + 1
    _, here, there = np.intersect1d(sounds.takes["start"], takes["start"], return_indices=True)
    cluster, later = sounds.takes["cluster"], sounds.takes["start"] > takes["start"].max(initial=0)
    for old in np.unique(cluster[here]).tolist():
        # What was heard since, in a cluster that was mostly this sound's, goes with it.
        own = cluster[here] == old
        if old != UNCLUSTERED and 2 * own.sum() > np.count_nonzero((cluster == old) & ~later):
            since = (cluster == old) & later
            cluster[since], sounds.takes["sound"][since] = takes["cluster"][there[own][0]], id
            sounds.takes["vouched"][since] = 0
    cluster[here], sounds.takes["sound"][here] = takes["cluster"][there], id
    sounds.takes["vouched"][here] = takes["vouched"] = 0
    lost = np.delete(takes, there)
    recent = lost["start"] >= (sounds.spans.ended[0].start if sounds.spans.ended else now)
    both = np.concatenate([sounds.takes, lost])
    sounds.takes, sounds.settled = both[np.argsort(both["start"], kind="stable")], sounds.settled + int((~recent).sum())
    if sounds.catalogue[id].shaped:
        shape(sounds, id)
    return sounds.relabel(now)
