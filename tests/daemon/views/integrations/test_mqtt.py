import json
import re
from datetime import UTC, datetime

import pytest

from audiary import events as ev
from audiary.journal.writer import Journal
from audiary.settings.integrations import MqttSettings
from audiary.status import SourceStatus
from audiary.views.integrations import mqtt
from support.happenings import discovered
from support.integrations import idle_daemon, now
from support.mosquitto import PASSWORD, Mosquitto, Watcher, certificate
from support.peers import wait_until

STATUS, HALL, EVENTS = "audiary/attic/status", "audiary/attic/sources/hall", "audiary/attic/events/"
ENTITY = "homeassistant/event/audiary_attic_hall/event/config"
MODE = "audiary/attic/mode"


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt, "GRACE_SECONDS", 0)
    monkeypatch.setattr(mqtt, "LOOK_SECONDS", 0.02)
    with Mosquitto(tmp_path, tls=True) as broker:
        yield broker.start()


@pytest.fixture
def watcher(broker):
    with Watcher(broker) as watcher:
        yield watcher


@pytest.fixture
def start(broker, tmp_path):
    def start(state="state", **changes):
        return idle_daemon(tmp_path / state, mqtt=MqttSettings(**broker.settings | {"name": "attic"} | changes))

    return start


def fired(watcher):
    """As Home Assistant does, refuse an event whose type has not been declared."""
    declared, types = [], []
    for topic, payload in list(watcher.messages):
        if topic == ENTITY:
            declared = json.loads(payload)["event_types"]
        elif topic == f"{HALL}/event":
            types.append(json.loads(payload)["event_type"])
            assert types[-1] in declared
    return types


def test_each_source_has_its_entities_and_their_state(start, watcher):
    with start() as daemon:
        status = daemon.workers["hall"].status
        watcher.wait_for(f"{HALL}/level", "-41.3")
        configs = {topic: json.loads(body) for topic, body in watcher.messages if topic.startswith("homeassistant/")}
        assert all(re.fullmatch(r"homeassistant/(sensor|event)/[\w-]+/\w+/config", topic) for topic in configs)
        assert {config["state_topic"] for config in configs.values()} == {
            f"{HALL}/{entity}" for entity in ("health", "level", "scene", "event")
        } | {MODE}
        assert {config["availability_topic"] for config in configs.values()} == {STATUS}
        assert len({config["unique_id"] for config in configs.values()}) == 5

        scene = now(ev.SceneStarted, scene=1, start=now(ev.SourceUp).time, end=None, category=3)
        daemon.write([scene])
        status.category = 3
        watcher.wait_for(f"{HALL}/scene", "category 3")
        daemon.write([now(ev.CategoryNamed, category=3, name="Frühstück")])
        watcher.wait_for(f"{HALL}/scene", "Frühstück")
        daemon.workers["hall"].progressed -= 3600  # it is stuck
        watcher.wait_for(f"{HALL}/health", "down")
        status.state, status.level = "muted", None
        watcher.wait_for(f"{HALL}/level", "None")
        del daemon.workers["hall"]
        watcher.wait_for(f"{HALL}/health", "stopped")
    watcher.wait_for(STATUS, "offline")
    assert watcher.on(STATUS) == ["online", "offline"]


@pytest.mark.parametrize(("name", "kind"), [("a/+/# {{ 1 }} 🔔", "a/+/# {{ 1 }} 🔔"), ("alert", "alert (sound)")])
def test_a_name_is_declared_before_it_fires_and_stays_text(start, watcher, name, kind):
    with start() as daemon:
        watcher.wait_for(f"{HALL}/health", "up")
        daemon.write([discovered(7), now(ev.SoundStarted, sound=7), now(ev.SoundNamed, sound=7, name=name)])
        wait_until(lambda: watcher.json(ENTITY)[-1]["event_types"] == ["alert", kind])
        daemon.write([now(ev.SoundStarted, sound=7), now(ev.SoundNamed, sound=7, name="bell"), now(ev.Alert)])
        wait_until(lambda: fired(watcher) == [kind, "alert"])
    assert all(re.fullmatch(r"[\w./]+", topic) for topic, _ in watcher.messages)


def test_it_catches_up_after_an_outage_and_a_restart(start, broker, watcher, tmp_path, caplog):
    with Journal(tmp_path / "state") as journal:
        journal.append([now(ev.Alert, rule="before there was a broker")])
    with start() as daemon:
        daemon.write([discovered(7), now(ev.SoundNamed, sound=7, name="bell")])
        wait_until(lambda: len(watcher.json(EVENTS)) == 2)
        broker.stop()
        daemon.write(now(ev.SourceUp) for _ in range(1200))
        wait_until(lambda: "refused" in caplog.text)
        broker.start()
        wait_until(lambda: watcher.json(EVENTS)[-1]["seq"] == 1203)
        broker.stop()
        daemon.write([now(ev.SoundStarted, ago=600, sound=7), now(ev.Alert, ago=600)])
    broker.start()
    with start() as daemon:
        wait_until(lambda: watcher.json(EVENTS)[-1]["seq"] == daemon.journal.seq)
    assert list(dict.fromkeys(event["seq"] for event in watcher.json(EVENTS))) == [*range(2, daemon.journal.seq + 1)]
    assert wait_until(lambda: fired(watcher)) == ["alert"], "a late alert matters, and a late doorbell does not"


def test_what_a_dying_broker_never_acknowledged_comes_again(start, broker, watcher):
    with start() as daemon:
        watcher.wait_for(STATUS, "online")
        broker.stop()
        broker.start()
        wait_until(lambda: watcher.on(STATUS).count("online") >= 2)
        broker.freeze()
        daemon.write([now(ev.Alert)])
        broker.kill()
        broker.start()
        assert wait_until(lambda: watcher.json(EVENTS))[0]["type"] == "alert"


def test_home_assistant_is_waited_for_and_told_again(start, broker, watcher, monkeypatch):
    monkeypatch.setattr(mqtt, "GRACE_SECONDS", 600)
    with start() as daemon:
        watcher.wait_for(f"{HALL}/health", "up")
        broker.stop()
        daemon.write([now(ev.Alert)])
        broker.start()
        wait_until(lambda: len(watcher.on(ENTITY)) >= 2)
        daemon.workers["hall"].status.state = "muted"
        watcher.wait_for(f"{HALL}/health", "muted")
        declared = len(watcher.on(ENTITY))
        assert not fired(watcher)
        watcher.client.publish("homeassistant/status", "online")
        wait_until(lambda: fired(watcher))
        assert len(watcher.on(ENTITY)) > declared


def test_daemons_on_one_machine_share_a_broker_and_keep_their_names(start, watcher):
    def online():
        return [topic for topic, payload in watcher.messages if payload == "online"]

    with start("a", name=None), start("b", name=None):
        wait_until(lambda: len({config["unique_id"] for config in watcher.json("homeassistant/")}) == 10)
    with start("a", name=None):
        wait_until(lambda: len(online()) == 3)
    assert len(set(online())) == 2


def test_without_home_assistant_there_is_no_discovery(start, watcher):
    with start(home_assistant=False) as daemon:
        daemon.write([now(ev.Alert)])
    watcher.wait_for(STATUS, "offline")
    assert len(watcher.json(f"{EVENTS}alert/hall")) == 1
    assert not watcher.json("homeassistant/")


def test_a_wrong_password_or_authority_is_said_once(start, tmp_path, caplog):
    for changes, words in (
        ({"password": f"not {PASSWORD}"}, "check username and password"),
        ({"ca_file": certificate(tmp_path, "other")[0]}, "its certificate is not trusted"),
    ):
        with start(**changes):
            wait_until(lambda words=words: words in caplog.text)
        assert caplog.text.count(words) == 1
    assert PASSWORD not in caplog.text


def test_home_assistant_sets_the_mode_only_while_that_is_allowed(start, watcher):
    switch = "homeassistant/select/audiary_attic/mode/config"
    watcher.client.publish(f"{MODE}/set", "away", qos=1, retain=True).wait_for_publish()  # stale, and so ignored
    with start(set_mode=True) as daemon:
        watcher.wait_for(STATUS, "online")
        watcher.client.publish(json.loads(watcher.on(switch)[-1])["command_topic"], "away", qos=1)
        watcher.wait_for(MODE, "away")
        assert watcher.on(MODE) == ["home", "away"]
    with start() as daemon:
        watcher.wait_for(switch, "")
        watcher.client.publish(f"{MODE}/set", "home", qos=1).wait_for_publish()
        daemon.write([now(ev.Alert, urgent=True)])
        wait_until(lambda: [event["urgent"] for event in watcher.json(f"{HALL}/event")] == [True])
        assert daemon.status().mode.mode == "away"


def test_a_place_is_one_device_with_the_room_that_people_were_last_heard_in(start, watcher):
    with start() as daemon:
        worker = daemon.workers["hall"]
        worker.status.rooms, worker.status.people_room = ["kitchen"], "kitchen"
        worker.rooms.append(SourceStatus(name="kitchen", state="down", place="hall"))
        watcher.wait_for(f"{HALL}/room", "kitchen")
        wait_until(lambda: any("_kitchen/" in topic for topic, _ in watcher.messages), "the room")
        daemon.write([ev.SoundNamed(time=datetime.now(UTC), source="hall", sound=1, name="dog")])
        wait_until(lambda: any("health_kitchen" in topic for topic, _ in watcher.messages), "its health")
        latest = dict(watcher.messages)
    configs = [json.loads(payload) for topic, payload in latest.items() if topic.endswith("/config") and payload]
    assert {config["device"]["name"] for config in configs} == {"Audiary attic", "Audiary attic hall"}
    assert {latest[config["state_topic"]] for config in configs if "kitchen" in config["name"]} == {"down"}
