"""The web page on a small made-up journal, and Debian's Chromium."""

from contextlib import contextmanager

import httpx

from audiary import events as ev
from audiary.journal.writer import Journal
from audiary.running.host import send
from audiary.settings import Settings
from audiary.settings.web import WebSettings
from audiary.views.web import access
from audiary.views.web.server import serving
from support.happenings import alert, discovered, heard, make
from support.peers import need

HOUR, DAY = 3600, 86400
MARKUP = "<img src=x onerror=\"document.title='run'\"></option>'&amp;"
QUIETLY = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


def settings(timezone="UTC", **web):
    return Settings(timezone=timezone, web=WebSettings(**{"port": 0} | web))


def three_days(state):
    """From 1 March 2026, in the hall: a doorbell at 09:00 and 23:30, and on the 2nd an alert and a gap."""
    events = [discovered(1, name="doorbell", example=(0, 1, bytes(range(200)))), discovered(2, name=MARKUP)]
    for day in range(3):
        start = day * DAY
        events += heard(1, start + 9 * HOUR, start + 9 * HOUR + 2) + heard(2, start + 10 * HOUR, start + 11 * HOUR)
        events += heard(1, start + 23.5 * HOUR, start + 23.5 * HOUR + 2)
        events.append(make(ev.SceneEnded, start + DAY, scene=day + 1, start=start, end=start + DAY, category=1))
        events += [make(ev.Level, start + 60 * each, seconds=60.0, leq=-50.0, peak=-20.0) for each in range(1440)]
    events.append(alert(DAY + 15 * HOUR, score=2.0, level=-20.0, label="Glass"))
    events.append(make(ev.Gap, DAY + 3 * HOUR, start=DAY + 2 * HOUR, end=DAY + 3 * HOUR, reason="unplugged"))
    events.append(make(ev.CategoryNamed, category=1, name="at home"))
    with Journal(state) as journal:
        journal.append(events)
    return state


@contextmanager
def visiting(state, chosen=None):
    """A client that has followed the link."""
    with serving(chosen or settings(), state, send=send) as address, client_of(address) as client:
        client.base_url = client.get(access.link(state, address), follow_redirects=True).url
        yield client


@contextmanager
def opened(browser, state, view="", timezone="UTC", **device):
    """A browser's tab that has followed the link to a page served as `audiary web` serves it, and gone to a view."""
    with (
        serving(settings(timezone), state, send=send) as address,
        tab(browser, access.link(state, address), **device) as page,
    ):
        if view:
            page.goto(page.url + view)
        yield page


def client_of(address):
    return httpx.Client(base_url=address, trust_env=False, timeout=120)


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    program = need("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIETLY)


@contextmanager
def tab(browser, link, **options):
    """Fails on a script's error, a breach of the content security policy, or a request to anywhere else."""
    faults, origin = [], link.split("?")[0]
    with browser.new_context(**options) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((origin, "data:")) or faults.append(request.url))
        page.goto(link)
        yield page
    assert not faults
