"""Small files as real recorders write them."""

import struct

import numpy as np

RATE = 16_000


def noise(seconds, db=-55, rate=RATE, seed=0):
    return np.random.default_rng(seed).normal(0, 10 ** (db / 20), round(seconds * rate))


def sine(seconds, hertz, db=-12, rate=RATE):
    return 10 ** (db / 20) * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def pcm(samples):
    return (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


def chunk(name, data):
    return name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)


def form(rate):
    return chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, rate, 2 * rate, 2, 16))


def wav(path, data, rate=RATE, before=b"", after=b""):
    """`data` is samples or bytes, with other chunks before and after it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    data = data if isinstance(data, bytes) else pcm(data)
    path.write_bytes(chunk(b"RIFF", b"WAVE" + form(rate) + before + chunk(b"data", data) + after))
    return path


def comment(text):
    return chunk(b"LIST", b"INFO" + chunk(b"ICMT", text.encode() + b"\0"))


def guano(timestamp):
    return chunk(b"guan", f"GUANO|Version: 1.0\nMake: Example\nTimestamp: {timestamp}\n".encode())


def pause(blocks):
    """What AudioMoth writes in place of so many blocks of 256 samples."""
    return np.array([1 if blocks >> bit & 1 else -1 for bit in range(32)] + [0] * 224, "<i2").tobytes()


def rf64(path, samples, stated_seconds):
    size = 2 * stated_seconds * RATE
    sizes = chunk(b"ds64", struct.pack("<QQQI", size and 72 + size, size, size // 2, 0))
    path.write_bytes(b"RF64\xff\xff\xff\xffWAVE" + sizes + form(RATE) + b"data\xff\xff\xff\xff" + pcm(samples))
    return path
