"""Many recordings on several cores, and on a real Dask cluster."""

import pickle
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from itertools import pairwise

import psutil
import pytest
import soundfile

from audiary.analysis import ahead, cluster, importing, processes, spreading
from audiary.analysis.plan import Recording
from audiary.analysis.ticks import Needs, read_ticks
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal, NotWritten
from audiary.settings import load_settings
from support.cluster import Cluster
from support.daemon import SLOW, household_samples
from support.peers import free_port, wait_until

RATE = 16_000


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    """Eight recordings of half a minute, with a pause after the fourth. One of them is cut off."""
    folder = tmp_path_factory.mktemp("card")
    for index in range(8):
        minutes, seconds = divmod(30 * index + 600 * (index > 3), 60)
        path = folder / f"20240101T10{minutes:02}{seconds:02}Z.{'flac' if index % 2 else 'wav'}"
        soundfile.write(path, household_samples(5)[30 * index * RATE :][: 30 * RATE], RATE)
        if index == 6:
            path.write_bytes(path.read_bytes()[:-100_000])
    return folder


@pytest.fixture
def started(monkeypatch):
    """The processes that are started, for which a minute of audio is now reason enough."""
    pids, start = [], processes.Process.__init__

    def noting(self, *arguments):
        start(self, *arguments)
        pids.append(self._process.pid)

    monkeypatch.setattr(processes.Process, "__init__", noting)
    monkeypatch.setattr(ahead, "WORTH_A_PROCESS", 60)
    monkeypatch.setattr(spreading, "WORTH_A_PROCESS", 60)
    yield pids
    assert not any(map(psutil.pid_exists, pids))


def renumbered(timeline):
    """Sources that share a journal draw their ids in turn."""
    ranks = {sound["id"]: rank for rank, sound in enumerate(timeline["sounds"])}
    return (
        [(each["start"], each["end"], ranks[each["sound"]]) for each in timeline["occurrences"]],
        [(each["start"], each["end"]) for part in ("scenes", "episodes", "gaps") for each in timeline[part]],
    )


def test_processes_give_the_serial_timeline_and_the_same_warnings(card, analyze, started, caplog):
    [serial] = analyze(card, "--jobs", 1)
    assert serial["occurrences"]
    assert not started
    assert analyze(card, "--jobs", 2) == [serial]
    assert len(started) == 2
    first, second = caplog.messages
    assert first == second


def test_one_file_starts_no_process_however_long(card, started):
    path = min(card.iterdir())
    assert len([*ahead.read_ahead([Recording(path, 1e6, None)], Needs(), 8)]) == 1
    assert not started


def test_a_bad_file_an_unread_one_and_a_dead_process_spoil_nothing_else(card, started, tmp_path):
    def content(items):
        return [(item.ticks.tobytes(), item.length, item.samples is None or item.samples.tobytes()) for item in items]

    good = sorted(card.iterdir())[:2]
    (tmp_path / "bad.wav").write_text("not audio")
    paths = [tmp_path / "bad.wav", *good, *good * 60]
    recordings = [Recording(path, 10_000 if place < 2 else 0, None) for place, path in enumerate(paths)]
    with closing(ahead.read_ahead(recordings, Needs(True), 2)) as readings:
        with pytest.raises(AudiaryError, match=r"bad\.wav"):
            list(next(readings))
        next(next(readings))
        for place, (path, items) in enumerate(zip(paths[2:], readings, strict=True)):
            first = next(items)
            if place == 2:
                psutil.Process(started[0]).kill()
            if place < 6 or place > 117:
                assert content([first, *items]) == content(read_ticks(Recording(path, 0, None), Needs(True)))


def test_sources_run_side_by_side_into_one_journal(card, analyze, started, tmp_path):
    paths = [card, shutil.copytree(card, tmp_path / "south"), min(card.iterdir())]
    serial = analyze(*paths, "--each", "--jobs", 1)
    together = analyze(*paths, "--each", "--jobs", 2, "--state", tmp_path / "state")
    assert len(started) == 2
    assert [*map(renumbered, together)] == [*map(renumbered, serial)]
    ids = [sound["id"] for timeline in together for sound in timeline["sounds"]]
    assert len(set(ids)) == len(ids) > 0
    assert len(Reader(tmp_path / "state").imported()) == 17


def test_a_killed_import_leaves_no_process_and_resumes(card, analyze, tmp_path):
    script = """
import sys, time
from audiary.analysis import ahead, importing
from audiary.cli import main
ahead.WORTH_A_PROCESS, importing.COMMIT_SECONDS, hear = 60, 0, importing.Import._hear
def hear_three(self, block):
    if self.added == 3:
        print("stalled", flush=True)
        time.sleep(600)
    hear(self, block)
importing.Import._hear = hear_three
main()
"""
    arguments = [card, "--jobs", "2", "--state", tmp_path / "state"]
    with subprocess.Popen([sys.executable, "-c", script, "analyze", *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children()
        process.kill()
    assert len(children) == 2
    wait_until(lambda: all(map(has_ended, children)))
    assert len(Reader(tmp_path / "state").imported()) == 3
    [resumed], [serial] = analyze(*arguments), analyze(card)
    assert len(Reader(tmp_path / "state").imported()) == 8
    assert (resumed["seconds"], resumed["gaps"]) == (serial["seconds"], serial["gaps"])
    assert resumed["occurrences"][-1]["end"] == serial["occurrences"][-1]["end"]
    assert all(a["end"] <= b["start"] for a, b in pairwise(resumed["occurrences"]))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_failed_write_ends_the_import(card, analyze, tmp_path, monkeypatch):
    write, failures = Journal.write, [NotWritten("The disk is full.")]

    def full_once(self, events, **others):
        if others.get("imported") and failures:
            raise failures.pop()
        return write(self, events, **others)

    monkeypatch.setattr(importing, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(Journal, "write", full_once)
    with pytest.raises(NotWritten):
        analyze(card, "--state", tmp_path)
    assert not Reader(tmp_path).imported()


def test_a_cluster_gives_the_serial_timeline_though_a_worker_and_then_the_scheduler_die(
    card, analyze, tmp_path, monkeypatch, caplog
):
    paths = [card, shutil.copytree(card, tmp_path / "south")]
    serial = analyze(*paths, "--each")
    here, add = [], importing.Import.add
    monkeypatch.setattr(cluster, "read_ticks", lambda each, keep: here.append(each.path) or read_ticks(each, keep))
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)

    def at_second_recording(action):
        def adding(self, *arguments):
            if self.added == 1:
                action()
            return add(self, *arguments)

        monkeypatch.setattr(importing.Import, "add", adding)

    with Cluster(tmp_path, workers=2) as dask:
        at_second_recording(lambda: pytest.fail("separate sources run wholly on the workers"))
        assert analyze(*paths, "--each", "--scheduler", dask.address) == serial

        at_second_recording(dask.workers[0].kill)
        assert analyze(card, "--source", serial[0]["source"], "--scheduler", dask.address) == serial[:1]
        assert dask.workers[0].wait(SLOW) == -signal.SIGKILL
        assert not here

        at_second_recording(dask.scheduler.kill)
        assert analyze(card, "--source", serial[0]["source"], "--scheduler", dask.address) == serial[:1]
        assert here
        assert "done on this machine" in caplog.text


def test_a_fetched_model_gives_one_timeline_on_one_core_on_several_and_on_a_cluster(
    card, analyze, started, fetch_model, tmp_path, monkeypatch, caplog
):
    paths = [card, min(card.iterdir())]
    fetch_model()
    serial = analyze(*paths, "--each", "--jobs", 1)
    assert any(sound["suggestion"] for sound in serial[0]["sounds"])
    whole = card, "--source", serial[0]["source"]
    assert analyze(*whole, "--jobs", 2) == serial[:1]
    assert analyze(*paths, "--each", "--jobs", 2) == serial
    assert len(started) == 4
    with Cluster(tmp_path, workers=1) as dask:
        assert analyze(*whole, "--scheduler", dask.address) == serial[:1]
        assert analyze(*paths, "--each", "--scheduler", dask.address) == serial
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "none"))  # now only the worker has a model
        assert analyze(*paths, "--each", "--scheduler", dask.address) == analyze(*paths, "--each", "--jobs", 1)
    assert "done on this machine" not in caplog.text


def test_no_scheduler_or_no_dask_is_one_line(card, analyze, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(AudiaryError, match="No Dask scheduler answers"):
        analyze(card, "--scheduler", f"127.0.0.1:{free_port()}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, cluster.__name__)
    with pytest.raises(AudiaryError, match="needs the cluster extra"):
        analyze(card, "--scheduler", f"127.0.0.1:{free_port()}")


def test_no_password_goes_to_a_cluster(tmp_path):
    (tmp_path / "settings.toml").write_text(
        '[[sources]]\nname = "a"\ninput = "rtsp://me:hunter2@127.0.0.1"\ncalibration_db = 3\n'
        '[mqtt]\nhost = "127.0.0.1"\nusername = "me"\npassword = "hunter2"\n[[webhooks]]\nurl = "http://127.0.0.1/hunter2"'
    )
    job = cluster._portable(cluster.Job("a", "a", [], load_settings(tmp_path / "settings.toml")))
    assert b"hunter2" not in pickle.dumps(job)
    assert job.settings.sources[0].calibration_db == 3
