"""Remembers what was heard in a place, and measures how novel a segment is.

The *routine* is a bounded set of earlier segments, its *references*. Novelty is the log of the squared distance to the
nearest one, over a local scale, as in eq. 4 of the 2005 paper. Speech may thus stray far from all earlier speech, while
a keyboard may not. A segment that is being compared is a *query*.

One hearing does not make a sound routine for long. A reference that is an hour old, or that raised an alert, counts as
no nearer than its *spacing*, which is the least distance between it and anything heard on another occasion.
"""

import numpy as np
from numba import njit

from audiary_pipeline.alerts.contexts import Context
from audiary_pipeline.alerts.points import ACOUSTIC_WIDTH, MEANING_WIDTH
from audiary_pipeline.arrays import Floats, Ints, Records
from audiary_pipeline.sounds.distances import squared_to_columns

NEIGHBOURS = 8  # references that the local scale is taken from. Higher is steadier, and less local
CAPACITY = {Context.QUIET: 600, Context.BUSY: 1800, Context.PROGRAMME: 400}  # references. Higher remembers more
SPARE = 200  # places that are freed together. Higher makes room less often, and takes more memory
OCCASION_SECONDS = 60.0  # seconds between two hearings that are separate occasions. Higher makes routine later
TRUSTED_SECONDS = 3600.0  # seconds for which one hearing is enough to be routine. Higher gives fewer alerts
FAR = 100.0  # the squared distance to a neighbour that does not exist
NEAR = 0.05  # a squared distance that is added to all. Higher ignores more small differences, and keeps less
ACCEPTED = 0.5  # times the squared distance to what the user called normal. Higher accepts only closer matches
# The weights of the squared distances where the model heard both segments. They keep the scale of the acoustic one.
ACOUSTIC_WEIGHT = 0.4  # higher goes more by the spectrum
MEANING_WEIGHT = 1.5  # higher goes more by what the model takes a sound for
# The local scale is a geometric mean of three squared distances, with these weights. They add up to 1.
OWN_CHANGE = 0.4  # of the segment's own change in a second. Higher forgives sounds that change fast
THEIR_CHANGE = 0.25  # of its neighbours' change. Higher forgives what is near such sounds
THEIR_SPACING = 0.35  # of its neighbours' spacing. Higher forgives what is near sounds that never repeat closely

# A place's status: empty, heard in the ordinary way, part of an incident, or called normal by the user.
FREE, HEARD, RAISED, NORMAL = range(4)
FACTS = [
    ("start", "f8"),
    ("occasion", "f8"),  # its start, or that of the incident that it was part of
    ("run", "i8"),
    ("used", "f8"),  # when it was last among the nearest
    ("distance", "f4"),  # squared, from the routine when it came
    ("spacing", "f4"),  # squared
    ("change", "f4"),  # the squared distance from the segment a second before it, or 1 if there was none
    ("context", "u1"),
    ("status", "u1"),
    ("has_meaning", "u1"),
]
_POINTS = [("point", "f4", ACOUSTIC_WIDTH), ("meaning", "f4", MEANING_WIDTH)]
REFERENCE = np.dtype([*FACTS, *_POINTS], align=True)
# A segment that is being compared also has the change of its meaning, and its neighbours' places and distances.
_FOUND = [("shift", "f4"), ("near", "i4", NEIGHBOURS), ("squared", "f4", NEIGHBOURS)]
QUERY = np.dtype([*FACTS, *_POINTS, *_FOUND], align=True)
_FACT_NAMES = [name for name, _ in FACTS]


class Routine:
    """A reference keeps its place until it is dropped, so a query can name its neighbours by their places."""

    def __init__(self) -> None:
        size = sum(CAPACITY.values()) + SPARE
        self._facts = np.zeros(size, np.dtype(FACTS, align=True))
        self._points = np.zeros((ACOUSTIC_WIDTH, size), np.float32)
        self._meanings = np.zeros((0, size), np.float32)  # it has no rows until the model gives some
        self._size = 0  # no place from here on was ever used

    def references(self) -> Records:
        places = np.flatnonzero(self._facts["status"])
        references = np.zeros(len(places), REFERENCE)
        references[_FACT_NAMES] = self._facts[places]
        references["point"] = self._points[:, places].T
        references["meaning"][:, : len(self._meanings)] = self._meanings[:, places].T
        return references

    def compare(self, queries: Records, context: Context) -> Floats:
        """The novelty of each query against what is usual in this context. Its neighbours are filled in too."""
        novelty, facts = np.empty(len(queries), np.float32), self._facts[: self._size]
        acoustic = meaning = squared_to_columns(queries["point"], self._points, len(facts))
        if queries["has_meaning"].any():
            meaning = squared_to_columns(queries["meaning"], self._meanings, len(facts))
        _compare(queries, int(context), facts, acoustic, meaning, novelty)
        return novelty

    def nearest_context(self, query: Records) -> Context:
        """The context in which the nearest neighbour of one compared query was heard."""
        return Context(self._facts["context"][query["near"][0, 0]])

    def learn(self, queries: Records) -> None:
        """Keep segments that were compared, unless a reference is nearly the same."""
        _confirm(queries, self._facts)
        if (new := (queries["distance"] > 2 * NEAR) | (queries["status"] == RAISED)).any():
            self.add(queries[new])

    def add(self, references: Records) -> None:
        if len(references) > len(places := np.flatnonzero(self._facts["status"] == FREE)):
            self._make_room(float(references["start"].max()))
            places = np.flatnonzero(self._facts["status"] == FREE)
        references, places = references[: len(places)], places[: len(references)]
        self._facts[places] = references[_FACT_NAMES]
        self._points[:, places] = references["point"].T
        if references["has_meaning"].any():
            if not len(self._meanings):
                self._meanings = np.zeros((MEANING_WIDTH, len(self._facts)), np.float32)
            self._meanings[:, places] = references["meaning"].T
        self._size = max(self._size, int(places.max(initial=-1)) + 1)

    def _make_room(self, now: float) -> None:
        """Drop what an older reference nearly repeats, and very slowly what is no longer heard."""
        facts = self._facts
        worth = facts["distance"] / (1 + abs(now - facts["used"]) / 3600) ** 0.25
        worth[facts["status"] == NORMAL] = np.inf
        surplus = []
        for context, capacity in CAPACITY.items():
            places = np.flatnonzero((facts["context"] == context) & (facts["status"] != FREE))
            surplus.append(places[np.argsort(-worth[places], kind="stable")[capacity:]])
        dropped = np.concatenate(surplus)
        self._drop(dropped[np.argsort(worth[dropped], kind="stable")[:SPARE]])

    def _drop(self, places: Ints) -> None:
        self._facts[places], self._points[:, places], self._meanings[:, places] = 0, 0, 0

    def accept(self, start: float, end: float) -> bool:
        """Make normal, in every context, the incidents that began in this stretch. False if there are none."""
        facts = self._facts
        chosen = (facts["status"] >= RAISED) & (facts["occasion"] >= start) & (facts["occasion"] <= end)
        facts["status"][chosen], facts["context"][chosen] = NORMAL, Context.QUIET
        return bool(chosen.any())

    def erase(self, start: float, end: float) -> None:
        self._drop(np.flatnonzero((self._facts["start"] >= start) & (self._facts["start"] <= end)))


@njit(cache=True, nogil=True)
def measure_changes(queries: Records) -> None:
    """Fill in the change of all but the first two of some successive segments."""
    for index in range(2, len(queries)):
        query, earlier = queries[index], queries[index - 2]
        squared = ((query.point - earlier.point) ** 2).sum()
        if query.has_meaning and earlier.has_meaning:
            # Later in a run the model hears only some seconds, and those between repeat its answer.
            query.shift = ((query.meaning - earlier.meaning) ** 2).sum() or queries[index - 1].shift
            squared = ACOUSTIC_WEIGHT * squared + MEANING_WEIGHT * query.shift
        query.change = squared if query.run == earlier.run else 1


@njit(cache=True, nogil=True)
def _compare(queries: Records, context: int, facts: Records, acoustic: Floats, meaning: Floats, out: Floats) -> None:
    """`acoustic` and `meaning` hold the squared distance from each query to each reference."""
    for index in range(len(queries)):
        query, least = queries[index], FAR
        near, best = query.near, query.squared
        near[:], best[:] = -1, FAR
        distances, matters = acoustic[index], np.float32(FAR / ACCEPTED)  # a reference matters only if it is nearer
        if query.has_meaning:
            for place in range(len(facts)):
                if facts[place].has_meaning:
                    distances[place] = ACOUSTIC_WEIGHT * distances[place] + MEANING_WEIGHT * meaning[index, place]
        for place in range(len(facts)):
            squared = distances[place]
            if squared >= matters:
                continue
            fact = facts[place]
            if fact.status == FREE or fact.context > context or fact.run == query.run:
                continue
            if fact.status == NORMAL:
                least = min(least, ACCEPTED * squared)
            elif fact.status == RAISED or query.start - fact.start > TRUSTED_SECONDS:
                least = min(least, max(squared, fact.spacing))
            else:
                least = min(least, squared)
            if squared < best[-1]:
                rank = NEIGHBOURS - 1
                while rank and best[rank - 1] > squared:
                    best[rank], near[rank] = best[rank - 1], near[rank - 1]
                    rank -= 1
                best[rank], near[rank] = squared, place
            matters = np.float32(max(best[-1], least / ACCEPTED))
        query.distance, query.spacing = best[0], FAR
        scale = OWN_CHANGE * np.log(query.change + NEAR)
        for rank in range(NEIGHBOURS):
            if near[rank] >= 0:
                fact = facts[near[rank]]
                theirs = THEIR_CHANGE * np.log(fact.change + NEAR) + THEIR_SPACING * np.log(fact.spacing + NEAR)
                scale += theirs / NEIGHBOURS
                if query.start - fact.occasion > OCCASION_SECONDS or rank == NEIGHBOURS - 1:
                    query.spacing = min(query.spacing, best[rank])
        out[index] = np.log(least + NEAR) - scale


@njit(cache=True, nogil=True)
def _confirm(queries: Records, facts: Records) -> None:
    """Tell the neighbours of each query how near it came."""
    for query in queries:
        for rank in range(NEIGHBOURS):
            fact = facts[query.near[rank]]
            # A place that was given to another reference since the query holds one that is too new.
            if query.near[rank] >= 0 and query.occasion - fact.occasion > OCCASION_SECONDS:
                fact.spacing, fact.used = min(fact.spacing, query.squared[rank]), query.start
