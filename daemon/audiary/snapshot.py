"""How things stand, for a subscriber that joins late: replay does not reach back to when the sounds were named."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from audiary.journal import rows
from audiary.journal.reader import Reader, utc
from audiary.modes import stored_mode
from audiary.settings.mode import Mode
from audiary.wire.messages import Request


class AskSnapshot(Request, frozen=True, tag="snapshot"):
    """The reply is a `Snapshot`."""


class OpenOccurrence(Struct, frozen=True):
    source: str
    start: datetime
    sound: int | None
    id: int | None
    room: str | None = None


class Snapshot(Struct, frozen=True, kw_only=True):
    """The state after the event `seq`, and before the next."""

    journal: str
    seq: int
    mode: Mode
    sources: list[rows.Source]
    sounds: list[rows.Sound]  # with no `example`
    categories: list[rows.Category]
    # What goes on: for a source, at most one scene and one backdrop, and any number of occurrences.
    scenes: list[rows.Scene]
    backdrops: list[rows.Backdrop]
    occurrences: list[OpenOccurrence]


def snapshot(reader: Reader) -> Snapshot:
    with reader.at_one_moment() as now:
        journal, seq = now.head()
        scenes = now.select("SELECT source, start, id, category FROM scenes WHERE end IS NULL ORDER BY source")
        backdrops = now.select(
            "SELECT source, start, sound, level, room FROM backdrops WHERE end IS NULL ORDER BY source"
        )
        sounding = now.select("SELECT source, start, sound, id, room FROM sounding ORDER BY source, start")
        return Snapshot(
            journal=journal,
            seq=seq,
            mode=stored_mode(reader.state).mode,  # read after `seq`, so a change in between is told again, not missed
            sources=now.sources(),
            sounds=[replace(sound, example=None) for sound in now.sounds()],
            categories=now.categories(),
            scenes=[rows.Scene(source, utc(start), None, *rest) for source, start, *rest in scenes],
            backdrops=[rows.Backdrop(source, utc(start), None, *rest) for source, start, *rest in backdrops],
            occurrences=[OpenOccurrence(source, utc(start), *rest) for source, start, *rest in sounding],
        )
