"""Encoding audio into a file, or in real time to a server, as a camera or a radio station would."""

import threading
import time
from contextlib import suppress

import av
import numpy as np


def tone(seconds, hertz=440, rate=16_000, channels=1):
    """(samples, channels), with a root mean square of 0.212."""
    wave = 0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)
    return np.repeat(wave[:, None], channels, axis=1).astype(np.float32)


def pitch(samples, rate=16_000):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


class Encoder:
    """Takes a tenth of a second at a time. With `video`, each brings a picture."""

    def __init__(self, target, codec, rate, channels, video=None, **open_options):
        self.container = av.open(target, "w", **open_options)
        self.rate, self.layout, self.tenths = rate, ("mono", "stereo")[channels - 1], 0
        self.video = video and self.container.add_stream(video, rate=10, width=64, height=48, gop_size=2)
        # PyAV 19.2's MP3 encoder holds 1.3 s back, which at its default bit rate overflows FFmpeg's buffer at the end.
        options = {"b": "64k"} if codec == "mp3" else {}
        self.audio = codec and self.container.add_stream(codec, rate=rate, layout=self.layout, options=options)

    def write(self, samples):
        if self.video:
            picture = av.VideoFrame.from_ndarray(np.full((48, 64, 3), self.tenths % 256, np.uint8))
            picture.pts = self.tenths
            self.container.mux(self.video.encode(picture))
        if self.audio and samples is not None:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", self.layout)
            frame.rate, frame.pts = self.rate, self.tenths * self.rate // 10
            self.container.mux(self.audio.encode(frame))
        self.tenths += 1

    def close(self):
        for stream in self.container.streams:
            self.container.mux(stream.encode(None))
        self.container.close()


def encode(path, samples, codec, rate=16_000, **options):
    """Write (samples, channels) to a file. With no codec it holds only video."""
    encoder = Encoder(f"file:{path}", codec, rate, samples.shape[1], **options)
    for start in range(0, len(samples), rate // 10):
        encoder.write(samples[start : start + rate // 10])
    encoder.close()
    return path


class Broadcast:
    """Sends (samples, channels) over and over in real time, until it is stopped or its receiver goes away."""

    def __init__(self, target, samples, codec, rate, options=None, **open_options):
        self.with_audio = True  # turn it off, and video goes on alone
        options = {"flush_packets": "1", "max_interleave_delta": "100000", **(options or {})}
        self._encoder = Encoder(target, codec, rate, samples.shape[1], container_options=options, **open_options)
        self._samples = samples
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._thread.start()

    def _send(self):
        began, encoder = time.monotonic(), self._encoder
        size = encoder.rate // 10
        with suppress(av.FFmpegError, OSError):
            while not self._stopped.wait(began + (encoder.tenths + 1) / 10 - time.monotonic()):
                block = self._samples.take(np.arange(size) + encoder.tenths * size, axis=0, mode="wrap")
                encoder.write(block if self.with_audio else None)
        with suppress(av.FFmpegError, OSError):
            encoder.container.close()

    def wait(self):
        self._thread.join()

    def stop(self):
        self._stopped.set()
        self._thread.join(10)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
