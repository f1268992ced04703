"""What `audiary status` shows."""

import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from audiary.client import Daemon, NotRunning
from audiary.describing import listed
from audiary.journal.reader import Reader
from audiary.modes import Modes, ModeStatus, stored_mode
from audiary.phrases import roughly
from audiary.settings import Settings
from audiary.state import JOURNAL
from audiary.text import readable
from audiary.wire.messages import Request
from audiary_pipeline.dangers.kinds import DANGERS

Health = Literal["starting", "up", "impaired", "muted", "down", "done", "failed", "stopped"]

PEOPLE_HIDDEN = "a television, a radio or the like is on, so signs of people are not noticed"


class AskStatus(Request, frozen=True, tag="status"):
    """The reply is a `Status`."""


class SourceStatus(Struct, kw_only=True):
    """Counts run from the daemon's start."""

    name: str
    input: str = ""  # with no secret in it
    state: Health = "starting"
    reason: str | None = None  # why it is impaired, down or failed
    stuck: bool = False  # the daemon has stopped taking its audio, so the rest is out of date
    last_heard: datetime | None = None
    level: float | None = None  # of the latest second
    calibration_db: float = 0.0  # that is in the level
    samples: int = 0
    lag_seconds: float = 0.0  # how long the latest block waited for the engine
    clock_behind_seconds: float = 0.0  # by which the wall clock reads earlier than the times that it is given
    gaps: int = 0
    gap_seconds: float = 0.0
    learning_seconds_left: float | None = None
    sounding: bool = False  # an occurrence is open
    sound: int | None = None  # of the latest to start
    category: int | None = None  # of the present scene
    dangers_needing_model: list[str] = []  # which it therefore cannot recognise
    dangers_off: list[str] = []  # in the settings
    unusual_off: bool = False  # the settings switch off alerts for unusual sounds
    programme: bool = False  # a television or the like plays, so nothing is taken for a sign of people
    hindrances: list[str] = []  # what a backdrop keeps it from doing at present
    # Of a place:
    rooms: list[str] = []
    room: str | None = None  # of `sound`
    sounding_in: dict[str, int | None] = {}  # the latest sound that is open in each room
    people_room: str | None = None  # of the latest sign of people
    # Of a room, whose place has the sound, the scene, the learning and the dangers:
    place: str | None = None
    offset_seconds: float = 0.0  # by which its audio was found to lag behind the promptest room's

    @property
    def hears(self) -> bool:
        return self.state in ("up", "impaired") and not self.stuck


class Status(Struct, kw_only=True):
    running: bool
    state: str
    pid: int | None = None
    started: datetime | None = None
    endpoints: list[str] = []
    journal: str | None = None
    seq: int = 0
    journal_bytes: int = 0
    disk_full: bool = False
    mode: ModeStatus = ModeStatus()
    model: str | None = None  # the file that the running daemon uses
    model_enabled: bool = True  # by its settings
    faults: list[str] = []  # what else does not work
    refits: int = 0
    refit_seconds: float = 0.0  # of them all
    sources: list[SourceStatus] = []


def watched(status: Status) -> str:
    """What the mode means at this moment. It names only what some source can raise an alert for."""
    if not (hearing := [each for each in status.sources if each.hears and not each.place]):
        advice = "" if status.running else " Start `audiary run`."
        return f"Nothing is listening, so nothing is watched for.{advice}"
    missed = min(len(each.dangers_off) + len(each.dangers_needing_model) for each in hearing)
    always = [] if missed == len(DANGERS) else ["some dangers" if missed else "dangers"]
    always.append("your rules")
    away = []
    if any(not each.programme for each in hearing):
        away.append("signs of people")
    if any(each.learning_seconds_left == 0 and not each.unusual_off for each in hearing):
        away.append("unusual sounds")
    if status.mode.leave_until and away:
        return f"Watching for {listed(always)}. After the time to leave, also for {listed(away)}."
    return f"Watching for {listed(always + away if status.mode.mode == 'away' else always)}."


def limits(status: Status) -> list[str]:
    """Sentences on what a running daemon does not watch for, although the user may expect it in this mode."""
    if not status.running:
        return []
    sources: dict[str, list[str]] = {}
    for source in status.sources:
        for limit in _limits(source, away=status.mode.mode == "away"):
            sources.setdefault(limit, []).append(source.name)
    return [f"{listed(names)}: {limit}." for limit, names in sources.items()] + danger_notes(status)


def _limits(source: SourceStatus, *, away: bool) -> Iterator[str]:
    if not source.hears:
        yield f"{'stuck' if source.stuck else source.state}, so nothing is watched for there"
        return
    if away and source.unusual_off:
        yield "unusual sounds raise no alert, since [engine.alerts] in the settings switches that off"
    elif away and (left := source.learning_seconds_left):
        wait = roughly(max(left, 60))
        yield f"still learning for about {wait}, so unusual sounds raise no alert and people may be missed"
    hindrances = [PEOPLE_HIDDEN] * (away and source.programme) + source.hindrances
    faults = source.reason.split("; ") if source.reason else []
    yield from dict.fromkeys(hindrances + [fault.rstrip(".") for fault in faults])


def danger_notes(status: Status) -> list[str]:
    """Sentences on the dangers that a running daemon would miss."""
    unknown = list(dict.fromkeys(label for each in status.sources for label in each.dangers_needing_model))
    off = list(dict.fromkeys(label for each in status.sources for label in each.dangers_off))
    advice = "`audiary model fetch` adds it." if status.model_enabled else "[tagger] in the settings switches it off."
    notes = [f"Without the model, these dangers cannot be recognised: {listed(unknown)}. {advice}"]
    return notes * bool(unknown) + [f"These dangers are switched off in the settings: {listed(off)}."] * bool(off)


def read_status(state: Path, settings: Settings | None = None) -> Status:
    """Ask the daemon or, if none is running, its journal. The settings then give the mode's schedule."""
    try:
        status: Status = Daemon(state).request(AskStatus(), Status)
    except NotRunning:
        status = Status(running=False, state=readable(state))
        status.mode = Modes(settings, state).status(time.time()) if settings else stored_mode(state)
        if (state / JOURNAL).exists():
            reader = Reader(state)
            status.journal, status.seq = reader.head()
            status.journal_bytes = reader.size()
            status.sources = [
                SourceStatus(name=row.name, state="stopped", last_heard=row.last_heard) for row in reader.sources()
            ]
            status.sources += [
                SourceStatus(name=room, state="stopped", place=it) for room, it in reader.places().items()
            ]
    return status
