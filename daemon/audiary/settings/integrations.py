"""The settings' `[mqtt]`, `[[webhooks]]`, `[ping]` and `[metrics]`. msgspec names the table only for a ValueError."""

import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from audiary import events as ev
from audiary.redacting import address, redact
from audiary_pipeline.settings import Section

Port = Annotated[int, Meta(ge=1, le=65535)]
Host = Annotated[str, Meta(min_length=1)]
WebhookFormat = Literal["json", "ntfy", "slack", "discord", "telegram"]
Text = Annotated[str, Meta(max_length=4096)]
POSTED = tuple(kind for kind in ev.TYPES if kind != "heartbeat")


class MqttSettings(Section, frozen=True):
    host: Host
    port: Port | None = None  # None: the usual one, with TLS or without
    username: Text | None = None
    password: Text | None = None
    tls: bool | None = None  # None: if any other setting implies it
    ca_file: Path | None = None  # None: the system's authorities
    cert_file: Path | None = None
    key_file: Path | None = None
    name: str | None = None  # of this daemon on the broker. None: one that is made up once
    prefix: str = "audiary"
    home_assistant: bool = True
    set_mode: bool = False  # whoever may publish on the broker can then switch the mode
    discovery_prefix: str = "homeassistant"
    level_seconds: Annotated[float, Meta(ge=1, le=3600)] = 10.0

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F.:]*", self.host):
            raise ValueError('host is a name or address alone, such as "broker.local"; port and username are keys too')
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file are for TLS, so leave out tls = false")
        if self.name is not None and not re.fullmatch(r"[A-Za-z0-9-]{1,64}", self.name):
            raise ValueError('name is up to 64 letters, digits and hyphens, such as "attic"')
        for key in ("prefix", "discovery_prefix"):
            if not re.fullmatch(r"[\w.-]{1,64}(/[\w.-]{1,64}){0,7}", getattr(self, key)):
                raise ValueError(f'{key} is words with slashes between them, such as "home/sound"')

    def __repr__(self) -> str:
        return f"MqttSettings(host={self.host!r})"

    @property
    def secure(self) -> bool:
        return bool(self.ca_file or self.cert_file or self.port == 8883) if self.tls is None else self.tls

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.secure else 1883)


class Receiver(Section, frozen=True):
    url: str  # may hold a secret: show `shown`
    ca_file: Path | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[^\s/]\S*", self.url.strip(), re.IGNORECASE):
            raise ValueError("url must start with https:// or http://, and hold no spaces")
        if (port := re.search(r":(\d+)$", address(self.url.strip()))) and not 0 < int(port[1]) < 1 << 16:
            raise ValueError("the url's port must be from 1 to 65535")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(url={self.shown!r})"

    @property
    def shown(self) -> str:
        return redact(self.url)


class Webhook(Receiver, frozen=True):
    format: WebhookFormat = "json"
    topics: tuple[str, ...] = ("alert",)
    urgent_only: bool = False  # of alerts; other topics are posted all the same
    health: bool = True  # with its alerts goes word that none can come: a source is deaf, or the daemon has stopped
    headers: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    give_up_hours: Annotated[float, Meta(gt=0, le=720)] = 24.0
    daily_limit: Annotated[int, Meta(ge=0, le=10**9)] | None = None  # of the server. 0: none. None: as its format has

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format == "telegram" and "chat_id=" not in self.url:
            raise ValueError("the url for Telegram ends in /sendMessage?chat_id=NUMBER")
        if not (self.topics and all(map(ev.is_topic, self.topics))):
            raise ValueError(f"topics are the beginnings of TYPE/SOURCE/, and the types are {', '.join(POSTED)}")
        for topic in self.topics:
            _check_is_posted(topic)
        for name, value in self.headers.items():
            if not (re.fullmatch(r"[A-Za-z0-9_.-]+", name) and value.strip().isprintable()):
                raise ValueError('each header is a name and one line of text, as in { Authorization = "Bearer abc" }')

    def watches(self, source: str, place: str | None = None) -> bool:
        """Whether it hears of this source's health, as it takes its alerts. For the daemon's, any alerts will do."""
        if source == ev.DAEMON:
            return self.health and any("alert".startswith(topic.partition("/")[0]) for topic in self.topics)
        return self.health and any(f"alert/{name}/".startswith(self.topics) for name in (source, place or source))


def _check_is_posted(topic: str) -> None:
    kind, _, source = topic.partition("/")
    if not any(each.startswith(kind) for each in POSTED):
        raise ValueError(
            "a heartbeat is never posted. To have a URL called while all is well, give it as url in [ping]"
        )
    if source and source.startswith("_") != (kind in ev.DAEMON_TYPES):
        sender = f"only from {ev.DAEMON}" if kind in ev.DAEMON_TYPES else f"from a source, and never from {ev.DAEMON}"
        raise ValueError(f"one of its topics is never posted, since {kind} comes {sender}")


Webhooks = Annotated[tuple[Webhook, ...], Meta(max_length=100)]


class PingSettings(Receiver, frozen=True):
    # Half of Uptime Kuma's default patience. Healthchecks ignores more than five pings a minute.
    seconds: Annotated[float, Meta(ge=1, le=86_400)] = 30.0


class MetricsSettings(Section, frozen=True):
    host: Host = "127.0.0.1"  # the address to listen on
    port: Port = 9747
