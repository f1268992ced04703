"""What becomes of the learned sounds when a source joins a place, or leaves it."""

import numpy as np

from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds import memory
from audiary_pipeline.sounds.learner import Learner
from audiary_pipeline.sounds.saved import Kept


def take_in(place: Learner, other: Learner, seconds: float, runs: int) -> None:
    """The other's times and runs are counted on from these. The next refit joins the sounds that both have."""
    takes, examples = Kept.of({}, other.takes, other.examples, other.kept_marks).records(place.kept_marks)
    for records in takes, examples:
        records["start"], records["end"] = records["start"] + seconds, records["end"] + seconds
    takes["run"], takes["cluster"] = takes["run"] + runs, takes["cluster"] + place.takes["cluster"].max(initial=-1) + 1
    for sound in other.catalogue.values():
        sound.shaped_at, sound.last_heard = sound.shaped_at + seconds, sound.last_heard + seconds
    place.catalogue.update(other.catalogue)
    place.takes, place.rested, place.space = np.concatenate([place.takes, takes]), place.rested or other.rested, None
    place.examples = memory.bounded(np.concatenate([place.examples, examples]))
    if other.width == place.width:
        ours, theirs = place.flutter, other.flutter
        place.flutter = memory.Flutter(ours.scatter + theirs.scatter, ours.pairs + theirs.pairs)


def renumber(learner: Learner) -> dict[int, int]:
    """Give each sound a new id, since no two sources share one."""
    ids = {id: learner.new_id("sound") for id in learner.catalogue}
    for column in learner.takes["sound"], learner.takes["spell"], learner.examples["sound"]:
        column[:] = [ids.get(id, UNKNOWN) for id in column.tolist()]
    for old, new in ids.items():
        learner.catalogue[new] = sound = learner.catalogue.pop(old)
        sound.key, sound.importance, sound.group = False, 0.0, UNKNOWN
    learner.moves.append({old: {new: 1.0} for old, new in ids.items()})
    return ids
