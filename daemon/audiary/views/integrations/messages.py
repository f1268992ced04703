"""An event as the request that a push service or a chat bot takes. Users' names stay text in each."""

import base64
import html
import re
from typing import Any
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import msgspec

from audiary import events as ev
from audiary.describing import one_line
from audiary.settings.integrations import Webhook


def request(hook: Webhook, event: ev.Event, zone: ZoneInfo | None) -> tuple[dict[bytes, bytes], bytes]:
    """The headers and the body."""
    title = one_line(f"{event.source}: {_headline(event)}")
    details = one_line(", ".join([f"{event.time.astimezone(zone):%a %d %b, %H:%M:%S}", *_details(event)]))
    text = f"{title}\n{details}"
    headers = {"content-type": "application/json", "user-agent": "Audiary"}
    if event.durable:
        headers["idempotency-key"] = f"{event.journal}-{event.seq}"
    body: Any
    match hook.format:
        case "json":
            body = {**msgspec.json.decode(ev.encode(event)), "text": text}
        case "slack":
            body = {"text": html.escape(text, quote=False), "mrkdwn": False}
        case "discord":
            body = {"content": re.sub(r"([\\*_~`|<>\[\]])", r"\\\1", text), "allowed_mentions": {"parse": []}}
        case "telegram":
            body = {"text": text, "chat_id": parse_qs(urlsplit(hook.url.strip()).query).get("chat_id", [""])[0]}
        case "ntfy":
            body = details.encode()
            headers |= {"content-type": "text/plain; charset=utf-8", "title": _encoded_word(title)}
            headers["priority"] = "high" if isinstance(event, ev.Alert) else "default"
    headers |= {name.lower(): value.strip() for name, value in hook.headers.items()}
    content = body if isinstance(body, bytes) else msgspec.json.encode(body)
    return {name.encode(): value.encode() for name, value in headers.items()}, content


def _encoded_word(text: str) -> str:
    """RFC 2047, which ntfy reads. Text that only looks like it must be encoded too."""
    return text if text.isascii() and "=?" not in text else f"=?UTF-8?B?{base64.b64encode(text.encode()).decode()}?="


def _headline(event: ev.Event) -> str:
    if isinstance(event, ev.Alert):
        return event.rule or "unusual sound" + f" ({event.label})" * bool(event.label)
    name = getattr(event, "name", None)
    return ev.type_of(event).replace(".", " ").replace("_", " ") + f" ({name})" * bool(name)


def _details(event: ev.Event) -> list[str]:
    if not isinstance(event, ev.Alert):
        return list(filter(None, [getattr(event, "reason", None)]))
    details = [] if event.level is None else [f"{event.level:.0f} dB"]
    if event.name and event.name != event.rule:
        details.append("nearest to " * (event.reason == "unusual") + event.name)
    return details + [f"repeat {event.repeat}"] * bool(event.repeat)
