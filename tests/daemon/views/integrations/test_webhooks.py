import json
import logging
import re
import socket
from datetime import timedelta
from email.header import decode_header, make_header
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.journal.writer import NotWritten
from audiary.settings.integrations import Webhook
from audiary.settings.web import WebSettings
from audiary.views.integrations import messages, quota
from audiary.views.integrations.calling import is_near
from audiary.views.integrations.outbox import Place
from audiary.views.integrations.webhooks import retry_seconds, send_test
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


def smoke():
    return now(ev.Alert, reason="danger", label="smoke alarm", urgent=True)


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
        told = [(body := json.loads(each.body)).get("rule", body["type"]) for each in server.taken(4)]
        assert told == ["while full", "source.disk_full", "source.disk_recovered", "after"]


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
    with start(
        format="ntfy", topics=("alert/hall/", "source.down"), health=False, headers={"Priority": "max"}
    ) as daemon:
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


def test_only_urgent_alerts_ring_and_a_webhook_can_ask_for_those_alone(start, server, caplog):
    with Receiver() as phone, start(Webhook(url=phone.url, format="ntfy", urgent_only=True), format="ntfy") as daemon:
        daemon.write(
            [now(ev.Alert), now(ev.Alert, reason="danger", label="scream"), *alerts("dog", urgent=True), smoke()]
        )
        told = server.titles(4)
        assert told == [
            ("hall: unusual sound", "2"),
            ("hall: scream", "2"),
            ("hall: dog", "4"),
            ("hall: smoke alarm", "5"),
        ]
        assert phone.titles(2) == told[2:]
    warnings = [record.message for record in caplog.records if record.levelno == logging.WARNING]
    assert warnings == ["hall: danger, not urgent: scream", "hall: danger: smoke alarm"]


@pytest.mark.parametrize(
    ("format", "key", "silent"), [("telegram", "disable_notification", True), ("discord", "flags", 4096)]
)
def test_a_chat_is_asked_not_to_ring_for_a_restart(format, key, silent):
    hook = Webhook(url="http://127.0.0.1/sendMessage?chat_id=1", format=format)
    bodies = [json.loads(messages.request(hook, event, None)[1]) for event in (now(ev.DaemonStopped), smoke())]
    assert [body[key] for body in bodies] == [silent, 0]


def test_an_alert_bears_the_name_of_its_sound(start, server):
    with start(format="ntfy") as daemon:
        daemon.write([now(ev.SoundNamed, sound=1, name="Rex"), now(ev.Alert, sound=1, label="Dog")])
        daemon.write(alerts("Barking", "rex for 60 s", reason="sound", sound=1))
        titles = [title for title, _ in server.titles(3)]
    assert titles == ["hall: unusual sound (like Rex)", "hall: Barking (Rex)", "hall: rex for 60 s"]


def test_a_refused_urgent_alert_holds_up_no_other_and_outlasts_a_restart_unless_erased(start, server):
    server.status = 401
    with start() as daemon:
        [private] = alerts("private", urgent=True, ago=600)
        daemon.write([private, *alerts("lesser"), *alerts("first", "second", urgent=True)])
        wait_until(lambda: sum(b"second" in request.body for request in server.requests) > 1)
        daemon.erase(private.time - timedelta(seconds=5), private.time + timedelta(seconds=5))
    server.status = 200
    with start(headers={"Authorization": "mended"}):
        assert sorted(server.rules(2)) == ["first", "second"]
    with start() as daemon:
        daemon.write(alerts("last"))
        assert server.rules(3)[2:] == ["last"]


def test_a_refused_urgent_alert_is_given_up_in_the_end(start, server, caplog):
    server.status = 400
    with start(give_up_hours=0.2 / 3600) as daemon:
        daemon.write(alerts("never", urgent=True))
        assert wait_until(lambda: "gave up on 1 " in caplog.text)


def test_webhooks_that_differ_only_in_headers_keep_their_own_places(tmp_path, server):
    first, second = (Webhook(url=server.url, headers={"To": to}) for to in "ab")
    for hooks, rules in ((first, second), ()), ((first,), ("missed",)), ((first, second), ()):
        with idle_daemon(tmp_path, webhooks=hooks) as daemon:
            daemon.write(alerts(*rules))
    assert [request.headers["To"] for request in server.taken()] == ["a", "b"]


def test_a_flood_leaves_room_on_ntfy_for_what_matters_even_after_a_restart(start, server, caplog):
    for _ in range(2):
        with start(format="ntfy") as daemon:
            daemon.write([now(ev.Alert) for _ in range(150)])
    with start(format="ntfy") as daemon:
        daemon.write([now(ev.Alert), *alerts(*["dog"] * 30, urgent=True), smoke()])
        wait_until(lambda: ("hall: smoke alarm", "5") in server.titles())
        wait_until(lambda: "daily_limit" in str(daemon.status().faults))  # for the urgent ones that wait
    assert "".join(priority for _, priority in server.titles()) == "2" * 26 + "4" * 25 + "5"
    assert server.requests[26].body.endswith(b"left out, to spare the daily limit: 1")
    assert "lesser messages are being left out" in caplog.text


def test_no_day_takes_the_whole_limit_and_webhooks_on_one_server_share_it(monkeypatch):
    hooks = [Webhook(url=f"http://127.0.0.1/{topic}", format="ntfy") for topic in "ab"]
    assert [quota.daily_limit(hooks[0], among) for among in (hooks[:1], hooks)] == [250, 125]
    assert quota.daily_limit(replace(hooks[0], daily_limit=0), hooks) == 0
    bucket, sent = quota.Quota(250, Place("", 0)), 0
    for second in range(0, 86_400, 30):
        monkeypatch.setattr(quota, "time", SimpleNamespace(time=lambda second=second: second))
        if bucket.has_room(quota.URGENT):
            bucket.spend()
            sent += 1
    assert sent == 200


@pytest.mark.parametrize(
    ("hosts", "near"),
    [
        ("localhost 127.0.0.1 ::1 192.168.1.5 10.0.0.2 172.16.0.9 100.64.0.1 fd00::1 fe80::1", True),
        ("nas homeassistant.local Pi.LAN. ntfy.home.arpa", True),
        ("ntfy.sh local.example.org 1.2.3.4 172.32.0.1 2a00::1", False),
    ],
)
def test_which_hosts_are_near(hosts, near):
    assert {is_near(host) for host in hosts.split()} == {near}


def test_the_environments_proxy_takes_only_what_is_far(start, server, monkeypatch):
    with Receiver() as proxy:
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        with start(Webhook(url=server.url.replace("127.0.0.1", "localhost"))) as daemon:
            daemon.write(alerts("direct"))
            assert server.rules(2) == ["direct"] * 2
        assert not proxy.requests
        monkeypatch.setattr("audiary.views.integrations.calling.is_near", lambda _: False)
        send_test(Webhook(url=server.url), None)
        assert [request.path for request in proxy.requests] == [f"{server.url}/"]
        monkeypatch.setenv("http_proxy", "nonsense://127.0.0.1")
        with pytest.raises(AudiaryError, match="proxy cannot be used"):
            send_test(Webhook(url=server.url), None)


def test_the_link_has_the_machines_address_once_it_has_one(tmp_path, monkeypatch):
    monkeypatch.setattr(access, "ROUTES", routes := tmp_path / "routes")
    access.write(tmp_path, access.ADDRESS, "http://0.0.0.0:8747/")
    assert access.addresses(tmp_path) == [f"http://{socket.gethostname()}:8747/"]
    routes.write_text("Iface ...\ngone0 00000000 0 3 0 0 0 00000000\nlo 0000007F 0 1 0 0 0 000000FF\n")
    assert access.links(tmp_path, ["http://0.0.0.0:8747/"], secret=False) == "http://127.0.0.1:8747/"
    monkeypatch.setattr(access, "_is_loopback", lambda _: False)  # the only interface that every machine has
    assert re.fullmatch(r"http://127\.0\.0\.1:8747/\w+/alert/7", access.alert_link(tmp_path, WebSettings(), 7))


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
