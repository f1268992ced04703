"""Bringing the journal's past into line with what an engine has just learned."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from audiary.journal import moments
from audiary.naming.editing import Editing
from audiary.station.host import Host
from audiary.taps.recording.examples import Examples, Snippet

if TYPE_CHECKING:
    from audiary.station.station import Station

BATCH = 2000  # occurrences that are judged at once. Raising it looks further past the last one that changes


def reconsider(
    editing: Editing, nearest: Sequence[int], *, into: Collection[int | None], out_of: Collection[int | None] = ()
) -> int:
    """Judge occurrences again, the `nearest` to what was learned first, until a whole batch stays as it is.

    Only moves `into` and `out_of` the sounds that the user spoke of are made, so that the rest of history holds still.
    Returns how many moved.
    """
    done = {label.id for label, _ in editing.record.moved}
    known = {None, *(sound.id for sound in editing.reader.sounds(editing.station.name)), *editing.record.made}
    count = 0
    for first in range(0, len(nearest), BATCH):
        labels = moments.labels(editing.reader, nearest[first : first + BATCH], editing.station.name)
        free = [it for it in labels if it.id not in done and not it.checked]
        moves = [
            (old, new)
            for old, new in editing.judge(free)
            if old.sound != new.sound and new.sound in known and (new.sound in into or old.sound in out_of)
        ]
        editing.relabel(moves)
        count += len(moves)
        if labels and not moves:
            break
    return count


def follow_in_examples(host: Host, source: str) -> None:
    """Or Play on a sound would still offer what the user has just said is another."""

    def follow(station: "Station") -> None:
        if examples := station.tap(Examples):
            with host.reader.at_one_moment() as reader:

                def sound_of(snippet: Snippet) -> int | None:
                    middle = station.clock.utc((snippet.start + snippet.end) / 2)
                    found = reader.occurrences(middle, middle, source=source)
                    return found[0].sound if found else snippet.sound

                examples.relabel(sound_of)

    host.look(source, follow)
