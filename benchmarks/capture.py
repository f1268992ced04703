"""What capture alone costs, with no engine: a virtual microphone, and RTSP cameras with 48 kHz stereo AAC.

python benchmarks/capture.py [CAMERAS]    (needs pulseaudio and mediamtx)
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
import soundfile

from audiary.sources.items import Down, Lost

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.listening import Consumer
from support.mediamtx import Mediamtx
from support.microphone import VirtualMicrophone

SECONDS = 15


def measure(what, input, count):
    with ExitStack() as stack:
        consumers = [stack.enter_context(Consumer(input)) for _ in range(count)]
        for consumer in consumers:
            consumer.hear()
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        before = [sum(process.cpu_times()[:2]) for process in processes]
        time.sleep(SECONDS)
        shares = (np.array([sum(process.cpu_times()[:2]) for process in processes]) - before) / SECONDS
        memory = sum(process.memory_full_info().pss for process in processes[1:]) / count
        faults = sum(len(consumer.of(Down, Lost)) for consumer in consumers)
    print(
        f"{count} x {what}: {shares[0]:.1%} of a core here and {shares[1:].sum():.1%} in children "
        f"of {memory / 1e6:.0f} MB each; {faults} gaps or outages"
    )


def apart(*arguments):
    """In a process that holds none of the servers."""
    process = get_context("spawn").Process(target=measure, args=arguments)
    process.start()
    process.join()


def main():
    noise = np.random.default_rng(0).normal(0, 0.1, (30 * 48_000, 2)).astype(np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        soundfile.write(folder / "noise.wav", noise, 48_000)
        with VirtualMicrophone(folder) as microphone:
            os.environ.update(microphone.variables)
            microphone.start().play(folder / "noise.wav")
            apart("microphone", "default", 1)
        with Mediamtx(folder) as server, server.start().broadcast(noise, 48_000):
            for count in (1, int(sys.argv[1]) if sys.argv[1:] else 50):
                apart("camera", server.url, count)


if __name__ == "__main__":
    main()
