import json
import logging
from datetime import timedelta
from email.header import decode_header, make_header

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from audiary import events as ev
from audiary.journal.writer import NotWritten
from audiary.settings.integrations import Webhook
from audiary.settings.web import WebSettings
from audiary.views.integrations import messages
from audiary.views.integrations.webhooks import retry_seconds
from audiary.views.web import access
from audiary.wire import hub
from support.integrations import Receiver, idle_daemon, now
from support.mosquitto import certificate
from support.peers import free_port, wait_until


@pytest.fixture
def server():
    with Receiver() as server:
        yield server


@pytest.fixture
def start(tmp_path, server):
    return lambda *others, **own: idle_daemon(
        tmp_path / "state", webhooks=(*others, Webhook(**{"url": server.url} | own))
    )


def alerts(*rules, **fields):
    return [now(ev.Alert, rule=rule, **fields) for rule in rules]


def test_alerts_arrive_in_order_through_failures(start, server):
    server.statuses = [500, 429, 200, 400, 302]
    with start() as daemon:
        daemon.write([now(ev.SourceUp), *alerts("retried", "refused", "redirected", "last")])
        assert server.rules(2) == ["retried", "last"]
    first, limited, third = server.requests[:3]
    assert first.headers["Idempotency-Key"] == third.headers["Idempotency-Key"]
    assert third.at - limited.at >= 1
    assert [request.path for request in server.requests] == ["/"] * 6


@pytest.mark.parametrize(
    ("url", "format", "header", "seconds"),
    [
        ("https://discord.com/api/webhooks/1/token", "discord", "1800", 1.8),
        ("https://discord.com/api/v6/webhooks/1/token", "discord", "1800", 1.8),
        ("https://discordapp.com/api/webhooks/1/token/slack", "slack", "1800", 1.8),
        ("https://discord.com/api/v10/webhooks/1/token", "discord", "2", 2),
        ("https://ntfy.example/api/webhooks/1", "ntfy", "1800", 600),
        ("https://ntfy.example/topic", "ntfy", "0.5", 0.5),
        ("https://ntfy.example/topic", "ntfy", "nan", 0),
    ],
)
def test_retry_after_is_read_in_the_unit_of_the_service(url, format, header, seconds):
    assert retry_seconds(Webhook(url=url, format=format), header) == seconds


def test_a_restart_loses_nothing_repeats_nothing_and_drops_the_stale(start, server, caplog):
    with start() as daemon:
        daemon.write(alerts("sent"))
        server.taken(1)
        server.status = 503
        daemon.write([*alerts("stale", ago=2 * 86_400), *alerts("owed")])
    server.status = 200
    with start():
        assert server.rules(2) == ["sent", "owed"]
    assert "gave up on 1 " in caplog.text


def test_an_alert_that_waited_for_the_network_is_not_stale_once_the_clock_is_set(start, server):
    server.status = 503
    with start() as daemon:
        daemon.write([alert := now(ev.Alert, rule="misdated", ago=2 * 86_400)])
        wait_until(lambda: server.requests)
        first, minute = server.requests[0].body, timedelta(minutes=1)
        move = {"since": alert.time - minute, "until": alert.time + minute, "seconds": 2 * 86_400}
        daemon.write([ev.Redated(time=alert.time + timedelta(days=2), source=alert.source, **move)])
        wait_until(lambda: server.requests[-1].body != first)
    server.status = 200
    with start():
        assert server.rules(1) == ["misdated"]


def test_what_is_erased_is_not_sent(start, server):
    server.status = 503
    with start() as daemon:
        [private] = alerts("private", ago=600)
        daemon.write([private, *alerts("kept")])
        wait_until(lambda: server.requests)
        daemon.erase(private.time - timedelta(seconds=5), private.time + timedelta(seconds=5))
        wait_until(lambda: b"kept" in server.requests[-1].body)
        server.status = 200
        assert server.rules(1) == ["kept"]


def test_a_full_disk_neither_silences_nor_doubles_an_alert(start, server, monkeypatch):
    def full(*_, **__):
        raise NotWritten("The disk is full.")

    monkeypatch.setattr(hub, "RETRY_SECONDS", 0.02)
    with start() as daemon:
        with monkeypatch.context() as disk:
            disk.setattr(daemon.journal, "write", full)
            daemon.write(alerts("while full"))
            server.taken(1)
        wait_until(lambda: not daemon.hub.disk_full)
        daemon.write(alerts("after"))
        assert server.rules(2) == ["while full", "after"]


def test_a_server_that_hangs_holds_up_nothing_else(start, server):
    with Receiver() as hanging, start(Webhook(url=hanging.url)) as daemon:
        hanging.answering.clear()
        for rule in "abc":
            daemon.write(alerts(rule))
        assert server.rules(3) == list("abc")
        hanging.answering.set()
        assert hanging.rules(3) == list("abc")


@pytest.mark.parametrize("status", [403, 503])
def test_the_status_names_a_webhook_that_takes_nothing_until_it_works_again(start, server, status):
    server.status = status
    with start() as daemon:
        daemon.write(alerts("lost or late"))
        wait_until(lambda: any(server.url in it and f" {status}" in it for it in daemon.status().faults))
        assert not daemon.problems()  # every source is heard
        server.status = 200
        daemon.write(alerts("sent"))
        wait_until(lambda: not daemon.status().faults)


def test_a_reload_with_one_bad_webhook_does_not_silence_the_good_one(start, server, tmp_path):
    with start() as daemon:
        bad = Webhook(url=f"{server.url}/new", ca_file=tmp_path / "absent.pem")
        daemon.settings = replace(daemon.settings, webhooks=(*daemon.settings.webhooks, bad))
        daemon._restart_service("webhooks")
        assert "absent.pem" in daemon.status().faults[0]
        daemon.write(alerts("one"))
        assert server.rules(1) == ["one"]


def test_the_status_names_a_topic_whose_source_is_misspelt(start):
    with start(topics=("alert/Hall/", "alert/hall/", "source.down/ha", "source.mode/_daemon/", "gap")) as daemon:
        [fault] = daemon.status().faults
    assert "'alert/Hall/'" in fault


def test_no_secret_is_logged_or_stored(start, server, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    server.statuses = [500, 401]
    secret = {"headers": {"X-Token": "hunter2"}, "format": "ntfy"}
    dead = Webhook(url=f"http://me:hunter2@127.0.0.1:{free_port()}/hunter2?key=hunter2", **secret)
    with start(dead, url=server.url.replace("//", "//me:hunter2@") + "/hunter2", **secret) as daemon:
        daemon.write(alerts("one", "two"))
        [request] = server.taken(1)
        wait_until(lambda: "connection refused" in caplog.text)
        shown = f"{caplog.text} {daemon.status()} {daemon.settings}"
    assert (request.headers["X-Token"], request.headers["Authorization"]) == ("hunter2", "Basic bWU6aHVudGVyMg==")
    assert "401" in shown
    assert "hunter2" not in shown
    assert not any(b"hunter2" in path.read_bytes() for path in (tmp_path / "state").iterdir() if path.is_file())


def test_https_is_verified(start, tmp_path, caplog):
    pair = certificate(tmp_path)
    with (
        Receiver(pair) as server,
        start(Webhook(url=f"{server.url}/a"), url=f"{server.url}/b", ca_file=pair[0]) as daemon,
    ):
        daemon.write(alerts("one"))
        wait_until(lambda: "its certificate is not trusted" in caplog.text)
        assert [request.path for request in server.taken(1)] == ["/b"]


def test_ntfy_gets_a_title_and_other_topics_can_be_chosen(start, server):
    with start(format="ntfy", topics=("alert/hall/", "source.down"), headers={"Priority": "max"}) as daemon:
        daemon.write([now(ev.Alert, label="Glass", level=-12.2), now(ev.SourceDown, reason="unplugged")])
        alert, down = server.taken(2)
    assert (alert.headers["Title"], alert.headers.get_all("Priority")) == ("hall: unusual sound (Glass)", ["max"])
    assert alert.body.endswith(b", -12 dB")
    assert (down.headers["Title"], down.body.split()[-1]) == ("hall: source down", b"unplugged")


@given(st.text(st.characters(categories=("L", "N", "P", "S")), min_size=1))
@example("=?UTF-8?B?aGk=?=")
@example("Tür\r\nX-Attach: a")
def test_a_name_stays_text_in_a_header(name):
    headers, _ = messages.request(Webhook(url="http://127.0.0.1", format="ntfy"), *alerts(name), None)
    title = headers[b"title"].decode("ascii")
    assert title.isprintable()
    assert str(make_header(decode_header(title))) == "hall: " + name.replace("\r\n", " ")


def test_a_name_stays_text_in_a_chat():
    def body(format):
        hook = Webhook(url="http://127.0.0.1/sendMessage?chat_id=-12", format=format)
        return json.loads(messages.request(hook, *alerts("<!here> *a*"), None)[1])

    assert body("slack")["text"].startswith("hall: &lt;!here&gt; *a*\n")
    assert body("slack")["mrkdwn"] is False
    assert body("discord")["content"].startswith("hall: \\<!here\\> \\*a\\*\n")
    assert body("discord")["allowed_mentions"] == {"parse": []}
    assert (body("telegram")["text"].splitlines()[0], body("telegram")["chat_id"]) == ("hall: <!here> *a*", "-12")


def test_only_urgent_alerts_have_high_priority_and_a_webhook_can_ask_for_those_alone(start, server):
    with Receiver() as phone, start(Webhook(url=phone.url, format="ntfy", urgent_only=True), format="ntfy") as daemon:
        daemon.write([now(ev.Alert), now(ev.Alert, reason="danger", label="smoke alarm", urgent=True)])
        told = [(request.headers["Title"], request.headers["Priority"]) for request in server.taken(2)]
        assert told == [("hall: unusual sound", "default"), ("hall: smoke alarm", "high")]
        assert [request.headers["Title"] for request in phone.taken(1)] == ["hall: smoke alarm"]


@pytest.mark.parametrize(
    ("address", "web", "base"),
    [
        ("http://127.0.0.1:8747/", {}, None),
        ("http://127.0.0.1:8747/", {"names": ("ears.example",)}, "https://ears.example"),
        ("http://pi.local:8750/", {"names": ("pi.local",)}, "http://pi.local:8750"),
        ("http://[::1]:8747/", {"names": ("https://ears.example:8443/",)}, "https://ears.example:8443"),
    ],
)
def test_a_notification_links_to_a_page_that_has_a_name_and_holds_no_token(tmp_path, address, web, base):
    access.write(tmp_path, access.ADDRESS, address)
    link = access.alert_link(tmp_path, WebSettings(**web), 7)
    assert link == (base and f"{base}{access.private_path(access.token(tmp_path))}/alert/7")
    headers, _ = messages.request(Webhook(url="http://127.0.0.1", format="ntfy"), now(ev.Alert), None, link)
    assert headers.get(b"click") == (link and link.encode())
