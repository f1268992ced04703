"""Real daemons with every integration, followed together, and the examples."""

import json
import select
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import httpx
import jinja2
import numpy as np
import yaml

from audiary import events as ev
from audiary.client import listen
from audiary.settings.integrations import MqttSettings
from audiary.state import endpoints
from audiary.views.integrations import home_assistant
from support.daemon import COMMAND, SLOW, Running, household_samples
from support.integrations import Receiver, idle_daemon, now, toml
from support.mosquitto import PASSWORD, Mosquitto, Watcher
from support.peers import free_endpoint, free_port, wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"


@contextmanager
def printing(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.kill()


def test_two_daemons_with_one_broker_one_webhook_and_one_listener(tmp_path):
    endpoint, ports = free_endpoint(), {"attic": free_port(), "cellar": free_port()}
    loud = np.concatenate([household_samples(1), np.random.default_rng(0).uniform(-0.9, 0.9, 48_000), np.zeros(48_000)])

    def start(name, *arguments):
        (tmp_path / f"{name}.toml").write_text(
            f"[[sources]]\n{toml(name='hall', input='-', format='f32le')}[[rules]]\n{toml(name=name, above_db=-8)}"
            f"[mqtt]\n{toml(name=name, **broker.settings)}[[webhooks]]\n{toml(url=f'{server.url}/{PASSWORD}')}"
            f"[metrics]\nport = {ports[name]}\n[web]\nenabled = false\n"
        )
        return Running(tmp_path / name, "--config", tmp_path / f"{name}.toml", *arguments, stdin=subprocess.PIPE)

    with (
        Mosquitto(tmp_path).start() as broker,
        Watcher(broker) as watcher,
        Receiver() as server,
        start("attic") as attic,
        start("cellar", "--publish", endpoint) as cellar,
        printing(
            *COMMAND, "listen", "alert", "--json", "--since", "0", "--state", attic.state, "--connect", endpoint
        ) as lines,
    ):
        for daemon in attic, cellar:
            daemon.process.stdin.write(loud.astype("<f4").tobytes())
            daemon.process.stdin.flush()
            daemon.wait_for("alert")
        assert {json.loads(lines.readline())["rule"] for _ in ports} == set(server.rules(2)) == set(ports)
        assert {event.rule for event in listen(attic.state, endpoint, topics=["alert"], since=0, follow=False)} == set(
            ports
        )
        for name, port in ports.items():
            wait_until(lambda name=name: watcher.json(f"audiary/{name}/sources/hall/event"), timeout=SLOW)
            metrics = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
            assert 'audiary_events_total{source="hall",type="alert"} 1.0' in metrics
        cellar.stop(signal.SIGKILL)
        watcher.wait_for("audiary/cellar/status", "offline")
        assert watcher.on("audiary/attic/status") == ["online"]
        assert attic.stop() == 0
        watcher.wait_for("audiary/attic/status", "offline")
        assert watcher.json("audiary/attic/events/")[-1]["seq"] == attic.status().seq
        assert PASSWORD not in attic.log


def test_the_subscriber_prints_an_alert(tmp_path):
    with (
        idle_daemon(tmp_path) as daemon,
        printing(sys.executable, EXAMPLES / "subscriber.py", endpoints(tmp_path).events) as lines,
    ):
        wait_until(lambda: daemon.write([now(ev.SourceUp), now(ev.Alert)]) or select.select([lines], [], [], 0.1)[0])
        assert lines.readline().endswith(" hall unusual sound\n")


def test_the_automation_fits_what_is_published():
    automation = yaml.safe_load((EXAMPLES / "home-assistant.yaml").read_text())
    configs = home_assistant.discovery(MqttSettings(host="127.0.0.1"), "pi", "hall", [])
    entity = json.loads(next(config for topic, config in configs.items() if topic.startswith("homeassistant/event/")))
    assert automation["triggers"][0][
        "entity_id"
    ] == f"event.{entity['device']['name']} {entity['name']}".lower().replace(" ", "_")

    templates = jinja2.Environment(undefined=jinja2.StrictUndefined)
    templates.globals["as_timestamp"] = datetime.fromisoformat
    templates.filters["timestamp_custom"] = datetime.strftime

    def message(event):
        trigger = {"to_state": {"attributes": json.loads(home_assistant.firing(event, 0))}}
        if templates.from_string(automation["conditions"][0]["value_template"]).render(trigger=trigger) == "True":
            text = templates.from_string(automation["actions"][0]["data"]["message"]).render(trigger=trigger)
            return text.removesuffix(f" at {event.time:%H:%M}")

    assert message(now(ev.Alert)) is None
    assert message(now(ev.Alert, urgent=True)) == "Unusual sound"
    assert message(now(ev.Alert, urgent=True, reason="danger", label="smoke alarm")) == "smoke alarm"
    assert message(now(ev.Alert, urgent=True, rule="too loud")) == "too loud"
    assert message(now(ev.SoundStarted, sound=1, name="doorbell")) == "doorbell"
    assert message(now(ev.SoundStarted, sound=2, name="kettle")) is None
