"""An event as the request that a push service or a chat bot takes. Users' names stay text in each."""

import base64
import html
import re
from enum import IntEnum
from typing import Any
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from audiary import events as ev
from audiary.describing import alert_headline, one_line
from audiary.settings.integrations import Webhook

DISCORD_SILENT = 1 << 12  # its flag SUPPRESS_NOTIFICATIONS


class Priority(IntEnum):
    """With ntfy's numbers."""

    SILENT = 2
    PLAIN = 3
    URGENT = 4
    DANGER = 5


def priority_of(event: ev.Event) -> Priority:
    match event:
        case ev.Alert(urgent=True):
            return Priority.DANGER if event.reason == "danger" else Priority.URGENT
        case ev.Alert() | ev.SourceUp() | ev.SourceUnmuted() | ev.SourceRepaired():
            return Priority.SILENT
        case ev.DaemonStopped(reason=None) | ev.DaemonStarted(after="stop" | None):  # as in a restart
            return Priority.SILENT
    return Priority.PLAIN


def request(
    hook: Webhook,
    event: ev.Event,
    zone: ZoneInfo | None,
    link: str | None = None,
    *,
    priority: Priority | None = None,
    left_out: int = 0,
) -> tuple[dict[bytes, bytes], bytes]:
    """The headers and the body. `left_out` counts the messages that the quota had no room for since the last."""
    priority = priority or priority_of(event)
    where = "Audiary" if event.source == ev.DAEMON else getattr(event, "room", None) or event.source
    title = one_line(f"{where}: {_headline(event)}")
    details = one_line(", ".join([f"{event.time.astimezone(zone):%a %d %b, %H:%M:%S}", *_details(event)]))
    if left_out:
        details += f". Lesser messages left out, to spare the daily limit: {left_out}"
    text = "\n".join(filter(None, (title, details, link)))
    headers = {"content-type": "application/json", "user-agent": "Audiary"}
    if event.durable:
        headers["idempotency-key"] = f"{event.journal}-{event.seq}"
    body: Any
    match hook.format:
        case "json":
            body = {**msgspec.json.decode(ev.encode(event)), "text": text} | ({"link": link} if link else {})
        case "slack":
            body = {"text": html.escape(text, quote=False), "mrkdwn": False}
        case "discord":
            escaped = re.sub(r"([\\*_~`|<>\[\]])", r"\\\1", f"{title}\n{details}")
            body = {
                "content": "\n".join(filter(None, (escaped, link and f"<{link}>"))),
                "allowed_mentions": {"parse": []},
                "flags": DISCORD_SILENT if priority is Priority.SILENT else 0,
            }
        case "telegram":
            body = {"text": text, "chat_id": parse_qs(urlsplit(hook.url.strip()).query).get("chat_id", [""])[0]}
            body["disable_notification"] = priority is Priority.SILENT
        case "ntfy":
            body = details.encode()
            headers |= {"content-type": "text/plain; charset=utf-8", "title": _encoded_word(title)}
            headers["priority"] = str(priority.value)
            headers |= {"click": link} if link else {}
    headers |= {name.lower(): value.strip() for name, value in hook.headers.items()}
    content = body if isinstance(body, bytes) else msgspec.json.encode(body)
    return {name.encode(): value.encode() for name, value in headers.items()}, content


def _encoded_word(text: str) -> str:
    """RFC 2047, which ntfy reads. Text that only looks like it must be encoded too."""
    return text if text.isascii() and "=?" not in text else f"=?UTF-8?B?{base64.b64encode(text.encode()).decode()}?="


def _headline(event: ev.Event) -> str:
    name = getattr(event, "name", None)
    match event:
        case ev.Alert(reason="unusual", name=str()):  # the user's word says more than the model's
            return alert_headline(replace(event, label=f"like {name}"))
        case ev.Alert():
            words = alert_headline(event)
            return f"{words} ({name})" if name and name.casefold() not in words.casefold() else words
        case ev.ModeChanged():
            return f"the mode is {event.mode}"
        case ev.DaemonStarted():
            return {None: "started", "stop": "listening again", "crash": "back after a crash or power cut"}[event.after]
        case ev.DaemonStopped():
            return "stopped listening"
    return ev.type_of(event).replace(".", " ").replace("_", " ") + f" ({name})" * bool(name)


def _details(event: ev.Event) -> list[str]:
    if not isinstance(event, ev.Alert):
        return list(filter(None, [getattr(event, "reason", None)]))
    details = [] if event.level is None else [f"{event.level:.0f} dB"]
    return details + [f"repeat {event.repeat}"] * bool(event.repeat)
