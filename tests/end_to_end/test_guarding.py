"""An alert with default settings, from the daemon's memory to the user's word on it, by command and on the page."""

import json
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from audiary import events as ev
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.settings import Settings
from audiary.settings.recording import ClipSettings
from audiary.shelf import Shelf
from audiary.views.playback import why_no_audio
from audiary.views.web import access
from support.daemon import SLOW, Running, audiary
from support.page import chromium, tab
from support.peers import wait_until
from support.room import RATE, ROUND, room


@contextmanager
def guarding(folder):
    """A daemon that has learned a room, and a function that has it hear more."""
    (folder / "settings.toml").write_text(
        "[web]\nport = 0\n[mode]\nleave_minutes = 0\n[engine.alerts]\nlearning_minutes = 3"
    )
    arguments = "-", "--format", "f32le", "--config", folder / "settings.toml"
    with Running(folder / "state", *arguments, stdin=subprocess.PIPE) as daemon:
        heard = 0

        def hear(seconds, *played):
            nonlocal heard
            daemon.process.stdin.write(room(seconds, *played).tobytes())
            daemon.process.stdin.flush()
            heard += seconds * RATE
            wait_until(lambda: any(each.samples > heard - RATE for each in daemon.status().sources), timeout=SLOW)

        hear(200, *ROUND)
        yield hear


def test_an_alert_is_heard_named_and_called_normal(tmp_path):
    state = tmp_path / "state"

    def alerts():
        return json.loads(audiary("alerts", "--json", "--state", state).stdout)

    with guarding(tmp_path) as hear, chromium() as browser:
        assert "cannot be recognised: breaking glass and scream" in audiary("status", "--state", state).stdout
        with tab(browser, access.link(state, access.addresses(state)[0])) as page:
            expect(page.locator("#mode")).to_contain_text("breaking glass")
            page.get_by_role("button", name="Away").click()
            expect(page.get_by_role("button", name="Away")).to_have_attribute("aria-pressed", "true")
            hear(30, (10, "piano"))
            [alert] = wait_until(alerts)
            assert (alert["reason"], alert["urgent"]) == ("unusual", True)
            page.locator("#alerts a").click()
            with page.expect_response("**/audio/alert*") as played:
                page.get_by_role("button", name="Play").click()
            assert played.value.ok
            page.get_by_role("button", name="This is normal").click()
            expect(page.locator("main")).to_contain_text("You said that this is normal")
            page.get_by_label("Name of the sound").fill("<b>piano")
            page.get_by_role("button", name="Name it").click()
            expect(page.get_by_role("heading", level=1)).to_have_text("Unusual sound (<b>piano)")

        audiary("alert", alert["id"], "--save", tmp_path / "alert.wav", "--state", state)
        samples, _ = soundfile.read(tmp_path / "alert.wav")
        assert samples[RATE : 2 * RATE].std() > 5 * samples[: RATE // 2].std()
        hear(1200, (1180, "piano"))
        wait_until(lambda: any(sound.name == "<b>piano" and sound.count >= 2 for sound in Reader(state).sounds()))
        assert [each["id"] for each in alerts()] == [alert["id"]]
    stopped = audiary("alert", alert["id"], "--play", "--state", state, check=False)
    assert "only until Audiary stopped" in stopped.stderr


@pytest.fixture
def danger(tmp_path):
    now = datetime.now(UTC)
    with Journal(tmp_path) as journal:
        journal.append([ev.Alert(time=now, start=now, end=now, source="hall", reason="danger", label="smoke alarm")])
    return Reader(tmp_path).alert(1)


def test_a_danger_is_never_normal(tmp_path, danger):
    assert "smoke_alarm = false" in audiary("alert", danger.id, "--normal", "--state", tmp_path, check=False).stderr
    assert "no alert 2" in audiary("alert", 2, "--normal", "--state", tmp_path, check=False).stderr


def test_the_reason_for_no_audio_advises_no_setting_that_is_set(tmp_path, danger):
    def why(**clips):
        return why_no_audio(tmp_path, Reader(tmp_path), danger, Settings(clips=ClipSettings(**clips)))

    assert "set alerts = true" in why()
    assert "clips were off then" in why(alerts=True)
    Shelf(tmp_path, "clips").put("hall", danger.start.replace(microsecond=0), np.zeros(2 * RATE), None, withheld=True)
    assert "may hold speech" in why(alerts=True)
