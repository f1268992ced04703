import os
import signal
import socket
import tempfile
import time

import pytest

from support.broadcast import tone
from support.daemon import SLOW, Running, audiary, journal_events, posix
from support.icecast import Icecast
from support.peers import wait_until
from support.stalling import StallingServer


def write_settings(path, **inputs):
    tables = (f'[[sources]]\nname = "{name}"\ninput = "{url}"\nstall_seconds = 3\n' for name, url in inputs.items())
    path.write_text("".join(tables))
    return path


def test_one_server_dies_and_returns_while_another_source_goes_on(tmp_path):
    state = tmp_path / "state"
    with Icecast(tmp_path) as radio, StallingServer(tmp_path, codec="pcm_f32le") as camera:
        secret_url = radio.url.replace("//", "//me:hunter2@") + "?token=hunter2"
        settings = write_settings(tmp_path / "settings.toml", radio=secret_url, camera=camera.url)
        with radio.start().broadcast(tone(1, rate=44_100), 44_100), Running(state, "--config", settings) as daemon:
            daemon.wait_for("level", "radio", 2)
            radio.kill()
            died = time.time()
            daemon.wait_for("source.down", "radio")
            shown = audiary("status", "--state", state).stdout + audiary("status", "--state", state, "--json").stdout
            assert "down" in shown
            with radio.start().broadcast(tone(1, rate=22_050, channels=2), 22_050):
                up = daemon.wait_for("source.up", "radio", 2)
                gap = daemon.wait_for("gap", "radio")
                assert daemon.stop() == 0
            shown += daemon.log
    assert len(daemon.of("source.down", "radio")) == 1
    assert posix(gap["start"]) == pytest.approx(died, abs=3)
    assert died < posix(gap["end"]) <= posix(up["time"]) + 1
    assert not daemon.of("source.down", "camera")
    assert "hunter2" not in shown + str(daemon.events)
    assert not any(b"hunter2" in path.read_bytes() for path in state.rglob("*") if path.is_file())


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_time_that_the_daemon_was_down_is_a_gap(tmp_path, how):
    state = tmp_path / "state"
    with StallingServer(tmp_path, codec="pcm_f32le") as camera:
        with Running(state, camera.url) as first:
            first.wait_for("level", count=2)
            first.stop(how)
        stopped = time.time()
        with Running(state, camera.url) as second:
            up = second.wait_for("source.up")
            second.wait_for("gap")
            second.stop()
    gap = next(event for event in journal_events(state) if event["type"] == "gap" and event["reason"] == "stopped")
    assert posix(first.of("source.up")[0]["time"]) - 2 < posix(gap["start"]) < stopped < posix(gap["end"])
    assert posix(gap["end"]) == pytest.approx(posix(up["time"]), abs=2)


def test_systemd_is_told_of_readiness_progress_and_reloads(tmp_path):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        StallingServer(tmp_path, codec="pcm_f32le") as camera,
    ):
        systemd.bind(f"{folder}/notify")
        systemd.settimeout(SLOW)

        def wait_to_hear(message):
            while systemd.recv(1000).decode() != message:
                pass

        def reload():
            daemon.process.send_signal(signal.SIGHUP)
            wait_to_hear("RELOADING=1")
            wait_to_hear("READY=1")

        settings = write_settings(tmp_path / "settings.toml", hall=camera.url, attic=camera.url)
        env = os.environ | {"NOTIFY_SOCKET": f"{folder}/notify"}
        with Running(tmp_path / "state", "--config", settings, env=env) as daemon:
            wait_to_hear("READY=1")
            wait_to_hear("WATCHDOG=1")
            daemon.wait_for("level", "hall")

            settings.write_text("[engine]\nwindow_minute = 10\n")
            reload()
            assert "did you mean 'window_minutes'" in daemon.log

            write_settings(settings, hall=camera.url, shed=camera.url)
            reload()
            daemon.wait_for("level", "shed")
            assert [source.name for source in daemon.status().sources] == ["hall", "shed"]
            assert len(daemon.of("source.up", "hall")) == 1

            settings.write_text(settings.read_text() + "[engine]\nwindow_minutes = 10\n")
            reload()
            wait_until(lambda: len(daemon.of("source.up", "hall")) == 2)
            assert daemon.stop() == 0
            wait_to_hear("STOPPING=1")
