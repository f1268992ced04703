"""More like this: the journal's occurrences in order of how much they sound like something. Numba is not loaded."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from msgspec import Struct

from audiary.errors import AudiaryError
from audiary.journal import moments, rows
from audiary.journal.reader import Reader
from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.points import centroids, unit
from audiary_pipeline.sounds.saved import read_model
from audiary_pipeline.vectors import decode, similarity

SHORT_LIST = 300  # occurrences that are ranked a second time. Raising it finds little more
MOST_QUERIES = 4  # of the vectors that one search is for; each more adds to its time
TWIN_COSINE = 0.6  # between two sounds that are offered as one. Raising it offers fewer, and fewer wrong ones
NO_VECTOR = "Release 0.1.0 kept none, and a crash or an erase can cost one."


class Match(Struct, frozen=True):
    occurrence: rows.Occurrence
    similarity: float  # 0 to 1, which is for the very same


def like_occurrence(reader: Reader, id: int, limit: int) -> list[Match]:
    moments.occurrence(reader, id)
    if not (vector := moments.vectors(reader, [id]).get(id)):
        raise AudiaryError(f"There is no vector of occurrence {id} to search by. {NO_VECTOR}")
    return like(reader, vector, limit, but=id)


def like_alert(reader: Reader, id: int, limit: int) -> list[Match]:
    own, vector = moments.alert(reader, id)
    if not vector:
        raise AudiaryError(f"Alert {id} is about no occurrence that has a vector to search by. {NO_VECTOR}")
    return like(reader, vector, limit, but=own.id if own else None)


def like(reader: Reader, vector: bytes, limit: int, *, but: int | None = None) -> list[Match]:
    """The most similar occurrences of all sources and times, the best first, without occurrence `but`.

    A fixed measure, which is quick, picks a short list. The score is the mean of that and of the learned measure,
    which tells its usual sounds apart better but may be deaf to a rare one.
    """
    with reader.at_one_moment() as now:
        ids, scores = _search(now, [vector])
        count = max(SHORT_LIST, limit + 1)
        best = np.argpartition(-scores, count)[:count] if count < len(ids) else np.arange(len(ids))
        best = best[np.argsort(-scores[best])]
        fixed = dict(zip(ids[best].tolist(), scores[best].tolist(), strict=True))
        if not (found := [it for it in moments.occurrences(now, fixed) if it.id != but]):
            return []
        vectors = moments.vectors(now, fixed)
        scores = np.array([fixed[it.id] for it in found])
        learned = Learned(now, found[0].source).cosines(vector, [vectors[it.id] for it in found])
    if learned is not None:
        scores = (scores + learned.clip(0)) / 2
    matches = [Match(it, round(score, 3)) for it, score in zip(found, scores.tolist(), strict=True)]
    return sorted(matches, key=lambda match: -match.similarity)[:limit]


def ranked(reader: Reader, vectors: Iterable[bytes]) -> Ints:
    """The ids of all occurrences, those most like any of these vectors first."""
    ids, scores = _search(reader, list(islice(vectors, MOST_QUERIES)))
    return ids[np.argsort(-scores)]


def _search(reader: Reader, queries: Sequence[bytes]) -> tuple[Ints, Floats]:
    """The id and the fixed measure of every occurrence that has a vector."""
    ids, scores = [np.zeros(0, np.int64)], [np.zeros(0, np.float32)]
    for block in moments.all_vectors(reader) if queries else ():
        matrix = np.frombuffer(block.vectors, np.int8).reshape(-1, block.width)
        ids.append(np.fromstring(block.ids, np.int64, sep=","))
        scores.append(np.max([similarity(query, matrix) for query in queries], axis=0))
    return np.concatenate(ids), np.concatenate(scores)


class Learned:
    """A source's `SoundModel`, as its engine last saved it. It is None if there is none that can be read."""

    def __init__(self, reader: Reader, source: str) -> None:
        self.source, self.model, self.marks = source, None, tuple[str, ...]()
        if saved := reader.saved(source):
            with suppress(ValueError, KeyError):  # the daemon and `doctor` tell of that
                self.model, self.marks = read_model(saved.engine)

    def cosines(self, query: bytes, vectors: Sequence[bytes]) -> Floats | None:
        """From -1 to 1. A block that the query lacks is compared in none."""
        if not self.model:
            return None
        values, widths = decode([query, *vectors], self.marks)
        points = unit(self.model.space.points(self.model.space.filled(values, np.minimum(widths, widths[0]))))
        cosines: Floats = points[1:] @ points[0]
        return cosines

    def likeness(self, sound: int) -> dict[int, float]:
        """The cosine between this sound and each other. The highest first."""
        if not self.model or sound not in self.model.sounds[1:]:
            return {}
        own, given = self.model.centroids, self.model.examples
        points, ids = np.vstack([own.points, given.points]), np.append(own.sound, given.sound)
        weights = np.append(own.weight, np.ones(len(given.sound)))
        sounds, owner = np.unique(ids, return_inverse=True)
        centres = unit(centroids(points, weights, owner)[0])
        cosines = centres @ centres[sounds == sound][0]
        return {
            int(sounds[at]): float(cosines[at]) for at in np.argsort(-cosines) if sounds[at] not in (sound, UNKNOWN)
        }

    def twins(self, sound: int) -> list[int]:
        """The sounds that are probably the same thing as this one, the likeliest first."""
        return [id for id, cosine in self.likeness(sound).items() if cosine >= TWIN_COSINE]
