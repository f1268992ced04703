"""More like this: the journal's occurrences in order of how much they sound like something."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from audiary.errors import AudiaryError
from audiary.journal import moments, rows
from audiary.journal.reader import Reader
from audiary_pipeline.sounds.vectors import similarity

MOST_QUERIES = 8  # of the vectors that one search is for; each more adds to its time
SAMPLED = 16  # of a sound's latest occurrences, which stand for it. Raising it makes likeness steadier, and slower
TWIN_SHARE = 0.9  # of a sound's likeness to itself, which its twin reaches. Raising it offers fewer twins
NO_VECTOR = "Release 0.1.0 kept none, and a crash or an erase can cost one."

Scores = NDArray[np.float32]


class Match(Struct, frozen=True):
    occurrence: rows.Occurrence
    similarity: float  # 1 for the very same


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
    """The most similar occurrences of all sources and times, the best first, without occurrence `but`."""
    scores, blocks = _search(reader, [vector])
    count = min(limit + 1, len(scores))
    best = np.argpartition(-scores, count - 1)[:count] if count else []
    edges = np.cumsum([0, *(count for _, count in blocks)])
    found = {}
    for place in sorted(best, key=lambda place: (-scores[place], -place)):
        block = int(np.searchsorted(edges, place, side="right")) - 1
        found[int(blocks[block][0].split(",")[place - edges[block]])] = round(float(scores[place]), 3)
    return [Match(it, found[it.id]) for it in moments.occurrences(reader, found) if it.id != but][:limit]


def ranked(reader: Reader, vectors: Iterable[bytes]) -> list[int]:
    """The ids of all occurrences, those most like any of these vectors first."""
    queries = list(islice(vectors, MOST_QUERIES))
    if not queries:
        return []
    scores, blocks = _search(reader, queries)
    ids = np.fromstring(",".join(ids for ids, _ in blocks), np.int64, sep=",")
    order: list[int] = ids[np.argsort(-scores)].tolist()
    return order


def _search(reader: Reader, queries: Sequence[bytes]) -> tuple[Scores, list[tuple[str, int]]]:
    """A score for every vector, and for each block of them its ids and their count."""
    scores, blocks = [np.zeros(0, np.float32)], []
    for block in moments.all_vectors(reader):
        matrix = np.frombuffer(block.vectors, np.int8).reshape(-1, block.width)
        scores.append(np.max([similarity(query, matrix) for query in queries], axis=0))
        blocks.append((block.ids, len(matrix)))
    return np.concatenate(scores), blocks


class Likeness:
    """How alike the sounds of one source are, judged by their latest occurrences."""

    def __init__(self, reader: Reader, source: str) -> None:
        by_width: defaultdict[int, list[tuple[int, bytes]]] = defaultdict(list)
        for sound, vector in moments.latest_vectors(reader, source, SAMPLED):
            by_width[len(vector)].append((sound, vector))
        self._samples = [pair for pairs in by_width.values() for pair in pairs]
        self._sounds = np.array([sound for sound, _ in self._samples], np.int64)
        self._matrices = [
            np.frombuffer(b"".join(vector for _, vector in pairs), np.int8).reshape(-1, width)
            for width, pairs in by_width.items()
        ]

    def to(self, sound: int) -> dict[int, float]:
        """For each sound, this one included, the mean similarity of two different occurrences. The highest first."""
        own = np.flatnonzero(self._sounds == sound)
        if not len(own):
            return {}
        table = np.array(
            [np.concatenate([similarity(self._samples[row][1], each) for each in self._matrices]) for row in own]
        )
        table[np.arange(len(own)), own] = np.nan
        means = {
            id: float(np.nanmean(table[:, self._sounds == id]))
            for id in set(self._sounds.tolist())
            if id != sound or len(own) > 1
        }
        return dict(sorted(means.items(), key=lambda pair: -pair[1]))

    def twins(self, sound: int) -> list[int]:
        """The sounds whose occurrences are about as like this one's as those are like each other."""
        means = self.to(sound)
        least = TWIN_SHARE * means.pop(sound, 1.0)
        return [id for id, mean in means.items() if mean >= least]
