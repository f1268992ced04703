import json

import pytest
import zmq

from audiary import state
from audiary.client import Daemon, NotRunning
from audiary.errors import AudiaryError
from audiary.journal.writer import Journal
from audiary.settings.publish import PublishSettings
from audiary.wire import keys
from audiary.wire.hub import Hub
from audiary.wire.messages import Replay, Replayed, Request
from support.happenings import alert
from support.peers import free_endpoint, wait_until


class Halve(Request, frozen=True, tag="halve"):
    number: int


def halve(request):
    if request.number % 2:
        raise AudiaryError("That is odd.")
    return request.number // 2 if request.number else 1 / 0


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path / "state") as journal:
        yield journal


def test_changes_need_the_private_socket(journal):
    endpoint = free_endpoint()
    with Hub(journal, PublishSettings(endpoints=(endpoint,))) as hub:
        hub.handle(Halve, halve, changes=True)
        assert Daemon(journal.state).request(Halve(4), int) == 2
        for number, message in (3, "That is odd"), (0, "log says why"):
            with pytest.raises(AudiaryError, match=message):
                Daemon(journal.state).request(Halve(number))
        with pytest.raises(AudiaryError, match="private socket or an allowed key"):
            Daemon(endpoint).request(Halve(4))
        assert Daemon(endpoint).request(Replay(), Replayed).journal == journal.id
    with pytest.raises(NotRunning):
        Daemon(journal.state).request(Replay())


def test_only_allowed_keys_get_in(journal, tmp_path):
    server, friend, stranger = (keys.create(tmp_path, name) for name in ("server", "friend", "stranger"))
    endpoint = free_endpoint()
    allowed = (keys.public(friend[0]).decode(),)
    with Hub(
        journal, PublishSettings(endpoints=(endpoint,), secret_key=str(server[1]), allowed_clients=allowed)
    ) as hub:
        hub.handle(Halve, halve, changes=True)
        good, bad = (Daemon(endpoint, server_key=server[0], secret_key=who[1]) for who in (friend, stranger))
        assert good.request(Halve(4)) == 2
        with pytest.raises(AudiaryError, match="refuses this key"):
            bad.request(Replay())
        for lost in Daemon(endpoint), Daemon(endpoint, server_key=stranger[0], secret_key=friend[1]):
            with pytest.raises(NotRunning, match="keys are wrong or missing"):
                lost.request(Replay())
        subscribers = [each._socket(zmq.SUB) for each in (bad, Daemon(endpoint), good)]
        for subscriber in subscribers:
            subscriber.subscribe("")
            subscriber.connect(endpoint)
        wait_until(lambda: hub.submit([alert(1)]) or subscribers[-1].poll(100))
        assert [subscriber.poll(100) for subscriber in subscribers[:-1]] == [0, 0]
        for subscriber in subscribers:
            subscriber.close()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"endpoints": ("tcp://0.0.0.0:5556",)}, "needs CURVE"),
        ({"endpoints": ("tcp://*:5556",)}, "needs CURVE"),
        ({"endpoints": ("tcp://[::]:5556",)}, "needs CURVE"),
        ({"endpoints": ("5556",)}, "not an endpoint"),
        ({"endpoints": ("ipc://@everyone",)}, "private"),
        ({"endpoints": ("ipc://notes.txt",)}, "already in use"),
        ({"secret_key": "a.key_secret"}, "both secret_key and allowed_clients"),
        ({"secret_key": "a.key"}, "no secret key"),
        ({"secret_key": "absent"}, "no such file"),
        ({"secret_key": "notes.txt"}, "not a key file"),
    ],
)
def test_unsafe_or_wrong_settings_are_refused(journal, tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(tmp_path)
    keys.create(tmp_path, "a")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(AudiaryError, match=message):
        Hub(journal, PublishSettings(**settings))
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not state.is_running(journal.state)


def test_malformed_and_oversized_requests_harm_nothing(journal):
    endpoint = free_endpoint()
    malformed = [
        [b""], [b"\xff\x00"], [b"[]"], [b"{}", b"{}"], [b'{"command": "\xff"}'], [b'{"command": "dance"}'],
        [b'{"command": "replay", "since": -1}'], [b'{"command": "replay", "since": 1%s}' % (b"0" * 30)],
        [b'{"command": "replay", "x": ' + b"[" * 30_000],
    ]  # fmt: skip
    with Hub(journal, PublishSettings(endpoints=(endpoint,))), zmq.Context() as context:
        with context.socket(zmq.REQ) as socket:
            socket.linger, socket.rcvtimeo = 0, 30_000
            socket.connect(Daemon(endpoint).endpoints.requests)
            for frames in malformed:
                socket.send_multipart(frames)
                assert json.loads(socket.recv())["ok"] is False
            socket.send(b'{"command": "replay"}' + b" " * 100_000)
            assert not socket.poll(200)
        assert Daemon(endpoint).request(Replay(), Replayed).seq == 0
