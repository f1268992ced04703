"""Cameras and radio streams (RTSP, HTTP, Icecast, HLS and RTMP), received by child processes."""

import struct
from collections.abc import Iterator

import msgspec
import numpy as np

from audiary.errors import AudiaryError
from audiary.settings.sources import SourceSettings
from audiary.sources.child import START_SECONDS
from audiary.sources.decoders import Line
from audiary.sources.items import IsRecording, Samples

HEADER = struct.Struct("<BI")  # of a message from the child: its kind and length
# Audio holds the count of its tracks and then their samples, all as float32. A fault holds its reason, and has no next.
AUDIO, FAULT, RECORDING = range(3)


class NetworkCapture:
    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings
        self._line: Line | None = None  # kept between tries, since starting a decoder costs more than a try
        self._suspect = False  # its decoder has crashed or hung, so it shares none again

    def blocks(self) -> Iterator[Samples]:
        line = self._line = self._line or Line(alone=self._suspect)
        line.write(msgspec.json.encode(self._settings))
        try:
            for kind, body in self._messages(line):
                if kind == RECORDING:
                    raise IsRecording
                if kind == FAULT:
                    raise AudiaryError(f"{self._settings.shown}: {body.decode()}")
                values = np.frombuffer(body, np.float32)
                yield values[1:].reshape(int(values[0]), -1)
        except (TimeoutError, EOFError):
            self._suspect = True
            self.close()
            raise AudiaryError(f"{self._settings.shown}: its decoder stopped") from None

    def interrupt(self) -> None:
        if line := self._line:
            line.interrupt()

    def close(self) -> None:
        if line := self._line:
            self._line = None
            line.close()

    def _messages(self, line: Line) -> Iterator[tuple[int, bytes]]:
        data = b""
        while True:
            data += line.read(65_536, START_SECONDS + 4 * self._settings.stall_seconds)  # it times out first itself
            while len(data) >= HEADER.size:
                kind, length = HEADER.unpack_from(data)
                if len(data) < (end := HEADER.size + length):
                    break
                yield kind, data[HEADER.size : end]
                data = data[end:]
