"""Posting events to URLs, in order and at least once. Each URL has its own thread, so a dead one delays no other."""

import hashlib
import logging
import re
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import httpx

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.settings.integrations import Webhook
from audiary.views.context import ServiceContext
from audiary.views.integrations import messages
from audiary.views.integrations.courier import Courier, Undelivered, cause, running, tls_context
from audiary.views.web.access import alert_link

log = logging.getLogger(__name__)

TIMEOUT = 10.0
LONGEST_RETRY_AFTER = 600
PASSING = (408, 425, 429)  # statuses below 500 that are worth another try


def serve(daemon: ServiceContext) -> AbstractContextManager[None]:
    for library in ("httpx", "httpcore"):
        logging.getLogger(library).setLevel(logging.WARNING)  # below this they log URLs and headers
    return running([Poster(daemon, hook, place) for place, hook in enumerate(daemon.settings.webhooks, 1)])


def send_test(hook: Webhook, zone: ZoneInfo | None) -> None:
    """Post an urgent alert once, so that a phone rings as it would for a real one."""
    now = datetime.now(UTC)
    alert = ev.Alert(time=now, start=now, end=now, source=ev.DAEMON, durable=False, urgent=True, rule="a test alert")
    headers, body = messages.request(hook, alert, zone)
    try:
        url, tls = hook.url.strip(), tls_context(hook.ca_file)
        with httpx.stream("POST", url, headers=headers, content=body, verify=tls, timeout=TIMEOUT) as response:
            status = response.status_code
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise AudiaryError(f"Cannot reach {hook.shown}: {cause(error)}.") from None
    if status >= 300:
        raise AudiaryError(f"{hook.shown} refused the test with status {status}. Check its URL and format.")


class Poster(Courier):
    def __init__(self, daemon: ServiceContext, hook: Webhook, place: int) -> None:
        title = f"Webhook {place} ({hook.shown})"
        self._hook, self._tls = hook, tls_context(hook.ca_file)
        try:
            self._url = httpx.URL(hook.url.strip())
        except (httpx.InvalidURL, ValueError):
            raise AudiaryError(f"{title} has no valid URL. In a password, write / as %2F and # as %23.") from None
        self._expired = 0
        key = hashlib.sha256(repr((hook.url, hook.format, hook.topics)).encode()).hexdigest()[:16]
        super().__init__(daemon, title, f"webhook-{key}")

    def deliver(self) -> None:
        outbox = self.outbox
        # It follows no redirect, which would hand the headers to another host.
        with httpx.Client(verify=self._tls, timeout=TIMEOUT) as client:
            while True:
                stopping, events = self.stopping.is_set(), outbox.owed()
                wanted = next((place for place, event in enumerate(events) if self._wants(event)), None)
                if wanted is not None:
                    outbox.sent(wanted)
                    self._post(client, events[wanted])
                    outbox.sent(1)
                elif events:
                    outbox.sent(len(events))
                elif stopping:
                    return
                else:
                    self._tell_expired()
                    outbox.news.wait(0 if self.stopping.is_set() else None)

    def _wants(self, event: ev.Event) -> bool:
        if not ev.matches(event, self._hook.topics):
            return False
        if self._hook.urgent_only and isinstance(event, ev.Alert) and not event.urgent:
            return False
        expired = self.outbox.waited(event) > 3600 * self._hook.give_up_hours
        self._expired += expired
        return not expired

    def _tell_expired(self) -> None:
        if self._expired:
            log.warning("%s: gave up on %d events that were older than give_up_hours.", self.name, self._expired)
        self._expired = 0

    def _post(self, client: httpx.Client, event: ev.Event) -> None:
        self._tell_expired()
        state, settings = self._daemon.state, self._daemon.settings
        link = alert_link(state, settings.web, event.id) if isinstance(event, ev.Alert) and event.id else None
        headers, body = messages.request(self._hook, event, settings.zone, link)
        try:
            with client.stream("POST", self._url, headers=headers, content=body) as response:  # its body is not read
                status, after = response.status_code, response.headers.get("retry-after", "")
        except httpx.HTTPError as error:
            raise Undelivered(cause(error)) from None
        if status >= 500 or status in PASSING:
            raise Undelivered(f"it answered {status}", retry_seconds(self._hook, after))
        if status < 300:
            self.succeeded()
        else:
            self.failed(f"it refused event {event.seq} with status {status}. Check its url, format and headers")


def retry_seconds(hook: Webhook, retry_after: str) -> float:
    """The pause that this header asks for.

    Discord counts it in milliseconds before version 8 of its API, and the URLs that it hands out get version 6.
    """
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return 0
    is_discord = hook.format == "discord" or re.search(r"\bdiscord(app)?\.com/api/", hook.url)
    version = re.search(r"/api/v([0-9]+)/", hook.url)
    in_milliseconds = is_discord and (not version or int(version[1]) < 8)
    return min(float(retry_after) / (1000 if in_milliseconds else 1), LONGEST_RETRY_AFTER)
