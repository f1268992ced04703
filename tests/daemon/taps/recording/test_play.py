import subprocess

import numpy as np

from audiary import events as ev
from audiary.settings.recording import ClipSettings, ExampleSettings
from support.daemon import audiary
from support.happenings import at
from support.microphone import VirtualMicrophone
from support.peers import wait_until
from support.recording import Room, pitch, tone


def test_a_quiet_example_is_played_aloud_by_its_name(tmp_path):
    state, heard = tmp_path / "state", tmp_path / "heard.raw"
    with Room(state, examples=ExampleSettings(save=True), clips=ClipSettings(keep_speech=True)) as room:
        room.discover(1)
        room.occur(1, 0.05 * tone(700, 1))
        room.say(ev.SoundNamed(time=at(room.now), sound=1, name="Doorbell"))
    assert "No sound" in audiary("play", "kettle", "--state", state, check=False).stderr
    with VirtualMicrophone(tmp_path) as speaker, heard.open("wb") as file:
        speaker.start()
        command = ["parec", "--format=float32le", "--rate=16000", "--channels=1", "--latency-msec=50"]
        with subprocess.Popen(command, env=speaker.env, stdout=file) as recorder:
            try:
                wait_until(lambda: heard.stat().st_size)
                audiary("play", "doorbell", "--state", state, env=speaker.env)
                wait_until(lambda: np.fromfile(heard, np.float32).max() > 0.4)
            finally:
                recorder.kill()
    assert pitch(np.fromfile(heard, np.float32)) == 700
