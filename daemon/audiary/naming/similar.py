"""More like this: the journal's occurrences in order of how much they sound like something. Numba is not loaded."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from msgspec import Struct

from audiary.errors import AudiaryError
from audiary.journal import moments, rows
from audiary.journal.reader import Reader
from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.sounds.metric import Metric, learn_metric
from audiary_pipeline.sounds.vectors import decode, similarity

SHORT_LIST = 300  # occurrences that are ranked a second time. Raising it finds little more
MOST_QUERIES = 4  # of the vectors that one search is for; each more adds to its time
LEARNED_FROM = 1500  # of a source's latest occurrences. Raising it makes the measure slightly better, and slower
SAMPLED = 16  # of a sound's latest occurrences, which stand for it. Raising it makes likeness steadier, and slower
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

    A fixed measure, which is quick, picks a short list. The score is the mean of that and of the place's own measure,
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
        learned = Place(now, found[0].source).cosines(vector, [vectors[it.id] for it in found]).tolist()
    matches = [Match(it, round((fixed[it.id] + max(own, 0)) / 2, 3)) for it, own in zip(found, learned, strict=True)]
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


class Place:
    """The measure that an engine learns, found here from a source's latest occurrences so that no engine is needed."""

    def __init__(self, reader: Reader, source: str) -> None:
        self._reader, self.source = reader, source
        self._recent = moments.recent(reader, source, LEARNED_FROM)
        self._width = len(self._recent[-1].vector) if self._recent else 0  # of what the source makes today
        self._metrics: dict[int, Metric] = {}
        self._centres: tuple[Ints, Floats] | None = None

    def points(self, vectors: Sequence[bytes]) -> Floats:
        """Of length 1, from the part that they all share."""
        return self._points(vectors, min(self._width, *map(len, vectors)))

    def cosines(self, query: bytes, vectors: Sequence[bytes]) -> Floats:
        """From -1 to 1, each on the part that it shares with the query."""
        widths = np.minimum([len(vector) for vector in vectors], min(len(query), self._width))
        cosines = np.zeros(len(vectors), np.float32)
        for width in set(widths.tolist()) - {0}:
            places = np.flatnonzero(widths == width)
            points = self._points([query, *(vectors[place] for place in places.tolist())], width)
            cosines[places] = points[1:] @ points[0]
        return cosines

    def likeness(self, sound: int) -> dict[int, float]:
        """The cosine between this sound and each other, by their latest occurrences. The highest first."""
        sounds, centres = self._centres = self._centres or self._find_centres()
        if sound not in sounds:
            return {}
        cosines = centres @ centres[sounds == sound][0]
        return {int(sounds[place]): float(cosines[place]) for place in np.argsort(-cosines) if sounds[place] != sound}

    def twins(self, sound: int) -> list[int]:
        """The sounds that are probably the same thing as this one, the likeliest first."""
        return [id for id, cosine in self.likeness(sound).items() if cosine >= TWIN_COSINE]

    def _find_centres(self) -> tuple[Ints, Floats]:
        if not (samples := moments.latest_vectors(self._reader, self.source, SAMPLED)):
            return np.zeros(0, np.int64), np.zeros((0, 0), np.float32)
        owners, vectors = zip(*samples, strict=True)
        sounds, first = np.unique(owners, return_index=True)
        return sounds, unit(np.add.reduceat(self.points(vectors), first))

    def _points(self, vectors: Iterable[bytes], width: int) -> Floats:
        if width not in self._metrics:
            starts, known = zip(*((it.start, it.vector) for it in self._recent if len(it.vector) >= width), strict=True)
            weights, runs = np.ones(len(known), np.float32), np.arange(len(known))
            no_noise = np.zeros((width, width), np.float32)
            self._metrics[width] = learn_metric(_matrix(known, width), weights, np.array(starts), runs, no_noise)
        return unit(self._metrics[width].points(_matrix(vectors, width)))


def _matrix(vectors: Iterable[bytes], width: int) -> Floats:
    return decode(b"".join(vector[:width] for vector in vectors)).reshape(-1, width)


def unit(points: Floats) -> Floats:
    scaled: Floats = points / (np.linalg.norm(points, axis=1, keepdims=True) + np.float32(1e-9))
    return scaled
