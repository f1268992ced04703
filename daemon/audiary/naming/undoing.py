"""Taking a change back. What has changed again since is left as it is."""

from functools import partial
from math import inf
from typing import TYPE_CHECKING

import msgspec

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.journal import edits, moments, rows
from audiary.journal.reader import Reader
from audiary.journal.removal import UNDO_DAYS
from audiary.naming.editing import Editing, Record
from audiary.naming.history import follow_in_examples
from audiary.naming.requests import Undo
from audiary.station.host import Host

if TYPE_CHECKING:
    from audiary.station.station import Station


def undo(host: Host, request: Undo) -> rows.Edit:
    host.write([])
    edit = next((it for it in edits.undoable(host.reader) if request.edit in (None, it.id)), None)
    if edit is None:
        what = "nothing" if request.edit is None else f"no change {request.edit}"
        raise AudiaryError(f"There is {what} to undo. A change can be undone for {UNDO_DAYS} days, or until an erase.")
    records = {
        source: msgspec.msgpack.decode(private, type=Record)
        for source, private in edits.records(host.reader, edit.id).items()
    }
    for record in records.values():
        _check(host.reader, edit, record)
    for source, record in records.items():
        host.change(source, partial(_undo, edit, record))
        follow_in_examples(host, source)
    return edit


def _check(reader: Reader, edit: rows.Edit, record: Record) -> None:
    """Refuse where undoing would overwrite a later change of the user's, or would have nothing to act on."""
    gone = record.gone and record.gone.sound
    for kind, changes, find in (
        ("Sound", [it for it in record.names if it.id != gone], reader.sound),
        ("Category", record.category_names, reader.category),
    ):
        for renamed in changes:
            if not (now := find(renamed.id)) or now.id != renamed.id or now.name != renamed.after:
                raise AudiaryError(
                    f"{kind} {renamed.id} has changed again since change {edit.id}. Undo the later change first: "
                    "`audiary undo --list` shows them."
                )


def _undo(edit: rows.Edit, record: Record, station: "Station") -> None:
    editing, reader = Editing(station), station.reader
    current = reader.current_sounds()

    def now(sound: int | None) -> int | None:
        return None if sound is None else current.get(sound)

    # An occurrence goes back only if it is still where the change put it, and the user has not vouched for that since.
    present = {it.id: it for it in moments.labels(reader, (it.id for it, _ in record.moved), station.name)}
    pinned = {it.id for it in record.pinned}
    moved = [
        (label, was)
        for was, went in record.moved
        if (label := present.get(was.id)) and label.sound == now(went)
        if label.checked == was.checked or was.id in pinned
    ]
    if gone := record.gone:
        current[gone.sound] = gone.sound
        station.emit([ev.SoundRestored(time=editing.now, sound=gone.sound, private=gone.former)])
        station.emit(editing.engine.restore(gone.learned))
    for renamed in record.names:
        editing.name(renamed.id, renamed.after, renamed.before)
    for renamed in record.category_names:
        editing.name_category(renamed.id, renamed.after, renamed.before)
    for sound, ignored in record.ignored.items():
        if now(sound) == sound:
            editing.ignore(sound, not ignored, ignored)

    vectors = moments.vectors(reader, pinned)
    pins = {it.id: now(it.sound) if it.checked else None for it in record.pinned}
    for occurrence in moments.occurrences(reader, vectors):
        editing.pin(occurrence, vectors[occurrence.id], sound=pins[occurrence.id], wrong=None)
    for vector in record.taught:
        station.emit(editing.engine.correct(vector, -inf, -inf, sound=None, wrong=None))  # an example has no time
    editing.relabel((label, was._replace(sound=now(was.sound))) for label, was in moved)

    whole = now(record.whole)
    if gone and whole:  # what was heard since the merge is shared out between the two
        since = (it for it in moments.labels_of(reader, whole, after=record.latest) if not it.checked)
        editing.relabel(pair for pair in editing.judge(since) if pair[1].sound == gone.sound)
    for sound in record.made:
        if whole:
            station.emit(editing.engine.merge(sound, whole))
        else:
            station.emit([*editing.engine.forget(sound), ev.SoundForgotten(time=editing.now, sound=sound)])
    station.emit([ev.SoundEdited(time=editing.now, edit=edit.id, summary=edit.summary, undone=True)])
