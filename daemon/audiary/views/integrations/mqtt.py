"""The daemon on an MQTT broker: every journalled event at least once, and the present state of each source."""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from pathlib import Path

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.modes import SetMode
from audiary.settings.integrations import MqttSettings
from audiary.settings.mode import Mode
from audiary.settings.sources import slug
from audiary.state import open_file
from audiary.views.context import ServiceContext, send_to_daemon
from audiary.views.integrations import home_assistant
from audiary.views.integrations.broker import Broker, Message
from audiary.views.integrations.courier import EventCourier, running, tls_context

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0  # at the sources' state, when no event comes
# After a broker's restart, Home Assistant may be slower to come back than we are, and would miss the catching up.
GRACE_SECONDS = 15.0
MODES: dict[bytes | str, Mode] = {b"home": "home", b"away": "away"}
RENAMING = (
    ev.SoundDiscovered, ev.SoundNamed, ev.SoundMerged, ev.SoundForgotten,
    ev.CategoryNamed, ev.CategoryMerged, ev.EventsRemoved,
)  # fmt: skip


def serve(daemon: ServiceContext, settings: MqttSettings) -> AbstractContextManager[None]:
    return running([Mqtt(daemon, settings)])


def lasting_name(state: Path) -> str:
    """A host name alone will not do: a fleet of Raspberry Pis shares one, and a container's changes."""
    with open(open_file(state, "mqtt-name"), "r+") as file:
        if not (name := slug(file.read())):
            file.write(name := slug(f"{socket.gethostname().partition('.')[0][:32]}-{secrets.token_hex(3)}"))
    return name


class Mqtt(EventCourier):
    def __init__(self, daemon: ServiceContext, settings: MqttSettings) -> None:
        self._settings = settings
        self._tls = tls_context(settings.ca_file, settings.cert_file, settings.key_file) if settings.secure else None
        self._node = settings.name or lasting_name(daemon.state)
        self._base = f"{settings.prefix}/{self._node}"
        self._retained: dict[str, bytes | str] = {}  # what this connection has published
        self._types: dict[str, set[str]] = {}  # of each source's event entity
        self._scenes: dict[int | None, str] = {}  # what each category is called
        self._sources: set[str] = set()
        self._level_at = 0.0
        self._born = threading.Event()  # Home Assistant has said that it is online
        self._tried = False
        self._stale_switch = False  # the broker keeps a switch for the mode from when that was allowed
        self._switching = ThreadPoolExecutor(1, "mode")  # since a request may wait for another
        super().__init__(daemon, "MQTT broker {}:{}".format(*settings.address), "mqtt")

    def deliver(self) -> None:
        settings, outbox = self._settings, self.outbox
        again, self._tried = self._tried, True
        offline = Message(f"{self._base}/status", "offline", retain=True)
        with closing(Broker(settings, self._tls, f"audiary-{self._node}", offline, outbox.news.set)) as broker:
            broker.publish()
            if settings.home_assistant:
                broker.subscribe(f"{settings.discovery_prefix}/status", self._hear_birth)
                broker.subscribe(home_assistant.switch_topic(settings, self._node), self._hear_switch)
            if settings.set_mode:
                broker.subscribe(f"{self._base}/mode/set", self._hear_mode)
            self._forget()
            broker.publish([*self._changes([]), offline._replace(payload="online")])
            self.succeeded()
            log.info("Publishing to the %s, under %s/", self.name, self._base)
            hold_until = time.monotonic() + GRACE_SECONDS * (again and settings.home_assistant)
            while True:
                if self._born.is_set():
                    self._born.clear()
                    self._forget()
                    hold_until = 0.0
                stopping = self.stopping.is_set()
                events = outbox.owed()
                # Until the daemon has its sources, their entities are not declared.
                undeclared = settings.home_assistant and not self._daemon.sources()
                if undeclared or (time.monotonic() < hold_until and not stopping):
                    events = []
                broker.publish([*self._changes(events), *(each for event in events for each in self._tell(event))])
                outbox.sent(len(events))
                if not events:
                    if stopping:
                        return broker.publish([offline])
                    outbox.news.wait(LOOK_SECONDS)

    def _hear_birth(self, message: Message) -> None:
        if message.payload == b"online":
            self._born.set()
            self.outbox.news.set()

    def _hear_switch(self, message: Message) -> None:
        self._stale_switch |= bool(message.payload) and not self._settings.set_mode

    def _hear_mode(self, message: Message) -> None:
        """A retained command would switch the mode again at each connection."""
        mode = MODES.get(message.payload.strip().lower())
        if mode and not message.retain:
            self._switching.submit(self._set_mode, mode)
        else:
            log.warning("%s: ignored a message on %s. Send home or away, not retained.", self.name, message.topic)

    def _set_mode(self, mode: Mode) -> None:
        try:
            send_to_daemon(self._daemon.state, SetMode(mode=mode))
        except AudiaryError as error:
            log.error("%s: could not set the mode. %s", self.name, error)

    def _forget(self) -> None:
        """Have everything that is retained published again."""
        self._retained, self._types, self._scenes, self._level_at = {}, {}, {}, 0.0
        # A source that is no longer heard must not stay "up" on the broker.
        self._sources = {source.name for source in self._daemon.reader.sources()}

    def _tell(self, event: ev.Event) -> Iterator[Message]:
        yield Message(f"{self._base}/events/{ev.topic(event).rstrip('/')}", ev.encode(event))
        if self._settings.home_assistant and (firing := home_assistant.firing(event, self.outbox.waited(event))):
            yield Message(f"{self._base}/sources/{event.source}/event", firing)

    def _changes(self, events: list[ev.Event]) -> list[Message]:
        """The retained messages that must come before these events."""
        if any(isinstance(event, RENAMING) for event in events):
            self._types, self._scenes = {}, {}
        wanted: dict[str, bytes | str] = {**self._declarations(events), **dict(self._states())}
        changed = {topic: payload for topic, payload in wanted.items() if self._retained.get(topic) != payload}
        self._retained |= changed
        return [Message(topic, payload, retain=True) for topic, payload in changed.items()]

    def _declarations(self, events: list[ev.Event]) -> dict[str, bytes]:
        messages: dict[str, bytes] = {}
        if self._stale_switch:
            messages[home_assistant.switch_topic(self._settings, self._node)] = b""  # which removes it
        if self._settings.home_assistant and not self._retained:
            messages |= home_assistant.mode_discovery(self._settings, self._node)
        for source, status in self._daemon.sources().items() if self._settings.home_assistant else ():
            if status.place:
                messages |= (
                    home_assistant.withdrawal(self._settings, self._node, source) if source not in self._types else {}
                )
                self._types[source] = set()
                continue
            # An event from the journal may bear a name that its sound has lost since.
            types = {kind for event in events if event.source == source and (kind := home_assistant.event_type(event))}
            if source not in self._types or not types <= self._types[source]:
                names = [sound.name for sound in self._daemon.reader.sounds(source) if sound.name]
                self._types[source] = types | {home_assistant.ALERT, *map(home_assistant.sound_type, names)}
                messages |= home_assistant.discovery(
                    self._settings, self._node, source, self._types[source], status.rooms
                )
        return messages

    def _states(self) -> Iterator[tuple[str, str]]:
        statuses = self._daemon.sources()
        self._sources |= statuses.keys()
        yield f"{self._base}/mode", self._daemon.modes.status(time.time()).mode
        if level_due := time.monotonic() >= self._level_at:
            self._level_at = time.monotonic() + self._settings.level_seconds
        for source in self._sources:
            status, topic = statuses.get(source), f"{self._base}/sources/{source}"
            yield f"{topic}/health", ("down" if status.stuck else status.state) if status else "stopped"
            if status and status.rooms:
                yield f"{topic}/room", status.people_room or home_assistant.UNKNOWN
            yield f"{topic}/scene", self._scene(status.category if status else None)
            if (level := status.level if status else None) is None:
                yield f"{topic}/level", home_assistant.UNKNOWN
            elif level_due or self._retained.get(f"{topic}/level") in (None, home_assistant.UNKNOWN):
                yield f"{topic}/level", f"{level:.1f}"

    def _scene(self, id: int | None) -> str:
        if id not in self._scenes:
            if not (category := id and self._daemon.reader.category(id)):
                return home_assistant.UNKNOWN
            self._scenes[id] = category.name or f"category {category.id}"
        return self._scenes[id]
