"""An event as the request that a push service or a chat bot takes. Users' names stay text in each."""

import base64
import html
import re
from typing import Any
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import msgspec

from audiary import events as ev
from audiary.describing import alert_headline, one_line
from audiary.settings.integrations import Webhook


def request(
    hook: Webhook, event: ev.Event, zone: ZoneInfo | None, link: str | None = None
) -> tuple[dict[bytes, bytes], bytes]:
    """The headers and the body."""
    title = one_line(f"{'Audiary' if event.source == ev.DAEMON else event.source}: {_headline(event)}")
    details = one_line(", ".join([f"{event.time.astimezone(zone):%a %d %b, %H:%M:%S}", *_details(event)]))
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
            }
        case "telegram":
            body = {"text": text, "chat_id": parse_qs(urlsplit(hook.url.strip()).query).get("chat_id", [""])[0]}
        case "ntfy":
            body = details.encode()
            headers |= {"content-type": "text/plain; charset=utf-8", "title": _encoded_word(title)}
            headers["priority"] = "high" if isinstance(event, ev.Alert) and event.urgent else "default"
            headers |= {"click": link} if link else {}
    headers |= {name.lower(): value.strip() for name, value in hook.headers.items()}
    content = body if isinstance(body, bytes) else msgspec.json.encode(body)
    return {name.encode(): value.encode() for name, value in headers.items()}, content


def _encoded_word(text: str) -> str:
    """RFC 2047, which ntfy reads. Text that only looks like it must be encoded too."""
    return text if text.isascii() and "=?" not in text else f"=?UTF-8?B?{base64.b64encode(text.encode()).decode()}?="


def _headline(event: ev.Event) -> str:
    if isinstance(event, ev.Alert):
        return alert_headline(event)
    if isinstance(event, ev.ModeChanged):
        return f"the mode is {event.mode}"
    name = getattr(event, "name", None)
    return ev.type_of(event).replace(".", " ").replace("_", " ") + f" ({name})" * bool(name)


def _details(event: ev.Event) -> list[str]:
    if not isinstance(event, ev.Alert):
        return list(filter(None, [getattr(event, "reason", None)]))
    details = [] if event.level is None else [f"{event.level:.0f} dB"]
    if event.name and event.name not in (event.rule, event.label) and event.reason != "danger":
        details.append("nearest to " * (event.reason == "unusual") + event.name)
    return details + [f"repeat {event.repeat}"] * bool(event.repeat)
