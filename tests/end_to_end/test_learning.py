"""Only time in which something was really heard, and is still known, counts as learning what is usual."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile

from audiary.running.daemon import open_daemon
from audiary.running.host import send
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings
from audiary.taps.recording.requests import Erase
from audiary_pipeline.settings import AlertSettings, EngineSettings
from support.place import Place

START = datetime(2026, 3, 1, tzinfo=UTC)
ROUTINE = ["bell", "hiss", "drill"]
LEARNING = 240  # seconds


def listen(folder, samples, *, hour=0, enabled=True):
    """Returns the seconds of learning that are left, and the alerts of this run."""
    soundfile.write(path := folder / f"{hour}.wav", samples, 16_000)
    settings = Settings(
        sources=(SourceSettings(name="hall", input=str(path)),),
        engine=EngineSettings(alerts=AlertSettings(learning_minutes=LEARNING / 60, enabled=enabled)),
    )
    start = START + timedelta(hours=hour)
    with open_daemon(settings, folder / "state") as daemon:
        assert daemon.run(start=start)
        return daemon.status().sources[0].learning_seconds_left, daemon.reader.alerts(start)


def assert_learns_anew(folder):
    place = Place(1)
    left, alerts = listen(folder, samples := place.activity(ROUTINE, 100), hour=1)
    assert (left, alerts) == (pytest.approx(LEARNING - len(samples) / 16_000, abs=15), [])
    samples = np.concatenate([place.activity(ROUTINE, 300), place.sound("siren"), place.quiet(5)])
    left, alerts = listen(folder, samples, hour=2)
    assert (left, [alert.start > START + timedelta(hours=2, seconds=295) for alert in alerts]) == (0, [True])


@pytest.mark.parametrize("steps", [0, 1], ids=["silent", "the last bit flickers"])
def test_muted_time_is_no_learning(tmp_path, steps):
    listen(tmp_path, np.random.default_rng(0).integers(-steps, steps + 1, 300 * 16_000, np.int16))
    assert_learns_anew(tmp_path)


def test_time_with_alerts_off_raises_no_flood_once_they_are_on(tmp_path):
    """Either the routine was learned meanwhile, or it is learned now."""
    listen(tmp_path, Place().activity(ROUTINE, 300), enabled=False)
    place = Place(1)
    samples = np.concatenate([place.activity(ROUTINE, 300), place.sound("siren"), place.quiet(5)])
    left, alerts = listen(tmp_path, samples, hour=1)
    assert (left, [alert.start > START + timedelta(hours=1, seconds=295) for alert in alerts]) == (0, [True])


def test_erased_time_is_no_learning(tmp_path):
    assert listen(tmp_path, Place().activity(ROUTINE, 300))[0] == 0
    send(tmp_path / "state", Erase(start=START, end=START + timedelta(minutes=30)))
    assert_learns_anew(tmp_path)
