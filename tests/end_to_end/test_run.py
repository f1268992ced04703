import json
import os
import signal
import subprocess
from collections import Counter

import pytest
from msgspec.structs import replace

from support.daemon import Running, Subscriber, audiary, household_samples, household_wav, journal_events, posix
from support.peers import free_port


def test_a_file_gives_a_subscriber_what_analyze_finds(tmp_path):
    path = household_wav(tmp_path / "Früh stück.wav", 12)
    with Running(tmp_path / "state", path) as daemon:
        assert daemon.wait() == 0
    assert {"sound.discovered", "sound.started", "sound.ended", "episode.ended", "scene.started", "scene.ended"} <= {
        event["type"] for event in daemon.events
    }
    durable = [event for event in daemon.events if event["durable"]]
    assert [event["seq"] for event in durable] == list(range(durable[0]["seq"], durable[-1]["seq"] + 1))
    assert all(event["topic"] == f"{event['type']}/fruh-stuck/" for event in durable)

    from audiary import analyze
    from audiary.journal.reader import Reader
    from audiary.timeline import timeline

    reader = Reader(tmp_path / "state")
    live, offline = timeline(reader, "fruh-stuck", reader.sources()[0].first_heard, 720), analyze(path)
    assert (live.episodes, live.scenes) == (offline.episodes, offline.scenes)
    assert live.occurrences == [replace(each, source=live.source) for each in offline.occurrences]


def test_files_alone_leave_no_journal_and_one_bad_file_stops_no_other(tmp_path, own_home):
    (tmp_path / "notes.wav").write_text("not audio")
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    subscriber = Subscriber(endpoint)
    good = household_wav(tmp_path / "good.wav", 2)
    done = audiary("run", tmp_path / "notes.wav", good, "--publish", endpoint, check=False)
    subscriber.close()
    assert done.returncode == 1
    assert "notes.wav" in done.stderr
    assert subscriber.of("scene.ended", "good")
    assert not list(own_home.rglob("*.sqlite"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_all_that_was_open_is_closed_and_a_restart_keeps_the_ids(tmp_path, how):
    state, audio = tmp_path / "state", household_samples(4).tobytes()
    with Running(state, "-", "--format", "f32le", stdin=subprocess.PIPE) as first:
        first.process.stdin.write(audio)
        first.process.stdin.flush()
        first.wait_for("level", count=1)
        first.wait_for("scene.started")
        assert first.stop(how) == (-how if how == signal.SIGKILL else 0)
    if how != signal.SIGKILL:
        assert len(first.of("sound.started")) == len(first.of("sound.ended"))
        assert first.of("scene.ended")

    with Running(state, "-", "--format", "f32le", stdin=subprocess.PIPE) as second:
        second.process.communicate(audio[: len(audio) // 4])
        assert second.wait() == 0
    known = {event["sound"] for event in first.of("sound.discovered")}
    heard = Counter(event["sound"] in known for event in second.of("sound.ended"))
    assert heard[True] > 3 * heard[False]

    events = journal_events(state)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    edges = [event for event in events if event["type"] in ("sound.started", "sound.ended")]
    assert [event["type"] for event in edges] == ["sound.started", "sound.ended"] * (len(edges) // 2)
    assert sorted(times := [posix(event["time"]) for event in edges[::2]]) == times


def test_status_of_a_running_and_a_stopped_daemon(tmp_path):
    state = tmp_path / "state"
    with Running(state, "-", "--format", "f32le", stdin=subprocess.PIPE) as daemon:
        daemon.process.stdin.write(household_samples(0.5).tobytes())
        assert not daemon.wait_for("heartbeat")["durable"]
        assert not daemon.wait_for("level")["durable"]
        status = json.loads(audiary("status", "--state", state, "--json").stdout)
        assert (status["running"], status["pid"]) == (True, daemon.process.pid)
        assert [(source["name"], source["state"]) for source in status["sources"]] == [("stdin", "up")]
        second = audiary("run", "-", "--state", state, check=False)
        assert second.returncode == 1
        assert "already using" in second.stderr
        daemon.stop()
    stopped = audiary("status", "--state", state, check=False)
    assert stopped.returncode == 3
    assert "Not running" in stopped.stdout
    assert "stdin" in stopped.stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["missing.wav"], "missing.wav"),
        ([""], "A source is empty"),
        (["--config", "~nobody-at-all/a.toml"], "no settings file"),
        (["-", "--rate", "48000"], "--format"),
        (["-", "--format", "s16le", "--rate", "48"], "--rate must be a whole number, at least 1000"),
        (["--config", "surveilance"], "surveillance or lifelog"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(tmp_path, arguments, advice):
    done = audiary("run", *arguments, "--state", tmp_path / "state", check=False, cwd=tmp_path)
    assert done.returncode == 1
    assert advice in done.stderr
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("name", ["Küche".encode(), "Küche".encode("latin-1")])
def test_accents_in_paths_under_an_ascii_locale(tmp_path, name):
    env = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    state, path = tmp_path / os.fsdecode(name), tmp_path / os.fsdecode(name + b".wav")
    household_wav(tmp_path / "a.wav", 0.5).rename(path)
    with Running(state, "-", path, env=env, stdin=subprocess.PIPE) as daemon:
        daemon.wait_for("scene.ended")
        status = json.loads(audiary("status", "--state", state, "--json", env=env).stdout)
        assert status["state"] == f"{tmp_path}/{name.decode(errors='replace')}"
        assert status["sources"][1]["input"] == status["state"] + ".wav"
    audiary("analyze", path, "--plot", tmp_path / "a.png", env=env)


def test_a_state_folder_that_the_shell_left_unexpanded_or_empty(tmp_path):
    options = {"cwd": tmp_path, "env": os.environ | {"HOME": str(tmp_path / "home")}}
    path = household_wav(tmp_path / "a.wav", 0.5)
    audiary("run", path, "--state=~/state", **options)
    assert audiary("listen", "--state=~/state", "--since", 0, **options).stdout
    assert "Name a folder" in audiary("run", path, "--state", "", check=False, **options).stderr
    assert list(tmp_path.rglob("*.sqlite")) == [tmp_path / "home/state/journal.sqlite"]
