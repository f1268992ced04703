"""What `audiary status` shows."""

import time
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from audiary.client import Daemon, NotRunning
from audiary.describing import listed
from audiary.journal.reader import Reader
from audiary.modes import Modes, ModeStatus, stored_mode
from audiary.settings import Settings
from audiary.state import JOURNAL
from audiary.text import readable
from audiary.wire.messages import Request

Health = Literal["starting", "up", "impaired", "muted", "down", "done", "failed", "stopped"]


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
    sound: int | None = None  # of that occurrence
    category: int | None = None  # of the present scene
    dangers_needing_model: list[str] = []  # which it therefore cannot recognise
    dangers_off: list[str] = []  # in the settings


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
    return status
