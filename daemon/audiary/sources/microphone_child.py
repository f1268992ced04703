"""The process that talks to PortAudio, whose device list freezes at import and which can hang on an unplugged device.

It runs as a script, and loads neither Audiary nor numpy so that it stays small. It writes a line of JSON: the devices,
or an error. Given a line that holds a device, it writes another (empty, or an error) and then float32 frames.
"""

import json
import os
import signal
import sys
import threading
from typing import Any

BLOCK_SECONDS = 0.2
BUFFER_SECONDS = 0.5  # how long this process may go without running
ANY_CHANNELS = 32  # a sound server or ALSA plug-in offers at least this many, whatever is behind it


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # these reach the whole group; the parent says when to end
        signal.signal(number, signal.SIG_IGN)
    try:
        import sounddevice
    except OSError:
        _say(error="PortAudio is missing. Install it (Debian and Ubuntu: sudo apt install libportaudio2).")
        return
    default = sounddevice.default.device[0]
    _say(devices=[_describe(device, default) for device in sounddevice.query_devices() if device["max_input_channels"]])
    if line := sys.stdin.readline():
        device = json.loads(line)
        if device["id"]:
            _become_parec(device)
        threading.Thread(target=_end_with_parent, daemon=True).start()
        _capture(sounddevice, device)


def _describe(device: dict[str, Any], default: int) -> dict[str, Any]:
    rate, channels = round(device["default_samplerate"]), device["max_input_channels"]
    if channels >= ANY_CHANNELS and "(hw:" not in device["name"] and sys.platform == "linux":
        rate, channels = 48_000, 2
    index = device["index"]
    return {"index": index, "name": device["name"], "rate": rate, "channels": channels, "default": index == default}


def _capture(sounddevice: Any, device: dict[str, Any]) -> None:
    frames = round(device["rate"] * BLOCK_SECONDS)
    try:
        stream = sounddevice.RawInputStream(
            device["rate"], frames, device["index"], device["channels"], "float32", BUFFER_SECONDS
        )
        stream.start()
    except sounddevice.PortAudioError as error:
        _say(error=f"Cannot open the microphone '{device['name']}' ({error.args[0]}). Is another program using it?")
        return
    _say()
    while True:
        sys.stdout.buffer.write(stream.read(frames)[0])
        sys.stdout.buffer.flush()


def _become_parec(device: dict[str, Any]) -> None:
    """PortAudio cannot choose among a sound server's devices. `parec` comes with `pactl`, and ends with its reader."""
    os.setsid()  # it would obey the group's signals
    _say()
    shape = f"--rate={device['rate']}", f"--channels={device['channels']}", "--format=float32ne"
    pace = f"--latency-msec={BLOCK_SECONDS * 1000:.0f}"
    os.execlp("parec", "parec", f"--device={device['id']}", "--client-name=Audiary", "--raw", *shape, pace)


def _say(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # PortAudio's own clean-up can hang
