"""What every view works with."""

import threading
from base64 import b64encode
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse

from audiary import phrases
from audiary.describing import alert_headline
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.journal.unseen import unseen
from audiary.names import LONGEST_NAME
from audiary.settings import Settings
from audiary.status import Status, read_status
from audiary.tables import counted, duration
from audiary.views.context import Send, ServiceContext
from audiary.views.diary import days
from audiary.views.templating import templates_of


@dataclass(eq=False)  # so that it can be a cache's key
class Site:
    settings: Settings
    state: Path
    daemon: ServiceContext | None  # None in `audiary web`
    root: str  # the private path that all addresses start with
    send: Send

    def __post_init__(self) -> None:
        self.zone, self.reader = self.settings.zone, self.daemon.reader if self.daemon else Reader(self.state)
        self.changing = threading.Lock()  # with the daemon stopped, each change takes the folder's lock
        self.templates = templates_of("audiary.views.web")
        self.templates.globals.update(
            root=self.root,
            unseen_alerts=self.unseen_alerts,
            zone=self.zone,
            longest_name=LONGEST_NAME,
            moment_link=self.moment_link,
            alert_link=self.alert_link,
        )
        self.templates.filters.update(
            base64=lambda data: b64encode(data).decode(),
            clock=self.clock,
            counted=counted,
            day_name=self.day_name,
            decibels=phrases.decibels,
            duration=duration,
            headline=alert_headline,
            long_date=days.long_date,
            roughly=phrases.roughly,
            when=self.when,
        )

    def status(self) -> Status:
        return self.daemon.status() if self.daemon else read_status(self.state, self.settings)

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        return HTMLResponse(self.templates.get_template(f"{template}.html").render(view=template, **values), status)

    def unseen_alerts(self) -> str:
        """As HTML."""
        disk_full = self.daemon and self.daemon.hub.disk_full
        return self.templates.get_template("unseen.html").render(unseen=unseen(self.reader), disk_full=disk_full)

    def clock(self, moment: datetime) -> str:
        return days.clock(days.local(moment.timestamp(), self.zone))

    def day_name(self, day: date) -> str:
        now = days.today(self.zone)
        dated = f"{day:%a} {day.day} {day:%b}" + f" {day.year}" * (day.year != now.year)
        return {0: "today", 1: "yesterday"}.get((now - day).days, dated)

    def when(self, moment: datetime) -> str:
        return f"{self.day_name(days.day_of(moment, self.zone))} at {self.clock(moment)}"

    def alert_link(self, alert: rows.Alert) -> str:
        return f"{self.root}/alert/{alert.id}"

    def moment_link(self, source: str, moment: datetime) -> str:
        """The day's timeline, zoomed to that moment."""
        return f"{self.root}/day/{days.day_of(moment, self.zone)}?source={source}#at={moment.timestamp():.1f}"


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site
