"""A microphone made of PulseAudio's null sink.

with VirtualMicrophone(tmp_path) as microphone:
    microphone.start()  # processes that have `microphone.env` find it as the default, and as NAME
    microphone.play(path).wait()
"""

import os
import shutil
import subprocess
import tempfile
from ctypes.util import find_library
from pathlib import Path

import pytest

from support.peers import Peer, need

NAME = "Kitchen_Microphone"


class VirtualMicrophone(Peer):
    def __init__(self, folder, rate=48_000):
        super().__init__(folder)
        for program in ("pulseaudio", "pactl", "paplay"):
            need(program)
        if not find_library("portaudio") or not any(Path("/usr/lib").glob("*/alsa-lib/*_pcm_pulse.so")):
            pytest.skip("PortAudio or ALSA's PulseAudio plug-in is not installed")
        self._home = Path(tempfile.mkdtemp(prefix="mic"))  # a socket's path must be short
        socket = self._home / "socket"
        (self._home / "alsa.conf").write_text(f"pcm.default.type pulse\npcm.{NAME}.type pulse\n")
        # ALSA gets no other device, so a test never opens a real microphone.
        self.variables = {"ALSA_CONFIG_PATH": str(self._home / "alsa.conf"), "PULSE_SERVER": f"unix:{socket}"}
        self.env = os.environ | self.variables
        self._players = []
        self.command = [
            *("env", f"HOME={self._home}", f"XDG_RUNTIME_DIR={self._home}", f"XDG_CONFIG_HOME={self._home}"),
            *("pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"),
            *("-L", f"module-null-sink sink_name=mic rate={rate} norewinds=1"),
            *("-L", f"module-native-protocol-unix socket={socket} auth-anonymous=1"),
        ]

    def ready(self):
        done = subprocess.run(["pactl", "set-default-source", "mic.monitor"], env=self.env, capture_output=True)
        return done.returncode == 0

    def plug_in(self, sink, description):
        """Add a microphone, whose id is the sink's name and `.monitor`. Returns a function that unplugs it."""
        options = f"sink_name={sink}", f"sink_properties=device.description={description}", "norewinds=1"
        module = subprocess.check_output(["pactl", "load-module", "module-null-sink", *options], env=self.env)
        return lambda: subprocess.run(["pactl", "unload-module", module.strip()], env=self.env, check=True)

    def play(self, path, sink="mic"):
        """Returns the player's process at once."""
        self._players.append(subprocess.Popen(["paplay", "-d", sink, path], env=self.env, stderr=subprocess.DEVNULL))
        return self._players[-1]

    def __exit__(self, *_):
        for player in self._players:
            player.kill()
            player.wait()
        self.kill()
        shutil.rmtree(self._home)
