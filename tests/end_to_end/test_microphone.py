import subprocess
import sys
import time

import httpx
import numpy as np
import pytest
import soundfile

from audiary.views.web import access
from support.broadcast import tone
from support.daemon import Running, audiary, posix
from support.microphone import NAME, VirtualMicrophone
from support.peers import free_port, wait_until
from support.seccomp import unit_filter
from support.stalling import StallingServer

RATE = 16_000
LEAD_IN = 10  # seconds. After the virtual microphone's digital silence, the hiss is for a second a sound itself
CLASSES = ("clock-alarm", "crying-baby", "chainsaw")


def loudest_two_seconds(path):
    samples, _ = soundfile.read(path, dtype="float32")
    energy = np.cumsum(samples**2)
    first = np.argmax(energy[2 * RATE :] - energy[: -2 * RATE])
    return 0.5 * samples[first : first + 2 * RATE]


def room(clips, quiet_seconds, seed):
    """The clips one after another over a faint hiss, never at quite the same level or phase, and when each starts."""
    random = np.random.default_rng(seed)
    starts = LEAD_IN + (2 + quiet_seconds) * np.arange(len(clips)) + random.uniform(0, 0.5, len(clips))
    samples = 0.001 * random.standard_normal(round((starts[-1] + 2 + quiet_seconds) * RATE))
    for start, clip in zip(starts, clips, strict=True):
        samples[round(start * RATE) :][: len(clip)] += random.uniform(0.7, 1.3) * clip
    return samples, starts


def test_real_clips_in_a_microphone_reach_a_subscriber_as_the_sounds_learned_before(tmp_path, shared):
    clips = [loudest_two_seconds(min((shared / "corpus" / name).iterdir())) for name in CLASSES]
    state = tmp_path / "state"

    # Ten minutes of yesterday take a moment to import, and would take ten minutes to play.
    order = np.random.default_rng(0).integers(3, size=75)
    samples, starts = room([clips[index] for index in order], 6, seed=1)
    soundfile.write(tmp_path / "yesterday.wav", samples, RATE)
    options = "--state", state, "--source", "microphone", "--start", "2024-01-01T12:00Z"
    audiary("analyze", tmp_path / "yesterday.wav", *options)

    from audiary.journal.reader import Reader

    learned = [set(), set(), set()]
    for each in Reader(state).occurrences():
        middle = (each.start.timestamp() + each.end.timestamp()) / 2 - posix("2024-01-01T12:00Z")
        learned[order[np.abs(starts + 1 - middle).argmin()]] |= {each.sound} - {None}
    assert all(learned)
    assert sum(map(len, learned)) == len(set.union(*learned)), "two clips share a sound"

    played = [2, 0, 1, 0]
    soundfile.write(tmp_path / "now.wav", room([clips[index] for index in played], 3, seed=2)[0], RATE)
    with VirtualMicrophone(tmp_path) as microphone:
        microphone.start()
        assert NAME in audiary("devices", env=microphone.env).stdout
        with Running(state, env=microphone.env, preexec_fn=unit_filter(user=False)) as daemon:
            daemon.wait_for("level")
            began = time.time()
            microphone.play(tmp_path / "now.wav").wait()
            ended = time.time()
            wait_until(lambda: posix(daemon.of("level")[-1]["time"]) > ended)
            assert daemon.stop() == 0

    assert daemon.of("gap")[0]["reason"] == "stopped"
    heard = [event for event in daemon.of("sound.ended") if event["level"] > -40]
    assert all(event["topic"] == "sound.ended/microphone/" for event in heard)
    assert began + LEAD_IN - 1 < posix(heard[0]["start"]) < posix(heard[-1]["end"]) < ended
    clip_of = {sound: index for index, sounds in enumerate(learned) for sound in sounds}
    found = [clip_of.get(event["sound"]) for event in heard]
    assert [clip for clip, before in zip(found, [-1, *found], strict=False) if clip != before] == played


@pytest.mark.parametrize("user", [False, True])
def test_a_units_filter_lets_threads_start_and_refuses_what_it_should(user):
    code = "import os, zmq; zmq.Context().socket(zmq.PUB); print('started', flush=True); os.chroot('/')"
    done = subprocess.run([sys.executable, "-c", code], preexec_fn=unit_filter(user), capture_output=True, text=True)
    assert done.stdout == "started\n"
    assert "PermissionError" in done.stderr


def test_everything_runs_under_the_system_units_filter(tmp_path, shared):
    state, config, port = tmp_path / "state", tmp_path / "settings.toml", free_port()
    soundfile.write(tmp_path / "tone.wav", tone(2), RATE)
    with VirtualMicrophone(tmp_path) as microphone, StallingServer(tmp_path) as server:
        config.write_text(
            f"tagger.model = '{shared}/models/yamnet.tflite'\nmetrics.port = {port}\n"
            f"sources = [{{ input = 'default' }}, {{ name = 'stream', input = '{server.url}' }}]"
        )
        options = {"env": microphone.start().env, "preexec_fn": unit_filter(user=False)}
        with Running(state, "--config", config, **options) as daemon, httpx.Client(trust_env=False) as browser:
            daemon.wait_for("level", "microphone")
            microphone.play(tmp_path / "tone.wav")
            daemon.wait_for("sound.started", "microphone")
            daemon.wait_for("level", "stream")
            page = browser.get(
                access.link(state, access.read(state, access.ADDRESS)), follow_redirects=True, timeout=60
            )
            assert "microphone" in page.text
            assert 'source="microphone"' in browser.get(f"http://127.0.0.1:{port}/metrics", timeout=60).text
            assert daemon.stop() == 0


def test_a_wrong_microphone_gets_one_line_that_names_the_right_ones(tmp_path):
    with VirtualMicrophone(tmp_path) as microphone:
        done = audiary("run", "Snowball", check=False, env=microphone.start().env)
    assert done.returncode == 1
    assert NAME in done.stderr
    assert done.stderr.count("\n") == 1
