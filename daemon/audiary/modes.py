"""Whether the place is `home` or `away`. Moments are seconds since 1970.

The schedule switches the mode at each of its edges, but never ends an `away` that the user set: a holiday must not end
at five o'clock. The mode has a file of its own, so that erasing or losing the journal does not change it.
"""

import logging
import os
import threading
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from audiary.errors import AudiaryError
from audiary.events import ModeChanged
from audiary.settings import Settings
from audiary.settings.mode import AwayTime, Mode
from audiary.state import open_file
from audiary.wall import EARLIEST
from audiary.wire.messages import Request

log = logging.getLogger(__name__)

FILE = "mode"
FILE_BYTES = 1024  # it is written in place, so that the mode can change while the disk is full
SCHEDULE_DAYS = 8  # that are searched for the schedule's latest edge


class SetMode(Request, frozen=True, kw_only=True, tag="mode"):
    """The reply is a `ModeStatus`."""

    mode: Mode
    only: Annotated[tuple[str, ...], msgspec.Meta(max_length=16)] = ()  # the sources or rooms that `away` holds for


class ModeStatus(msgspec.Struct, frozen=True, kw_only=True):
    mode: Mode = "home"
    by: Literal["user", "schedule"] | None = None  # None if it was never set
    since: datetime | None = None
    leave_until: datetime | None = None  # while there is still time to leave
    only: tuple[str, ...] = ()  # if any, all other sources and rooms are at home


class Switch(msgspec.Struct, frozen=True):
    mode: Mode = "home"
    moment: Annotated[float, msgspec.Meta(ge=0, lt=1e11)] = -inf  # the limits tell a damaged file
    by: Literal["user", "schedule"] = "schedule"
    only: tuple[str, ...] = ()


class Modes:
    """Any thread may ask it. Only the writer of the state folder changes it."""

    def __init__(self, settings: Settings, state: Path | None) -> None:
        self.settings, self._state = settings, state
        self._latest = _read(state) if state else Switch()
        self._backdated: Switch | None = None  # stands in for the latest while the clock reads earlier
        self._changing = threading.RLock()

    @property
    def may_be_away(self) -> bool:
        """False if no moment is, which is quick to tell."""
        return self._latest.mode == "away" or bool(self.settings.mode.away)

    def since(self, mode: Mode, moment: float, *where: str | None) -> float | None:
        """When this mode took effect, or None if it is not in effect. The time to leave counts as `home`.

        `where` are the names of a source and of its room. With none, `away` need hold only somewhere.
        """
        switch = self._switch_before(moment)
        if where and switch.only and not {*where} & {*switch.only}:
            schedule = self.settings.mode.away
            switch = _latest_edge(schedule, self.settings.zone, moment // 60 * 60) if schedule else Switch()
        if switch.mode == "home":
            return switch.moment if mode == "home" else None
        left = self._in_effect(switch)
        if mode == "away":
            return left if moment >= left else None
        return switch.moment if moment < left else None

    def is_away(self, moment: float, *where: str | None) -> bool:
        return self.since("away", moment, *where) is not None

    def status(self, now: float) -> ModeStatus:
        now = self._believed(now)
        switch = self._switch_before(max(now, self._kept(now).moment))
        if switch.moment == -inf:
            return ModeStatus()
        since = datetime.fromtimestamp(switch.moment, UTC)
        leaving = switch.mode == "away" and not self.is_away(now)
        until = since + timedelta(minutes=self.settings.mode.leave_minutes) if leaving else None
        return ModeStatus(mode=switch.mode, by=switch.by, since=since, leave_until=until, only=switch.only)

    def set(self, mode: Mode, now: float, only: tuple[str, ...] = ()) -> list[ModeChanged]:
        """Setting the present mode again gives no more time to leave."""
        with self._changing:
            followed, now = self.follow_clock(now), self._believed(now)
            present = self._kept(now)
            moment = present.moment if (present.mode, present.only) == (mode, only) and present.moment > -inf else now
            return followed + self._change(Switch(mode, moment, "user", only), now)

    def follow_clock(self, now: float) -> list[ModeChanged]:
        """Call it often. It keeps the schedule's switches, and the mode in effect if the clock was set back."""
        with self._changing:
            if self._kept(now).moment > now:
                left = now - 60 * self.settings.mode.leave_minutes
                self._backdated = msgspec.structs.replace(self._latest, moment=left)
            now = self._believed(now)
            switch = self._switch_before(now)
            if switch.mode == self._latest.mode:
                return []
            try:
                return self._change(switch, now)
            except AudiaryError:  # the schedule gives the same again after a restart
                return self._adopt(switch, now)

    def _in_effect(self, switch: Switch) -> float:
        return switch.moment + 60 * self.settings.mode.leave_minutes * (switch.mode == "away")

    def _believed(self, now: float) -> float:
        """While the clock gives an impossible date, time stands still."""
        return now if now >= EARLIEST else max(now, self._in_effect(self._latest))

    def _kept(self, moment: float) -> Switch:
        """The latest switch has its own moment again once the clock is right, or the schedule would overrule it."""
        latest, backdated = self._latest, self._backdated
        return backdated if backdated and moment < self._in_effect(latest) else latest

    def _switch_before(self, moment: float) -> Switch:
        latest, schedule = self._kept(moment), self.settings.mode.away
        edge = _latest_edge(schedule, self.settings.zone, moment // 60 * 60) if schedule else Switch()
        if moment < latest.moment:  # an old recording
            return edge
        if latest.by == "schedule":
            return edge if schedule or latest.mode == "away" else latest
        return edge if (latest.mode, edge.mode) == ("home", "away") and edge.moment > latest.moment else latest

    def _change(self, switch: Switch, now: float) -> list[ModeChanged]:
        if self._state:
            try:
                with open(open_file(self._state, FILE), "r+b", buffering=0) as file:
                    stored = msgspec.structs.replace(switch, moment=max(switch.moment, 0))
                    file.write(msgspec.json.encode(stored).ljust(FILE_BYTES))
                    os.fsync(file.fileno())
            except OSError as error:
                raise AudiaryError(f"The mode is unchanged, since it cannot be kept: {error.strerror}.") from None
        return self._adopt(switch, now)

    def _adopt(self, switch: Switch, now: float) -> list[ModeChanged]:
        before, self._backdated, self._latest = self._latest, None, switch
        if (switch.mode, switch.only) == (before.mode, before.only):
            return []
        until = self.status(now).leave_until
        return [
            ModeChanged(
                time=datetime.fromtimestamp(now, UTC),
                mode=switch.mode,
                by=switch.by,
                leave_until=until,
                only=switch.only,
            )
        ]


def stored_mode(state: Path) -> ModeStatus:
    """As the daemon left it, for a caller that has no settings."""
    switch = _read(state)
    if switch.moment == -inf:
        return ModeStatus()
    return ModeStatus(
        mode=switch.mode, by=switch.by, since=datetime.fromtimestamp(switch.moment, UTC), only=switch.only
    )


def _read(state: Path) -> Switch:
    try:
        text = (state / FILE).read_bytes()
        return msgspec.json.decode(text, type=Switch) if text else Switch()
    except FileNotFoundError:
        return Switch()
    except msgspec.DecodeError:
        log.error("%s is damaged, so the mode is away. Set it with `audiary mode`.", state / FILE)
        return Switch("away", 0.0, "user")


@lru_cache(64)
def _latest_edge(schedule: tuple[AwayTime, ...], zone: tzinfo | None, moment: float) -> Switch:
    today = datetime.fromtimestamp(moment, zone).replace(hour=0, minute=0, second=0, tzinfo=None, fold=0)
    days = [today - timedelta(days=back) for back in range(SCHEDULE_DAYS + 1)]
    began = ended = -inf
    for start, end in sorted(stretch for day in days for each in schedule for stretch in each.stretches(day, zone)):
        if start <= moment:
            began, ended = start if start > ended else began, max(ended, end)
    return Switch("away", began) if moment < ended else Switch("home", ended)
