"""A phone hears when it cannot count on alerts, and a monitor when the phone can hear nothing."""

import json
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from audiary import events as ev
from audiary.running.lifecycle import announced
from audiary.settings.integrations import PingSettings, Webhook
from audiary.settings.sources import SourceSettings
from audiary.views.integrations import health
from support.integrations import Receiver, idle_daemon, now
from support.peers import wait_until

HOUR = 3600 * 16_000  # samples


@pytest.fixture
def phone():
    with Receiver() as phone:
        yield phone


@pytest.fixture
def start(tmp_path, phone):
    return lambda *others, **own: idle_daemon(
        tmp_path, webhooks=(Webhook(**{"url": phone.url, "format": "ntfy", "urgent_only": True} | own), *others)
    )


def become(daemon, state, samples=HOUR, **fields):
    worker = daemon.workers["hall"]
    worker.status = replace(worker.status, state=state, samples=samples, **fields)


def settle():
    time.sleep(4 * health.SETTLE_SECONDS)


def test_each_fault_and_each_return_is_told_once(start, phone):
    with start(topics=("alert", "source.down")) as daemon:
        become(daemon, "up")
        daemon.write([now(ev.SourceUp), now(ev.SourceDown, reason="for a moment"), now(ev.SourceUp)])
        settle()
        for count, state in enumerate(["down", "up", "muted", "up", "impaired", "up", "failed"], 1):
            become(daemon, state, reason="unplugged")
            phone.taken(count)
    words = "down", "up", "muted", "unmuted", "impaired", "repaired", "down"
    assert phone.titles() == [
        (f"hall: source {word}", priority) for word, priority in zip(words, "3232323", strict=True)
    ]
    assert phone.requests[0].body.endswith(b"unplugged")


def test_a_short_break_is_passed_over_but_not_one_that_keeps_coming(tmp_path, monkeypatch):
    monkeypatch.setattr(health, "SETTLE_SECONDS", 10)
    clock, told = [0], []
    with idle_daemon(tmp_path) as daemon:
        monkeypatch.setattr(health, "time", SimpleNamespace(monotonic=lambda: clock[0]))
        outbox = SimpleNamespace(place=SimpleNamespace(faults={}), save=lambda: None)
        watch = health.Health(daemon, outbox, lambda *_: True)
        for clock[0], letter in enumerate("d" * 8 + "u" * 12 + "dddu" * 10):
            become(daemon, {"d": "down", "u": "up"}[letter])
            watch.tell(lambda event, _: told.append((clock[0], ev.type_of(event))) or True)
    assert told == [(30, "source.down")]


def test_a_reload_says_nothing_and_a_restart_makes_no_sound(start, phone):
    with start() as daemon, announced(daemon, lambda: True):
        become(daemon, "muted")
        phone.taken(1)
        settle()
        daemon._restart_service("webhooks")
        settle()
    with start() as daemon, announced(daemon, lambda: True):
        become(daemon, "up", samples=20 * 16_000)  # too soon to know that it is still silent
        settle()
        become(daemon, "muted")
        phone.taken(4)
    assert phone.titles() == [
        ("hall: source muted", "3"),
        ("Audiary: stopped listening", "2"),
        ("Audiary: listening again", "2"),
        ("hall: source muted", "2"),
        ("Audiary: stopped listening", "2"),
    ]


def test_a_stop_that_nobody_asked_for_makes_a_sound(start, phone):
    with start() as daemon, pytest.raises(KeyError), announced(daemon, lambda: False):
        raise KeyError
    assert phone.titles() == [("Audiary: stopped listening", "3")]
    assert phone.requests[0].body.endswith(b"internal error (KeyError)")


@pytest.mark.parametrize("status", [403, 503])
def test_news_that_was_not_taken_is_still_told_after_the_source_is_back(start, phone, status):
    phone.status = status
    with start() as daemon:
        become(daemon, "down")
        wait_until(lambda: daemon.troubles)
        become(daemon, "up")
        phone.status = 200
        assert phone.titles(2) == [("hall: source down", "3"), ("hall: source up", "2")]
        wait_until(lambda: not daemon.troubles)


def test_who_hears_of_health(start, phone):
    choices = {
        "/default": {},
        "/asks": {"topics": ("alert", "source.down")},
        "/off": {"health": False},
        "/shed": {"topics": ("alert/shed/",)},
        "/sounds": {"topics": ("sound.",)},
    }
    hooks = [Webhook(url=phone.url + path, **choice) for path, choice in choices.items()]
    with start(*hooks, health=False) as daemon, announced(daemon, lambda: True):
        become(daemon, "down")
        daemon.write([now(ev.SourceDown, reason="unplugged")])
        phone.taken(2)
        settle()
    assert sorted((it.path, *map(json.loads(it.body).get, ("type", "durable"))) for it in phone.requests) == [
        ("/asks", "source.daemon_stopped", True),
        ("/asks", "source.down", True),
        ("/default", "source.daemon_stopped", True),
        ("/default", "source.down", False),
        ("/shed", "source.daemon_stopped", True),
    ]


def test_the_ping_is_called_only_while_all_is_well(tmp_path, phone):
    def pauses():
        settle()
        before = len(monitor.requests)
        settle()
        return len(monitor.requests) == before

    def resumes():
        return monitor.taken(len(monitor.requests) + 2)

    with Receiver() as monitor:
        ping = PingSettings(url=f"{monitor.url}/api/push/a?status=up&msg=OK&ping=", seconds=0.01)
        with idle_daemon(tmp_path, ping=ping, webhooks=(Webhook(url=phone.url, health=False),)) as daemon:
            assert (resumes()[0].method, monitor.requests[0].path) == ("GET", "/api/push/a?status=up&msg=OK&ping=")
            become(daemon, "muted")
            wait_until(pauses)
            become(daemon, "up")
            resumes()
            phone.status = 403
            daemon.write([now(ev.Alert, urgent=True)])
            wait_until(pauses)
            phone.status = 200
            resumes()


@pytest.mark.parametrize(("status", "body", "words"), [(404, b"", "404"), (200, b"OK (not found)", "no such check")])
def test_the_status_names_a_ping_that_reaches_no_check(tmp_path, phone, status, body, words):
    phone.status, phone.body = status, body
    with idle_daemon(tmp_path, ping=PingSettings(url=f"{phone.url}/hunter2")) as daemon:
        [fault] = wait_until(lambda: daemon.status().faults)
        phone.status, phone.body = 200, b"OK"
        wait_until(lambda: not daemon.status().faults)
    assert words in fault
    assert "hunter2" not in fault


def test_a_run_on_files_neither_pings_nor_says_that_it_stopped(tmp_path, phone):
    settings = {"ping": PingSettings(url=phone.url), "webhooks": (Webhook(url=phone.url),)}
    with idle_daemon(tmp_path, sources=(SourceSettings(input="a.wav"),), **settings) as daemon, announced(daemon, bool):
        settle()
    assert not phone.requests
