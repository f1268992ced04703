"""The occurrences that are most worth checking. They are judged afresh, since `sure` dates from when each was heard."""

import numpy as np
from msgspec import Struct

from audiary.journal import moments, rows
from audiary.journal.reader import Reader
from audiary.naming.similar import Learned
from audiary_pipeline.sounds.questions import questions
from audiary_pipeline.vectors import decode

LATEST = 5000  # of a source's occurrences, which are judged: a few days', since old ones are hard to recall


class Doubt(Struct, frozen=True):
    occurrence: rows.Occurrence
    rival: int | None  # the sound that it may be instead
    worth: float  # of an answer, against that of other doubts


def doubts(reader: Reader, learned: Learned, sounds: dict[int, rows.Sound], limit: int) -> list[Doubt]:
    """Of one source's named sounds, the best question first. None that the user has vouched for."""
    recent = [it for it in moments.recent(reader, learned.source, LATEST) if it.sound in sounds]
    if not recent or not (model := learned.model):
        return []
    values, widths = decode([it.vector for it in recent], learned.marks)
    vectors, own = model.space.filled(values, widths), np.array([it.sound for it in recent])
    named = np.isin(own, [id for id, sound in sounds.items() if sound.name and not sound.ignored])
    checked = np.array([it.checked for it in recent], bool)
    chosen, worths = questions(model, vectors, own, named & ~checked & (widths > 0), checked, limit)
    found = {it.id: it for it in moments.occurrences(reader, (recent[row].id for row in chosen))}
    rivals = model.rivals(vectors[chosen], own[chosen]).tolist()
    return [
        Doubt(found[recent[row].id], rival if rival in sounds else None, worth)
        for row, rival, worth in zip(chosen.tolist(), rivals, worths.tolist(), strict=True)
        if recent[row].id in found
    ]
