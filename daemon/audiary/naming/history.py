"""Bringing the journal's past into line with what an engine has just learned."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from audiary.journal import moments
from audiary.journal.moments import Label
from audiary.naming.editing import BATCH, Editing
from audiary.station.host import Host
from audiary.taps.recording.examples import Examples, Snippet
from audiary_pipeline.arrays import Ints

if TYPE_CHECKING:
    from audiary.station.station import Station

Moves = list[tuple[Label, Label]]  # each occurrence as it is, and as it is to be


def reconsider(editing: Editing, nearest: Ints, *, into: Collection[int] = (), out_of: Collection[int] = ()) -> Moves:
    """Judge occurrences again, the `nearest` to what was learned first, until a whole batch would stay as it is.

    Only moves `into` and `out_of` the sounds that the user spoke of count, so that the rest of history holds still.
    """
    done = {label.id for label, _ in editing.record.moved}
    known = {None, *(sound.id for sound in editing.reader.sounds(editing.station.name)), *editing.record.made}
    moves: Moves = []
    for first in range(0, len(nearest), BATCH):
        labels = moments.labels(editing.reader, nearest[first : first + BATCH].tolist(), editing.station.name)
        found = [
            (old, new)
            for old, new in editing.judge(it for it in labels if it.id not in done and not it.checked)
            if old.sound != new.sound and new.sound in known and (new.sound in into or old.sound in out_of)
        ]
        moves += found
        if labels and not found:
            break
    return moves


def follow_in_examples(host: Host, source: str) -> None:
    """Or Play on a sound would still offer what the user has just said is another."""

    def follow(station: "Station") -> None:
        if examples := station.tap(Examples):
            with host.reader.at_one_moment() as reader:

                def sound_of(snippet: Snippet) -> int | None:
                    middle = station.clock.utc((snippet.start + snippet.end) / 2)
                    found = reader.occurrences(middle, middle, source=source)
                    return found[-1].sound if found else snippet.sound

                examples.relabel(sound_of)

    host.look(source, follow)
