"""The sounds of one source: their ids, and what is known of each apart from its exemplars."""

import numpy as np
from msgspec import Struct, field

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.ids import UNKNOWN, NewId, inherit, owners_by_name
from audiary_pipeline.sounds.memory import MOST_SOUNDS
from audiary_pipeline.sounds.refit import Fit

FOUNDER = 30.0  # exemplars that one of a sound's founders outweighs, when it splits
FEWEST_RUNS = 2  # a sound is what recurs,
FEWEST_EXEMPLARS = 3
LASTING_EXEMPLARS = 20  # or goes on for this many seconds


class Sound(Struct):
    announced: bool = False
    described: int = 0  # the segments that its profile was made from
    ambient: bool = False  # mostly heard as the background: it tells scenes apart, but has no occurrences
    shaped: bool = False  # named, taught, merged or ignored by the user, so never split or dropped
    taught: bool = False  # defined by its examples alone, until the user merges another into it
    name: str | None = None
    ignored: bool = False
    key: bool = False
    importance: float = 0.0
    group: int = UNKNOWN
    effects: dict[str, float] = field(default_factory=dict)
    last_heard: float = 0.0
    # Of the occurrences that have left the window:
    count: int = 0
    seconds: float = 0.0
    squares: float = 0.0

    def count_in(self, count: int, seconds: float, squares: float, end: float) -> None:
        self.count += count
        self.seconds += seconds
        self.squares += squares
        self.last_heard = max(self.last_heard, end)


class Catalogue(dict[int, Sound]):
    def owners(self) -> dict[int, int]:
        return owners_by_name({id: sound.name for id, sound in self.items() if sound.shaped})

    def hidden(self) -> set[int]:
        return {id for id, sound in self.items() if sound.ambient or not sound.announced}

    def effects(self, ids: Ints) -> Floats:
        """A row for each sound, of the confidence in each effect. A name is an effect that is certain."""
        sounds = [self.get(id, Sound()) for id in ids.tolist()]
        confidences = [{sound.name: 1.0} if sound.name else sound.effects for sound in sounds]
        effects = sorted({effect for confidence in confidences for effect in confidence}) or [""]
        return np.array([[confidence.get(effect, 0.0) for effect in effects] for confidence in confidences])

    def match(self, fit: Fit, founders: Mask, new_id: NewId) -> tuple[Ints, dict[int, int]]:
        """The sound of each cluster, with new ones added, and the merges that are due."""
        exemplars = fit.exemplars
        size = np.bincount(fit.cluster)
        runs = np.bincount(np.unique(exemplars["run"] * len(size) + fit.cluster) % len(size))
        recurs = ((runs >= FEWEST_RUNS) & (size >= FEWEST_EXEMPLARS)) | (size >= LASTING_EXEMPLARS)
        # An id is not left with the crumbs of a sound whose bulk has joined another.
        weight = np.where(recurs, 1, 0.01)[fit.cluster]
        weight[: len(founders)] *= np.where(founders, FOUNDER, 1)
        heirs, merges = inherit(
            fit.cluster, exemplars["sound"], weight, lambda id: (not self[id].shaped, not self[id].announced, id)
        )
        ambient = 2 * np.bincount(fit.cluster, exemplars["foreground"]) < size
        for cluster in np.flatnonzero((heirs != UNKNOWN) | recurs):
            if heirs[cluster] == UNKNOWN:
                heirs[cluster] = new_id("sound")
            sound = self.setdefault(int(heirs[cluster]), Sound())
            sound.ambient = bool(ambient[cluster]) and not sound.shaped
        return heirs, merges

    def merge(self, id: int, into: int) -> Sound:
        gone = self.pop(id, Sound(announced=True))
        self[into].count_in(gone.count, gone.seconds, gone.squares, gone.last_heard)
        return gone

    def surplus(self, now: float, present: set[int]) -> list[int]:
        """The sounds to drop when there are too many: those heard least often and longest ago."""
        spare = [id for id, sound in self.items() if not sound.shaped and id not in present]
        spare.sort(key=lambda id: self[id].count ** 2 / (now - self[id].last_heard + 1))
        return spare[: max(len(self) - MOST_SOUNDS, 0)]
