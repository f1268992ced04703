"""Dangers through the real daemon: on any channel, from a real microphone to a real webhook, and held up by nothing."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile

from audiary import events as ev
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.running import supervisor
from audiary.running.daemon import open_daemon
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings
from audiary.settings.web import WebSettings
from audiary.sources.live import LiveSource
from audiary_pipeline.engine import Engine
from support import alarms
from support.daemon import SLOW, Running, audiary
from support.integrations import Receiver, toml
from support.microphone import VirtualMicrophone
from support.peers import wait_until

RATE = alarms.RATE


def two_rooms(seconds=30):
    """A loud machine on the left, and from 3 s a faint alarm on the right."""
    rng = np.random.default_rng(0)
    right = alarms.heard(alarms.smoke(seconds=seconds), rng, -36)
    return np.array([0.2 * rng.standard_normal(len(right)), right], np.float32).clip(-1, 1)


def test_a_file_is_guarded_on_every_channel_by_both_commands(tmp_path):
    soundfile.write(path := tmp_path / "two-rooms.wav", two_rooms().T, RATE)
    [alert] = json.loads(audiary("analyze", path, "--json").stdout)["alerts"]
    assert (alert["label"], alert["urgent"], alert["at"]) == ("smoke alarm", True, pytest.approx(9.5, abs=1))
    audiary("run", path, "--state", tmp_path / "state")
    [stored] = Reader(tmp_path / "state").alerts()
    assert (stored.end - stored.start).total_seconds() == pytest.approx(alert["end"] - alert["start"])


def test_a_whine_is_called_harmless_and_that_is_undone(tmp_path):
    whine, state = alarms.heard(alarms.continuous(2900), np.random.default_rng(0)), tmp_path / "state"

    def alerts_after(day):
        soundfile.write(path := tmp_path / f"2025030{day}T060000Z.wav", whine * (1 - day / 20), RATE)
        audiary("analyze", path, "--state", state)
        return [alert.id for alert in Reader(state).alerts()]

    [first] = alerts_after(1)
    audiary("alert", first, "--harmless", "--state", state)
    assert alerts_after(2) == [first]
    assert "harmless" in audiary("undo", "--state", state).stdout
    assert len(alerts_after(3)) == 2
    assert not Reader(state).alert(first).normal


def test_a_real_alarm_in_a_microphone_reaches_a_webhook(shared, tmp_path):
    with VirtualMicrophone(tmp_path) as microphone, Receiver() as receiver:
        microphone.start()
        (settings := tmp_path / "settings.toml").write_text(
            "[web]\nenabled = false\n[[webhooks]]\n" + toml(url=receiver.url, format="ntfy", health=False)
        )
        with Running(tmp_path / "state", "default", "--config", settings, env=microphone.env) as daemon:
            daemon.wait_for("source.up")
            microphone.play(shared / "guard/alarm/0002.ogg")
            [(title, priority)] = receiver.titles(1)
            assert "smoke alarm" in title.lower()
            assert priority == "5"
            audiary("alert", daemon.wait_for("alert")["id"], "--save", tmp_path / "a.wav", "--state", daemon.state)
            assert soundfile.read(tmp_path / "a.wav")[0].std() > 0.01


class Camera:
    """Sends a quiet room in real time, until it is given something to play all at once."""

    def __init__(self):
        self.plays, self._stopped = [], threading.Event()

    def blocks(self):
        rng = np.random.default_rng(0)
        while not self._stopped.wait(0.2):
            channels = self.plays.pop() if self.plays else alarms.room_tone(rng, 0.2)[None].repeat(2, axis=0)
            yield np.vstack([channels[:1], channels])

    def interrupt(self):
        self._stopped.set()

    close = interrupt


@contextmanager
def watching(state):
    camera, alerts = Camera(), []
    source = SourceSettings(name="hall", input="http://127.0.0.1/unused")
    with open_daemon(Settings(web=WebSettings(enabled=False), sources=(source,)), state) as daemon:
        daemon.hub.listen(lambda event: isinstance(event, ev.Alert) and alerts.append(event))
        options = {"open_source": lambda settings: LiveSource(settings, camera)}
        thread = threading.Thread(target=daemon.run, kwargs=options)
        thread.start()
        try:
            wait_until(lambda: daemon.sources() and daemon.sources()["hall"].samples, timeout=SLOW)
            yield daemon, camera, alerts
        finally:
            daemon.stop()
            thread.join()


def test_a_danger_waits_for_no_command(tmp_path):
    with watching(tmp_path) as (daemon, camera, alerts):

        def slow(station):
            camera.plays.append(two_rooms(10))
            return wait_until(lambda: alerts)

        [alert] = daemon.change("hall", slow)
        assert (alert.label, alert.durable) == ("smoke alarm", True)
    assert [each.id for each in Reader(tmp_path).alerts()] == [alert.id]


def test_a_danger_waits_for_no_erase_of_the_journal(tmp_path, monkeypatch):
    with watching(tmp_path) as (daemon, camera, alerts):

        def slow(journal):
            camera.plays.append(two_rooms(10))
            wait_until(lambda: alerts)

        monkeypatch.setattr(Journal, "scrub", slow)
        daemon.erase(now := datetime.now(UTC) - timedelta(days=2), now + timedelta(days=1))
        wait_until(lambda: len(alerts) == 2)
    assert [(alert.durable, alert.id) for alert in alerts] == [(False, alerts[0].id), (True, alerts[0].id)]


def test_dangers_go_on_while_the_learning_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "RETRY_SECONDS", 3600)
    with watching(tmp_path) as (daemon, camera, alerts):
        monkeypatch.setattr(Engine, "feed_ticks", lambda *_: 1 / 0)
        wait_until(lambda: daemon.sources()["hall"].state == "impaired")
        assert "only dangers are heard" in daemon.sources()["hall"].reason
        camera.plays.append(two_rooms(10))
        assert wait_until(lambda: alerts)[0].urgent
