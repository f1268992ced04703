"""Gives each cluster its sound. Cluster numbers come and go, and ids last.

What the user said comes first, then spells, and otherwise an id goes to the cluster that holds most of its takes.
"""

from collections.abc import Callable

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.events import Kind
from audiary_pipeline.hearing.segments import BACKGROUND_SECONDS
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.catalogue import Catalogue, Sound
from audiary_pipeline.sounds.memory import Takes
from audiary_pipeline.sounds.points import centroids, unit
from audiary_pipeline.sounds.spells import Spell
from audiary_pipeline.vectors import MEL, STEPS

FEWEST_RUNS, LONG_SECONDS = 2, 20.0  # either makes a cluster a sound. Higher finds fewer sounds, and later
VOUCHED_SHARE = 0.3  # of a cluster's weight that the user has vouched for, which keeps it their sound
ALIKE = 0.5  # the cosine from which a new cluster is the user's sound that it is most like. Higher founds more
KIN = 0.8  # the same for any other sound, such as a tap that has run for so long that it is background
SPELL_SHARE = 0.6  # of a cluster's time that spells must hold, for it to be their sound
SAME_SPEAKER = 0.5  # units, about 3.5 dB, by which two spells' spectra may differ. Higher takes a radio for the TV
LASTING_SECONDS, LASTING_SHARE = 15.0, 0.4  # a sound is steady if this share of it comes in stretches so long
FAINT_DB = 12.0  # a sound's usual height, under which it is mostly noise or comes through a wall. Lower reports more
STEADY_DB = 16.0  # the same for a steady sound, since every home hums
FAINT_SHARE = 0.7  # the same as a share of the place's loud sounds' height, for a place in which all is faint


def vouched(takes: Takes, catalogue: Catalogue) -> Mask:
    """The takes that a sound already had when the user spoke of it."""
    ids, column = np.unique(takes["sound"], return_inverse=True)
    spoken = np.array([catalogue[id].shaped_at if id in catalogue else -np.inf for id in ids.tolist()])
    had: Mask = takes["start"] <= spoken[column]
    return had


def shares(cluster: Ints, labels: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """The different labels, and the weight of each in each cluster [labels, clusters]."""
    ids, row = np.unique(labels, return_inverse=True)
    count = cluster.max(initial=-1) + 1
    return ids, np.bincount(row * count + cluster, weights, len(ids) * count).reshape(len(ids), count).astype(float)


def name_spells(takes: Takes, spells: list[Spell], catalogue: Catalogue, create: Callable[[], int]) -> None:
    """Mark the takes of each spell with its sound: the one that it had, or that its takes are like, or a new one."""
    ids, table = shares(takes["cluster"], takes["sound"], takes["seconds"] * (takes["sound"] != UNKNOWN))
    like = np.where(table.any(axis=0), ids[table.argmax(axis=0)], UNKNOWN)[takes["cluster"]]
    for members, kind in spells:
        id = _programme(takes, members, catalogue) if kind is Kind.PROGRAMME else UNKNOWN
        if not id:
            votes, seconds = np.where(takes["spell"] > 0, takes["spell"], like)[members], takes["seconds"][members]
            known = (
                id
                for id in set(votes.tolist()) & catalogue.keys()
                if seconds[votes == id].sum() > SPELL_SHARE * seconds.sum()
            )
            id = next(known, None) or create()
        takes["spell"][members] = id
        if catalogue[id].kind is not Kind.PROGRAMME:
            catalogue[id].kind = kind


def _programme(takes: Takes, members: Mask, catalogue: Catalogue) -> int:
    """The known programme that a spell is, if any. What is broadcast changes, so it is known by its loudspeaker."""
    apart = {UNKNOWN: SAME_SPEAKER * STEPS}
    for id, sound in catalogue.items():
        own = (takes["spell"] == id) | (takes["sound"] == id)
        if sound.kind is Kind.PROGRAMME and own.any():
            ours, theirs = (np.average(takes["vector"][it, MEL], 0, takes["seconds"][it]) for it in (members, own))
            apart[id] = 0.0 if (takes["spell"][members] == id).any() else float((ours - theirs).std())
    return min(apart, key=apart.__getitem__)


def sounds_of(
    takes: Takes, cluster: Ints, points: Floats, weights: Floats, catalogue: Catalogue, create: Callable[[], int]
) -> tuple[Ints, dict[int, int]]:
    """The sound of each cluster, or UNKNOWN, and the merges. `points` are the takes, on the sphere."""
    directions = unit(centroids(points, weights, cluster)[0])
    sound = np.full(len(directions), UNKNOWN)
    ids, held = shares(cluster, takes["sound"], weights)
    _, owned = shares(cluster, takes["sound"], weights * vouched(takes, catalogue))
    totals = held.sum(axis=0)
    known = {id: row for row, id in enumerate(ids.tolist()) if id in catalogue}
    spell_ids, table = shares(cluster, takes["spell"], takes["seconds"])
    table = table * np.isin(spell_ids, list(catalogue))[:, None] / table.sum(axis=0)
    in_spells = table.sum(axis=0) > SPELL_SHARE

    nearest, new = np.full(len(sound), ALIKE), held[ids == UNKNOWN].sum(axis=0) * ~in_spells
    shaped = {
        id: (row, (owned[row] if owned[row].any() else held[row]).argmax())
        for id, row in known.items()
        if catalogue[id].shaped
    }
    for id, (row, heir) in shaped.items():
        own = np.append(heir, np.flatnonzero(owned[row] > owned[row].sum() / 10))  # a merge leaves several
        cosines = (directions @ directions[own].T).max(axis=1)
        alike = (held[row] + new > totals / 2) & (cosines > nearest)
        sound[alike], nearest[alike] = id, cosines[alike]
    for id, (row, heir) in shaped.items():
        sound[owned[row] >= VOUCHED_SHARE * totals] = id
        sound[heir] = id if owned[row].any() else sound[heir] or id

    in_spells &= sound == UNKNOWN
    sound[in_spells] = spell_ids[table.argmax(axis=0)][in_spells]

    merges = {}
    for id in sorted(known.keys() - set(sound.tolist()), key=lambda id: (not catalogue[id].announced, id)):
        heir = held[known[id]].argmax()
        if catalogue[id].shaped or catalogue[id].kind is Kind.PROGRAMME:
            continue
        if sound[heir] == UNKNOWN:
            sound[heir] = id
        elif not in_spells[heir] or (takes["spell"][takes["sound"] == id] > 0).mean() > 0.5:  # talk is no television
            merges[id] = int(sound[heir])

    runs = np.bincount(np.unique(takes["run"] * len(sound) + cluster) % len(sound), minlength=len(sound))
    recurs = (runs >= FEWEST_RUNS) | (np.bincount(cluster, takes["seconds"]) >= LONG_SECONDS)
    audible = np.bincount(cluster, takes["height"]) > 0
    cosines = directions @ directions.T * (audible & (sound != UNKNOWN) & ~in_spells)
    kin = audible & (sound == UNKNOWN) & (cosines.max(axis=1) > KIN)
    sound[kin] = sound[cosines.argmax(axis=1)][kin]
    for number in np.flatnonzero(recurs & (sound == UNKNOWN)):
        sound[number] = create()
    return sound, merges


def lasting(takes: Takes) -> Mask:
    """Which of these takes, which follow each other, are in a long stretch of one cluster. Others may interrupt it."""
    order = np.lexsort((takes["start"], takes["cluster"], takes["run"]))
    keys = takes[["cluster", "run"]][order]
    stretch = np.cumsum(np.append(False, keys[1:] != keys[:-1]))[: len(takes)]
    long = np.zeros(len(takes), bool)
    long[order] = np.bincount(stretch, takes["seconds"][order])[stretch] >= LASTING_SECONDS
    long |= ~takes["foreground"] & (takes["height"] > 0)
    return long


def faint_db(takes: Takes) -> float:
    heights = takes["height"][takes["foreground"]]
    return min(FAINT_DB, FAINT_SHARE * float(np.percentile(heights, 75))) if len(heights) else FAINT_DB


def characterise(takes: Takes, catalogue: Catalogue) -> None:
    """Say of each sound whether it is brief or steady, and whether it is faint."""
    limit = faint_db(takes)
    ids, row = np.unique(takes["sound"], return_inverse=True)
    covered = np.where(takes["foreground"], takes["seconds"], BACKGROUND_SECONDS)
    seconds = np.bincount(row, covered)
    long, height = (
        np.bincount(row, covered * values) / seconds
        for values in (takes["lasting"] | (takes["spell"] > 0), takes["height"])
    )
    for id, share, usual in zip(ids.tolist(), long.tolist(), height.tolist(), strict=True):
        sound = catalogue.get(id, Sound())
        sound.faint = bool(not sound.shaped and usual < (STEADY_DB if share > LASTING_SHARE else limit))
        if sound.kind is not Kind.PROGRAMME:
            sound.kind = Kind.STEADY if share > LASTING_SHARE else Kind.BRIEF
