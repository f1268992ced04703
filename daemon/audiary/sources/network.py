"""Cameras and radio streams (RTSP, HTTP, Icecast, HLS and RTMP), each received by a child process."""

import struct
import sys
from collections.abc import Iterator

import msgspec
import numpy as np

from audiary.errors import AudiaryError
from audiary.settings.sources import SourceSettings
from audiary.sources.child import START_SECONDS, Child
from audiary.sources.forks import Fork
from audiary.sources.items import IsRecording, Samples

CHILD = "audiary.sources.network_child"
HEADER = struct.Struct("<BI")  # of a message from the child: its kind and length
AUDIO, FAULT, RECORDING = range(3)  # which hold 16 kHz mono float32, a reason, and nothing. Only audio has a next


class NetworkCapture:
    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings
        self._child: Child | Fork | None = None  # kept between tries, since starting one costs more than a try

    def blocks(self) -> Iterator[Samples]:
        child = self._child = self._child or (Fork(CHILD) if sys.platform == "linux" else Child("-m", CHILD))
        child.write(msgspec.json.encode(self._settings))
        try:
            for kind, body in self._messages(child):
                if kind == RECORDING:
                    raise IsRecording
                if kind == FAULT:
                    raise AudiaryError(f"{self._settings.shown}: {body.decode()}")
                yield np.frombuffer(body, np.float32)
        except (TimeoutError, EOFError):
            self.close()
            raise AudiaryError(f"{self._settings.shown}: its decoder stopped") from None

    def interrupt(self) -> None:
        if child := self._child:
            child.kill()

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.close()

    def _messages(self, child: Child | Fork) -> Iterator[tuple[int, bytes]]:
        data = b""
        while True:
            data += child.read(65_536, START_SECONDS + 4 * self._settings.stall_seconds)  # it times out first itself
            while len(data) >= HEADER.size:
                kind, length = HEADER.unpack_from(data)
                if len(data) < (end := HEADER.size + length):
                    break
                yield kind, data[HEADER.size : end]
                data = data[end:]
