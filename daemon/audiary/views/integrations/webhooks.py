"""Posting events to URLs, in order and at least once. Each URL has its own thread, so a dead one delays no other.

An urgent alert that is refused leaves the order: it is held and offered again, and the events after it go on.
"""

import hashlib
import logging
import re
import time
from collections import Counter
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.settings.integrations import Webhook
from audiary.views.context import ServiceContext
from audiary.views.integrations import health, messages, quota
from audiary.views.integrations.calling import Caller
from audiary.views.integrations.courier import EventCourier, Undelivered, running
from audiary.views.integrations.messages import Priority, priority_of
from audiary.views.web.access import alert_link

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0  # between looks at the sources' health and the held alerts
FIRST_HOLD, LONGEST_HOLD = 2.0, 300.0  # seconds. A server may ban an address that it refuses often
LONGEST_RETRY_AFTER = 600
PASSING = (408, 425, 429)  # statuses below 500 that are worth another try


def serve(daemon: ServiceContext) -> AbstractContextManager[None]:
    posters, seen = [], Counter[str]()
    for number, hook in enumerate(daemon.settings.webhooks, 1):
        # Headers are no part of it, so that what waits for a mended token is still sent.
        key = hashlib.sha256(repr((hook.url, hook.format, hook.topics)).encode()).hexdigest()[:16]
        seen[key] += 1
        posters.append(Poster(daemon, hook, number, key if seen[key] == 1 else f"{key}-{seen[key]}"))
    return running(posters)


def send_test(hook: Webhook, zone: ZoneInfo | None) -> None:
    """Post an urgent alert once, so that a phone rings as it would for a danger."""
    now = datetime.now(UTC)
    alert = ev.Alert(time=now, start=now, end=now, source=ev.DAEMON, durable=False, urgent=True, rule="a test alert")
    headers, body = messages.request(hook, alert, zone, priority=Priority.DANGER)
    try:
        with Caller(hook, hook.shown).call("POST", headers=headers, content=body) as response:
            status = response.status_code
    except Undelivered as error:
        raise AudiaryError(f"Cannot reach {hook.shown}: {error}.") from None
    if status >= 300:
        raise AudiaryError(f"{hook.shown} refused the test with status {status}. Check its URL and format.")


class Poster(EventCourier):
    def __init__(self, daemon: ServiceContext, hook: Webhook, number: int, key: str) -> None:
        super().__init__(daemon, f"Webhook {number} ({hook.shown})", f"webhook-{key}")
        self._hook, self._caller = hook, Caller(hook, self.name)
        self._limit = quota.daily_limit(hook, daemon.settings.webhooks)
        self._expired = self._left_out = 0
        self._hold, self._held_until = FIRST_HOLD, 0.0

    def run(self) -> None:
        self._health = health.Health(self._daemon, self.outbox, self._hook.watches)
        self._quota = quota.Quota(self._limit, self.outbox.place)
        super().run()

    def deliver(self) -> None:
        outbox = self.outbox
        while True:
            stopping, events = self.stopping.is_set(), outbox.owed()
            wanted = next((place for place, event in enumerate(events) if self._wants(event)), None)
            if wanted is not None:
                outbox.sent(wanted)
                self._offer(events[wanted])
                outbox.sent(1)
            elif events:
                outbox.sent(len(events))
            elif stopping:
                return
            elif outbox.held and time.monotonic() >= self._held_until:
                self._offer_held()
            else:
                self._tell_expired()
                self._health.tell(self._offer_health)
                outbox.news.wait(0 if self.stopping.is_set() else LOOK_SECONDS)

    def _watches(self, source: str) -> bool:
        status = self._daemon.sources().get(source)
        return self._hook.watches(source, status.place if status else None)

    def _wants(self, event: ev.Event) -> bool:
        hook, wanted = self._hook, ev.matches(event, self._hook.topics)
        if isinstance(event, ev.Alert):
            wanted &= event.urgent or not hook.urgent_only
        elif isinstance(event, ev.DaemonStopped | ev.DiskFull | ev.DiskRecovered) or (
            isinstance(event, ev.DaemonStarted) and event.after
        ):
            wanted |= hook.watches(ev.DAEMON)
        elif isinstance(event, health.EVENTS) and self._watches(event.source):
            wanted &= hook.format == "json"  # a program gets what it asks for, and a person only what `Health` tells
        return wanted and not self._has_expired(event)

    def _has_expired(self, event: ev.Event) -> bool:
        expired = self.outbox.waited(event) > 3600 * self._hook.give_up_hours
        self._expired += expired
        return expired

    def _tell_expired(self) -> None:
        if self._expired:
            log.warning("%s: gave up on %d events that were older than give_up_hours.", self.name, self._expired)
        self._expired = 0

    def _offer(self, event: ev.Event) -> None:
        priority = priority_of(event)
        share = quota.IMPORTANT if isinstance(event, ev.DaemonStarted | ev.DaemonStopped) else quota.LESSER
        if isinstance(event, ev.DaemonStarted):
            self._health.restarted()
        if priority >= Priority.URGENT:
            if not self._post(event, priority, quota.URGENT):
                self.outbox.held.append(event)
                self._hold, self._held_until = FIRST_HOLD, time.monotonic() + FIRST_HOLD
        elif self._quota.has_room(share):
            self._post(event, priority, share)
        else:
            if not self._left_out:
                log.warning("%s: lesser messages are being left out, to keep within its daily_limit.", self.name)
            self._left_out += 1

    def _offer_held(self) -> None:
        """Each in turn, since one may be refused for what it says. They leave room in the quota for new ones."""
        held = self.outbox.held
        if self._has_expired(held[0]) or self._post(held[0], priority_of(held[0]), quota.IMPORTANT):
            held.popleft()
            self.outbox.save()
        else:
            held.rotate(-1)
            self._hold = min(2 * self._hold, LONGEST_HOLD)
            self._held_until = time.monotonic() + self._hold

    def _offer_health(self, event: ev.Event, reminder: bool) -> bool:
        if self._hook.format == "json" and ev.matches(event, self._hook.topics):
            return True  # it has had the event itself
        return self._post(event, Priority.SILENT if reminder else priority_of(event), quota.IMPORTANT)

    def _post(self, event: ev.Event, priority: Priority, share: float) -> bool:
        """Whether it was taken, if it may fill this share of the quota. Raises `Undelivered` for a passing fault."""
        if priority < Priority.DANGER and not self._quota.has_room(share):
            self.failed("its daily_limit is nearly used up, so all but dangers must wait")
            return False
        self._tell_expired()
        state, settings = self._daemon.state, self._daemon.settings
        link = alert_link(state, settings.web, event.id) if isinstance(event, ev.Alert) and event.id else None
        headers, body = messages.request(
            self._hook, event, settings.zone, link, priority=priority, left_out=self._left_out
        )
        with self._caller.call("POST", headers=headers, content=body) as response:
            status, after = response.status_code, response.headers.get("retry-after", "")
        if status >= 500 or status in PASSING:
            raise Undelivered(f"it answered {status}", retry_seconds(self._hook, after))
        if status >= 300:
            self.failed(f"it refused {ev.type_of(event)} with status {status}. Check its url, format and headers")
            return False
        if priority < Priority.DANGER:
            self._quota.spend()
        self._left_out = 0
        self.succeeded()
        return True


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
