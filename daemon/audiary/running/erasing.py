"""Removing a time range or a sound from everywhere that Audiary keeps anything of it."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from audiary.describing import sound_title
from audiary.errors import AudiaryError, UnreadableState
from audiary.events import Redated, SoundForgotten
from audiary.journal import rows
from audiary.naming.handlers import forget_sound
from audiary.naming.requests import ForgetSound
from audiary.running.relearning import Relearn, relearn
from audiary.station.host import Host
from audiary.taps.recording.requests import Erase, Erasure
from audiary.taps.recording.tidying import erase_files, tidy_examples
from audiary.views.diary.folder import rewrite
from audiary.views.diary.service import follow_moves

if TYPE_CHECKING:
    from audiary.station.station import Station


def erase(host: Host, request: Erase) -> Erasure:
    """Memory goes first, so that nothing of the range is written afterwards. Every step may be done again."""
    start, end, source = request.start, request.end, request.source
    if end <= start:
        raise AudiaryError("The range to erase must end after it starts.")
    host.write([])  # so that the journal knows of every source
    sources, stays = host.reader.sources(source), host.reader.stays()
    for stay in stays:
        if stay.room == source and stay.until and start < stay.until:
            raise AudiaryError(f"{source} was a room of {stay.place} then, which keeps all of it. Give that instead.")
    # A room keeps what it had before it joined, and takes what the place has learned with it when it leaves.
    rooms = [stay for stay in stays if stay.place == source and start < (stay.until or end)]
    sources += [each for stay in rooms if stay.until for each in host.reader.sources() if each.name == stay.room]
    misdated: list[str] = []
    relearned: list[str] = []
    lost: list[str] = []
    forgotten = 0
    try:
        for each in sources:
            try:
                forgotten += _erase_learned(host, each.name, start, end, misdated, lost)
            except UnreadableState:  # which may hold some of the range
                lost += map(sound_title, relearn(host, Relearn(source=each.name)).lost)
                relearned.append(each.name)
                forgotten += _erase_learned(host, each.name, start, end, misdated, lost)
    finally:  # on a full disk, this is what makes room
        clips = erase_files(host.state, "clips", start, end, source)
        examples = erase_files(host.state, "examples", start, end, source)
    tidy_examples(host.state, host.reader)
    for stay in rooms:
        host.erase(start, min(end, stay.until or end), stay.room)
    host.erase(start, end, source)
    left = [*rewrite(host.state, host.reader, start, end), *sorted(host.state.glob("journal-damaged-*"))]
    return Erasure(
        clips=clips,
        examples=examples,
        sounds=forgotten,
        left=list(map(str, left)),
        misdated=misdated,
        relearned=relearned,
        lost=lost,
    )


def forget(host: Host, request: ForgetSound) -> rows.Sound:
    """If the learned state cannot be read, the journal alone forgets, and that cannot be undone."""
    try:
        return forget_sound(host, request)
    except UnreadableState:
        if not (sound := host.reader.sound(request.sound)):
            raise
    host.write([SoundForgotten(time=datetime.now(UTC), source=sound.source, sound=sound.id)])
    tidy_examples(host.state, host.reader)
    return sound


def _erase_learned(
    host: Host, source: str, start: datetime, end: datetime, misdated: list[str], lost: list[str]
) -> int:
    """From a source's taps and engine. Returns how many sounds went with the range.

    The source is added to `misdated` if its true times are not known, and a name to `lost` if the range held all that
    its sound was recognised by.
    """
    moves: list[Redated] = []

    def erase_range(station: "Station") -> bool:
        if station.timekeeper.has_eras:  # the clock may have been corrected since the daemon stopped
            moves.extend(station.keep_time())
        if station.timekeeper.is_wrong:
            misdated.append(source)
        known = {id: name for id, name in station.names.items() if station.engine.knows(id)}
        reached = station.erase(start, end)
        lost.extend(name for id, name in known.items() if not station.engine.knows(id))
        return reached

    def forget_sounds(station: "Station") -> int:
        gone = [sound.id for sound in host.reader.sounds(source) if _only_within(sound, start, end)]
        for id in gone:
            station.emit([*station.engine.forget(id), SoundForgotten(time=datetime.now(UTC), sound=id)])
        return len(gone)

    reached = host.change(source, erase_range)
    for move in moves:
        follow_moves(host.reader, move)
    if reached and any(_only_within(sound, start, end) for sound in host.reader.sounds(source)):
        return host.change(source, forget_sounds)
    return 0


def _only_within(sound: rows.Sound, start: datetime, end: datetime) -> bool:
    """Its description would tell what happened then. What the user named or ignored is theirs, and stays."""
    first = min(filter(None, (sound.first_heard, sound.discovered)), default=None)
    # A revision or a correction may have left it with no occurrence.
    last = sound.last_heard or (sound.example.end if sound.example else sound.discovered)
    inside = first is not None and first >= start and last is not None and last <= end
    return inside and not sound.name and not sound.ignored
