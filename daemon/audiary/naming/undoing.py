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
from audiary.taps.recording.tidying import tidy_examples

if TYPE_CHECKING:
    from audiary.station.station import Station


def undo(host: Host, request: Undo) -> rows.Edit:
    host.write([])
    undoable = edits.undoable(host.reader)
    edit = next((it for it in undoable if request.edit in (None, it.id)), None)
    if edit is None:
        what = "nothing" if request.edit is None else f"no change {request.edit}"
        raise AudiaryError(f"There is {what} to undo. A change can be undone for {UNDO_DAYS} days, or until an erase.")
    records = _records(host.reader, edit.id)
    for later in undoable[: undoable.index(edit)]:
        if any(it.rests_on(record) for it in _records(host.reader, later.id).values() for record in records.values()):
            raise AudiaryError(
                f"Change {later.id} builds on change {edit.id}: {later.summary} "
                f"Undo the later change first, with `audiary undo {later.id}`."
            )
    for source, record in records.items():
        host.change(source, partial(_undo, edit, record))
        follow_in_examples(host, source)
    tidy_examples(host.state, host.reader)
    return edit


def _records(reader: Reader, edit: int) -> dict[str, Record]:
    """For each source that the edit changed, with those that had its lesson only later."""
    records = {source: msgspec.msgpack.decode(it, type=Record) for source, it in edits.records(reader, edit).items()}
    taught = next((record.taught for record in records.values()), [])
    for source, sound, is_only_lesson in edits.pupils(reader, edit):
        records.setdefault(source, Record(taught=taught, told=[sound], made=[sound] * is_only_lesson))
    return records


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
    for renamed in record.labels:
        editing.label_alert(renamed.id, renamed.after, renamed.before)
    for alert in record.normal:
        editing.call_normal(alert, False)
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
    returned = {label.id for label, _ in moved}
    for sound in record.made:
        if whole:
            station.emit(editing.engine.merge(sound, whole))
        else:  # what was heard as it since is taken for what it would have been
            station.emit([*editing.engine.forget(sound), ev.SoundForgotten(time=editing.now, sound=sound)])
            editing.relabel(editing.judge(it for it in moments.labels_of(reader, sound) if it.id not in returned))
    station.emit([ev.SoundEdited(time=editing.now, edit=edit.id, summary=edit.summary, undone=True)])
