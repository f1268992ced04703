"""The sounds of one source: their ids, and what is known of each apart from its takes."""

import numpy as np
from msgspec import Struct, field

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN, NewId, inherit, owners_by_name
from audiary_pipeline.sounds.grouping import VOUCHED_WEIGHT
from audiary_pipeline.sounds.memory import MOST_SOUNDS
from audiary_pipeline.sounds.takes import Takes, weights_of

FEWEST_RUNS = 2  # runs in which a group must be heard to become a sound. Higher finds fewer sounds, and later
LASTING_SECONDS = 20.0  # seconds that make a sound of a single run. Higher waits for more long sounds to recur
# When most of a sound joins another cluster, its id must not stay behind with one stray take.
CRUMB_WEIGHT = 0.01  # the weight of a take whose group does not recur. Higher leaves more ids with strays


class Sound(Struct):
    announced: bool = False  # its `sound.discovered` has been sent
    described: int = 0  # the segments that its profile was made from
    ambient: bool = False  # mostly heard as the background: it tells scenes apart, but has no occurrences
    shaped: bool = False  # named, taught, merged or ignored by the user, so never dropped
    name: str | None = None
    ignored: bool = False
    key: bool = False
    importance: float = 0.0
    group: int = UNKNOWN
    effects: dict[str, float] = field(default_factory=dict)  # the tagger's words for it, best first, with their scores
    confidence: float = 0.0  # in the best word, as it was last published
    last_heard: float = 0.0
    # Of the occurrences that have left the window:
    count: int = 0
    seconds: float = 0.0
    squares: float = 0.0  # the sum of their squared lengths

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

    def reports(self, id: int) -> bool:
        """Whether a segment may be labelled as this sound."""
        return id in self and (self[id].announced or self[id].ambient)

    def match(self, takes: Takes, group: Ints, new_id: NewId) -> tuple[Ints, dict[int, int]]:
        """The sound of each group of takes, with new ones added, and the merges that are due."""
        size = np.bincount(group)
        runs = np.bincount(np.unique(takes["run"] * len(size) + group) % max(len(size), 1))
        recurs = (runs >= FEWEST_RUNS) | (np.bincount(group, takes["seconds"]) >= LASTING_SECONDS)
        weight = weights_of(takes) * np.where(recurs, 1, CRUMB_WEIGHT)[group]
        weight[takes["vouched"] > 0] = VOUCHED_WEIGHT
        # The id of a sound that the user shaped follows only the takes that they vouched for, so it never merges away.
        unvouched = np.isin(takes["sound"], list(self.owners())) & (takes["vouched"] == 0)
        before = np.where(unvouched, UNKNOWN, takes["sound"])
        heirs, merges = inherit(group, before, weight, lambda id: (not self[id].shaped, not self[id].announced, id))
        ambient = 2 * np.bincount(group, takes["foreground"]) < size
        for number in np.flatnonzero((heirs != UNKNOWN) | recurs):
            if heirs[number] == UNKNOWN:
                heirs[number] = new_id("sound")
            sound = self.setdefault(int(heirs[number]), Sound())
            sound.ambient = bool(ambient[number]) and not sound.shaped
        return heirs, merges

    def merge(self, id: int, into: int) -> Sound:
        gone = self.pop(id, Sound(announced=True))
        self[into].count_in(gone.count, gone.seconds, gone.squares, gone.last_heard)
        return gone

    def surplus(self, now: float, present: set[int], known: set[int]) -> list[int]:
        """The sounds to drop: those with no take or pin left (not `known`), then the rarest and longest unheard."""
        spare = [id for id, sound in self.items() if not sound.shaped and id not in present]
        spare.sort(key=lambda id: (id in known, self[id].count ** 2 / (max(now - self[id].last_heard, 0) + 1)))
        return spare[: max(len(self) - MOST_SOUNDS, len(set(spare) - known))]
