"""Every event as it is on the wire: the engine's, with UTC datetimes for times, and the daemon's own."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias, get_args

import msgspec
from msgspec.structs import replace

from audiary_pipeline import events as engine
from audiary_pipeline.events import (
    Alert,
    BackdropEnded,
    BackdropEvent,
    BackdropStarted,
    CategoryMerged,
    EpisodeEnded,
    Example,
    Gap,
    Kind,
    Level,
    Masked,
    Occurrence,
    Profile,
    SceneEnded,
    SceneEvent,
    SceneRevised,
    SceneStarted,
    SceneWithdrawn,
    SoundDescribed,
    SoundDiscovered,
    SoundEnded,
    SoundMerged,
    SoundRanked,
    SoundRevised,
    SoundStarted,
    SoundSuggested,
    SourceLearned,
)

__all__ = [
    "DAEMON",
    "Alert",
    "AlertJudged",
    "AlertSeen",
    "BackdropEnded",
    "BackdropEvent",
    "BackdropStarted",
    "CategoryMerged",
    "CategoryNamed",
    "DaemonStarted",
    "DaemonStopped",
    "DiskFull",
    "DiskRecovered",
    "EpisodeEnded",
    "Erased",
    "Event",
    "EventsRemoved",
    "Example",
    "Gap",
    "Heartbeat",
    "JournalDamaged",
    "Kind",
    "Level",
    "Masked",
    "ModeChanged",
    "Occurrence",
    "Profile",
    "Redated",
    "SceneEnded",
    "SceneEvent",
    "SceneRevised",
    "SceneStarted",
    "SceneWithdrawn",
    "SoundDescribed",
    "SoundDiscovered",
    "SoundEdited",
    "SoundEnded",
    "SoundForgotten",
    "SoundIgnored",
    "SoundMerged",
    "SoundNamed",
    "SoundRanked",
    "SoundRelabelled",
    "SoundRestored",
    "SoundRevised",
    "SoundStarted",
    "SoundSuggested",
    "SoundTaught",
    "SourceDown",
    "SourceImpaired",
    "SourceJoined",
    "SourceLearned",
    "SourceLeft",
    "SourceMuted",
    "SourceRelearning",
    "SourceRepaired",
    "SourceUnmuted",
    "SourceUp",
    "Unknown",
    "decode",
    "encode",
    "is_topic",
    "json_schema",
    "matches",
    "stamp",
    "topic",
    "type_of",
]  # fmt: skip

PRIVATE = ("vector", "private")  # fields that only the journal's tables get, and no encoded event holds
DAEMON = "_daemon"  # the source of what is about the daemon itself

Event: TypeAlias = engine.Event[datetime]


class SourceUp(Event, frozen=True, kw_only=True, tag="source.up"):
    """Samples arrive, for the first time or again."""


class SourceDown(Event, frozen=True, kw_only=True, tag="source.down"):
    """Samples stopped arriving."""

    reason: str


class SourceMuted(Event, frozen=True, kw_only=True, tag="source.muted"):
    """The source has sent only digital silence for a long time."""


class SourceUnmuted(Event, frozen=True, kw_only=True, tag="source.unmuted"):
    """A muted source has a signal again."""


class SourceImpaired(Event, frozen=True, kw_only=True, tag="source.impaired"):
    """The source is heard, but something that it needs has failed, such as its rules."""

    reason: str


class SourceRepaired(Event, frozen=True, kw_only=True, tag="source.repaired"):
    """All of an impaired source works again."""


class Redated(Event, frozen=True, kw_only=True, tag="source.redated"):
    """The clock was wrong: all that the source had dated from `since` to `until` is now dated `seconds` later."""

    since: datetime
    until: datetime
    seconds: float

    @property
    def shift(self) -> timedelta:
        return timedelta(seconds=self.seconds)

    def moved(self, time: datetime) -> datetime:
        return time + self.shift if self.since <= time <= self.until else time


class SourceRelearning(Event, frozen=True, kw_only=True, tag="source.relearning"):
    """The source has dropped what it had learned, but for the named and ignored sounds."""


class SourceJoined(Event, frozen=True, kw_only=True, tag="source.joined"):
    """The source is now a room of this place, which takes over its sounds, its categories and its history."""

    place: str


class SourceLeft(Event, frozen=True, kw_only=True, tag="source.left"):
    """The source is no longer a room of this place. It gets a copy of each sound, under a new id."""

    place: str


class SoundNamed(Event, frozen=True, kw_only=True, tag="sound.named"):
    """The user gave a sound a name, or took it away."""

    sound: int
    name: str | None


class SoundIgnored(Event, frozen=True, kw_only=True, tag="sound.ignored"):
    """The user began or ceased to ignore a sound."""

    sound: int
    ignored: bool = True
    name: str | None = None


class SoundForgotten(Event, frozen=True, kw_only=True, tag="sound.forgotten"):
    """The sound is gone, and its occurrences are now of no known sound."""

    sound: int
    name: str | None = None


class SoundRestored(Event, frozen=True, kw_only=True, tag="sound.restored"):
    """A merge or a forgetting of this sound was undone. Events that give back its name and its occurrences follow."""

    sound: int
    private: bytes = b""


class SoundRelabelled(Event, frozen=True, kw_only=True, tag="sound.relabelled"):
    """After a user's change, the occurrences with these `ids` are of `sound`."""

    sound: int | None
    ids: tuple[int, ...]
    sure: tuple[float | None, ...]  # for each
    checked: bool = False  # the user said so of these very occurrences
    name: str | None = None


class SoundTaught(Event, frozen=True, kw_only=True, tag="sound.taught"):
    """A sound learned from the recordings that the user gave in this `edit`."""

    sound: int
    edit: int
    private: bytes = b""  # the lesson, if sources that are added later are to learn it
    name: str | None = None


class SoundEdited(Event, frozen=True, kw_only=True, tag="sound.edited"):
    """The user made a change that can be undone, or undid it. The events before this one say what changed."""

    edit: int
    summary: str
    undone: bool = False
    private: bytes = b""  # what undoing takes


class AlertJudged(Event, frozen=True, kw_only=True, tag="sound.alert_judged"):
    """The user said that an alert's sound is `normal`, or took that back (`undone`), or gave it the `label`."""

    alert: int
    normal: bool = False
    undone: bool = False
    label: str | None = None


class AlertSeen(Event, frozen=True, kw_only=True, tag="sound.alert_seen"):
    """The user has seen this alert, and the earlier ones of its kind."""

    alert: int


class CategoryNamed(Event, frozen=True, kw_only=True, tag="scene.category_named"):
    """The user gave a category, of scenes or of episodes, a name, or took it away."""

    category: int
    name: str | None


class DaemonEvent(Event, frozen=True, kw_only=True):
    source: str = DAEMON


class Heartbeat(DaemonEvent, frozen=True, kw_only=True, tag="heartbeat"):
    """The daemon is alive. Never journalled."""

    durable: bool = False
    sources: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)


class DaemonStarted(DaemonEvent, frozen=True, kw_only=True, tag="source.daemon_started"):
    """The daemon listens, `after` a run that ended so. A power cut is a crash, and None means that there was no run."""

    after: Literal["stop", "crash"] | None = None


class DaemonStopped(DaemonEvent, frozen=True, kw_only=True, tag="source.daemon_stopped"):
    """The daemon no longer listens. It has no `reason` if it was asked to stop."""

    reason: str | None = None


class ModeChanged(DaemonEvent, frozen=True, kw_only=True, tag="source.mode"):
    """The mode is now this one. `away` takes effect at `leave_until`, or at once if that is None."""

    mode: Literal["home", "away"]
    by: Literal["user", "schedule"]
    leave_until: datetime | None = None
    only: tuple[str, ...] = ()  # if any, it is away only for these sources or rooms


class DiskFull(DaemonEvent, frozen=True, kw_only=True, tag="source.disk_full"):
    """The journal cannot be written. Events are published as not durable, and held back for it."""

    reason: str


class DiskRecovered(DaemonEvent, frozen=True, kw_only=True, tag="source.disk_recovered"):
    """The `held` events before this one are now in the journal. For `dropped` more there was no room in memory."""

    held: int
    dropped: int


class JournalDamaged(DaemonEvent, frozen=True, kw_only=True, tag="source.journal_damaged"):
    """This journal replaces a damaged one, which is `kept` under that name in the state folder."""

    kept: str


class Erased(DaemonEvent, frozen=True, kw_only=True, tag="source.erased"):
    """The user erased a time range, of one source or (None) of all. Whoever keeps copies should do the same."""

    start: datetime
    end: datetime
    of: str | None = None


class EventsRemoved(DaemonEvent, frozen=True, kw_only=True, tag="source.events_removed"):
    """Stands in a replay for the events from `first` to `seq`, which were erased or have expired."""

    first: int


class Unknown(Event, frozen=True, kw_only=True, tag="unknown"):
    """An event of a type that a later release added. `fields` is the whole JSON object."""

    fields: dict[str, Any]


Known: TypeAlias = (
    SoundDiscovered[datetime] | SoundDescribed[datetime] | SoundRanked[datetime] | SoundMerged[datetime]
    | SoundStarted[datetime] | SoundEnded[datetime] | SoundRevised[datetime]
    | SoundNamed | SoundSuggested[datetime] | SoundIgnored | SoundForgotten
    | SoundRestored | SoundRelabelled | SoundTaught | SoundEdited
    | BackdropStarted[datetime] | BackdropEnded[datetime] | Masked[datetime]
    | EpisodeEnded[datetime] | SceneStarted[datetime] | SceneEnded[datetime] | SceneRevised[datetime]
    | SceneWithdrawn[datetime] | CategoryMerged[datetime] | CategoryNamed | Alert[datetime] | Gap[datetime]
    | Level[datetime] | Heartbeat | SourceUp | SourceDown | SourceMuted | SourceUnmuted | SourceLearned[datetime]
    | SourceImpaired | SourceRepaired | Redated | SourceJoined | SourceLeft
    | DiskFull | DiskRecovered | JournalDamaged | Erased | EventsRemoved | ModeChanged | SourceRelearning
    | AlertJudged | AlertSeen | DaemonStarted | DaemonStopped
)  # fmt: skip
TYPES = tuple(str(kind.__struct_config__.tag) for kind in (getattr(k, "__origin__", k) for k in get_args(Known)))
DAEMON_TYPES = tuple(str(kind.__struct_config__.tag) for kind in DaemonEvent.__subclasses__())

_encoder = msgspec.json.Encoder()
_decoder = msgspec.json.Decoder(Known)


def stamp(event: engine.Event[Any], source: str, when: Callable[[Any], datetime]) -> Event:
    """Give an engine's event its source and UTC times.

    `when` must keep giving the same answer for the same second, since revisions find occurrences by their start.
    """
    stamped: Event = _with_times(event, when, time=when(event.time), source=source)
    return stamped


def _with_times(item: Any, when: Callable[[float], datetime], **changes: Any) -> Any:
    if (start := getattr(item, "start", None)) is not None:
        changes["start"] = when(start)
        changes["end"] = None if item.end is None else when(item.end)
    if type(item) is SoundRevised:
        changes["occurrences"] = tuple(_with_times(occurrence, when) for occurrence in item.occurrences)
    elif type(item) is SoundDiscovered and item.example:
        changes["example"] = _with_times(item.example, when)
    return replace(item, **changes)


def type_of(event: Event) -> str:
    return str(event.fields["type"] if isinstance(event, Unknown) else event.__struct_config__.tag)


def topic(event: Event) -> str:
    return f"{type_of(event)}/{event.source}/"


def is_topic(prefix: str) -> bool:
    """Whether any event's topic can start with it. A misspelt one would match nothing for ever."""
    return any(f"{kind}/".startswith(prefix[: len(kind) + 1]) for kind in TYPES)


def matches(event: Event, topics: Iterable[str]) -> bool:
    """Whether its topic has one of these prefixes, or would with its room or place as the source. None means all."""
    sources = filter(None, (event.source, getattr(event, "room", None), getattr(event, "place", None)))
    return any(f"{type_of(event)}/{source}/".startswith(tuple(topics) or "") for source in sources)


def encode(event: Event) -> bytes:
    """The only form in which an event leaves the daemon."""
    return _encoder.encode(event.fields if isinstance(event, Unknown) else _public(event))


def _public(item: Any) -> Any:
    if type(item) is SoundRevised:
        return replace(item, occurrences=tuple(map(_public, item.occurrences)))
    for field in PRIVATE:
        if hasattr(item, field):
            item = replace(item, **{field: msgspec.UNSET})
    return item


def decode(data: bytes | msgspec.Raw) -> Event:
    """Ignores fields that it does not know, and gives `Unknown` for types and values that it does not know."""
    try:
        event: Event = _decoder.decode(data)
    except msgspec.ValidationError:
        fields = msgspec.json.decode(data, type=dict[str, Any])
        return msgspec.convert({**fields, "type": "unknown", "fields": fields}, Unknown)
    return event


def json_schema() -> dict[str, Any]:
    """A JSON Schema that every event satisfies."""
    schema = msgspec.json.schema(Known)
    for definition in schema["$defs"].values():
        for field in PRIVATE:
            definition.get("properties", {}).pop(field, None)
    return schema
