"""The occurrences whose names are most likely wrong.

An engine's own `sure` does not find them. It dates from before the user named anything, so its closest calls are mostly
between two sounds that now have the same name. Here an occurrence is doubted if a sound of another name fits it as
well. Sounds come in bouts, so a name that is heard around it counts in that name's favour.
"""

import numpy as np
from msgspec import Struct

from audiary.journal import moments, rows
from audiary.journal.reader import Reader
from audiary.names import folded
from audiary.naming.similar import TWIN_COSINE, Place, unit
from audiary_pipeline.arrays import Floats, Ints

LATEST = 5000  # of a source's occurrences, which are judged: a few days', since old ones are hard to recall
BOUT_SECONDS = 60.0  # on either side of an occurrence. Raising it counts more neighbours, and more of other bouts
BOUT_WEIGHT = 0.15  # squared distance for each factor of e in a name's share of the bout. Raising it trusts bouts more
UNHEARD = 0.1  # occurrences that each name is taken to have in any bout. Raising it doubts a lone occurrence less
FAR = 1.2  # the squared distance at which a sound fits no better than none does. Lowering it doubts more odd ones
CLEAR = 0.2  # the lead, in squared distance, past which an occurrence is not worth asking about


class Doubt(Struct, frozen=True):
    occurrence: rows.Occurrence
    rival: int | None  # the sound that it may be instead
    lead: float  # of its own name over that: below 0 if the rival fits better


def doubts(reader: Reader, place: Place, sounds: dict[int, rows.Sound], limit: int) -> list[Doubt]:
    """Of one source, the most doubtful first. None that the user has vouched for."""
    recent = [it for it in moments.recent(reader, place.source, LATEST) if it.sound in sounds]
    ids, own = np.unique([it.sound for it in recent], return_inverse=True)
    heard = [sounds[id] for id in ids.tolist()]
    asked = np.array([bool(sound.name) and not sound.ignored for sound in heard], bool)
    if not asked.any():
        return []
    points = place.points([it.vector for it in recent])
    members = np.eye(len(ids), dtype=np.float32)[own]
    centres = members.T @ points / members.sum(axis=0)[:, None]
    distances = 1 + (centres**2).sum(axis=1) - 2 * points @ centres.T

    names = np.array([folded(sound.name) if sound.name else f"\n{sound.id}" for sound in heard])
    namesakes = names[:, None] == names
    shares = _bout_shares(np.array([it.start for it in recent]), namesakes[own])
    costs = distances - BOUT_WEIGHT * np.log(shares)
    # An unnamed twin is probably the same thing, and so no rival.
    unnamed_twins = (unit(centres) @ unit(centres).T >= TWIN_COSINE) & np.array([not sound.name for sound in heard])
    rivals = np.where((namesakes | unnamed_twins)[own], np.inf, costs)
    leads = np.minimum(rivals.min(axis=1), FAR) - np.where(namesakes[own], costs, np.inf).min(axis=1)

    open_ = asked[own] & ~np.array([it.checked for it in recent], bool) & (leads < CLEAR)
    chosen = np.flatnonzero(open_)[np.argsort(leads[open_], kind="stable")[:limit]].tolist()
    found = {it.id: it for it in moments.occurrences(reader, (recent[row].id for row in chosen))}
    return [
        Doubt(
            found[recent[row].id],
            int(ids[rivals[row].argmin()]) if rivals[row].min() < FAR else None,
            float(leads[row]),
        )
        for row in chosen
        if recent[row].id in found
    ]


def _bout_shares(starts: Floats, named_alike: Ints) -> Floats:
    """For each occurrence and sound, the share of the other occurrences around it that have that sound's name."""
    before = np.cumsum(np.vstack([np.zeros_like(named_alike[:1]), named_alike]), axis=0)
    first, stop = np.searchsorted(starts, starts - BOUT_SECONDS), np.searchsorted(starts, starts + BOUT_SECONDS)
    shares: Floats = (before[stop] - before[first] - named_alike + UNHEARD) / (stop - first)[:, None]
    return shares
