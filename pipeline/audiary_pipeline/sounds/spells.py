"""Finds *spells*: minutes in which something never pauses. All that does not stand out of one is one sound.

Broadcasters avoid dead air, while people and what they do pause. So a spell whose content keeps changing is a
programme, however unlike its talk, its tunes and its effects are.
"""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.events import Kind
from audiary_pipeline.hearing.segments import CONVINCED, Segments
from audiary_pipeline.sounds.memory import Takes
from audiary_pipeline.vectors import MEL, STEPS

LIKELY = 10.0  # evidence, under which a voice is rather a person than a programme
LEAST_HEIGHT_DB = 12.0  # a spell's median height. A programme is set to be heard, while a street only comes through
SUSPECT_SECONDS = 60.0  # of an unfinished spell, from which its takes wait, so that a television founds no sounds
STEADY_SECONDS = 60.0  # for which a loud sound must hold still to be a spell
REST_SECONDS = 60.0  # of pause that show a place to rest. Until one has, a recorded show may be the thing to listen to,
RESTLESS_TIMES = 3.0  # and a spell must be this many times as long
STANDS_OUT_DB = 4.0  # over the level that 70% of a spell stays under. Higher leaves more of other sounds in it
WANDERING = 0.3  # the deviation of the mel bands over a programme's takes, in units. Higher takes more for steady


class Spell(NamedTuple):
    members: Mask  # of the takes
    kind: Kind


class Stretch(NamedTuple):
    """One in which the evidence of a programme gathered."""

    start: float
    end: float
    room: int
    evidence: float

    def holds(self, records: Segments | Takes) -> Mask:
        inside: Mask = (records["start"] >= self.start) & (records["start"] < self.end) & (records["room"] == self.room)
        return inside


def has_rested(segments: Segments) -> bool:
    clear = segments["moving"] & (segments["height"] >= LEAST_HEIGHT_DB)
    times = np.concatenate([segments["start"][:1], segments["start"][clear], segments["end"][-1:]])
    return bool(np.diff(times).max(initial=0) >= REST_SECONDS)


def unbroken(segments: Segments) -> list[Stretch]:
    """Each ends where its evidence was last greatest."""
    found, since, rooms = [], segments["on_air_since"].copy(), segments["room"].copy()
    likely = segments["on_air"] >= LIKELY
    for start, room in sorted(set(zip(since[likely].tolist(), rooms[likely].tolist(), strict=True))):
        backwards = np.flatnonzero((since == start) & (rooms == room))[::-1]
        last = segments[backwards[segments["on_air"][backwards].argmax()]]
        found.append(Stretch(start, float(last["end"]), room, float(last["on_air"])))
    return found


def look_back(segments: Segments) -> None:
    """Give the start of each stretch the evidence that it came to have."""
    for stretch in unbroken(segments):
        segments["on_air"][stretch.holds(segments)] = stretch.evidence


def spells(segments: Segments, takes: Takes, stretches: list[Stretch], least_seconds: float) -> list[Spell]:
    """Those of the window, whose `segments` these are, and whose `unbroken` stretches."""
    found, starts = [], takes["start"]
    for stretch in stretches:
        if stretch.end - stretch.start >= least_seconds and stretch.evidence >= CONVINCED:
            inside = segments[stretch.holds(segments) & segments["foreground"]]
            if not len(inside) or np.median(inside["height"]) < LEAST_HEIGHT_DB:
                continue
            usual = np.percentile(decibels_of(inside, inside["end"] - inside["start"]), 70)
            members = stretch.holds(takes) & (decibels_of(takes, takes["seconds"]) < usual + STANDS_OUT_DB)
            wanders = members.any() and takes["vector"][members, MEL].std(axis=0).mean() > WANDERING * STEPS
            found.append(Spell(members, Kind.PROGRAMME if wanders else Kind.STEADY))
    still = segments[segments["foreground"] & ~segments["moving"]]
    runs, counts = np.unique(still["run"], return_counts=True)
    for run in runs[counts >= 2 * STEADY_SECONDS]:
        moving = np.append(segments["start"][segments["moving"] & (segments["run"] == run)], np.inf)
        calm = np.searchsorted(moving, takes["end"]) - np.searchsorted(moving, starts) <= takes["seconds"] / 2
        found.append(Spell((takes["run"] == run) & calm, Kind.STEADY))
    return [spell for spell in found if spell.members.any()]


def decibels_of(records: Segments, seconds: Floats) -> Floats:
    levels: Floats = 10 * np.log10(records["energy"] / seconds + 1e-14)
    return levels
