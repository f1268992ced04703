"""Ids that are unique across sources and never reused."""

import os
import struct
import threading

KINDS = ("sound", "scene", "category", "group", "occurrence", "alert", "edit")
RECORD = struct.Struct(f"<{len(KINDS)}Q")


class Ids:
    """Counters go into each commit, which outlasts a power cut.

    They are also written at once over the start of a file, which outlasts a kill while the disk is full and a
    damaged journal.
    """

    def __init__(self, committed: dict[str, int], descriptor: int | None) -> None:
        self._descriptor = descriptor
        self._lock = threading.Lock()
        record = b"" if descriptor is None else os.pread(descriptor, RECORD.size, 0)
        noted = RECORD.unpack(record.ljust(RECORD.size, b"\0"))
        self._last = {kind: max(committed.get(kind, 0), last) for kind, last in zip(KINDS, noted, strict=True)}
        self._note()

    def new(self, kind: str) -> int:
        with self._lock:
            self._last[kind] += 1
            self._note()
            return self._last[kind]

    def counters(self) -> dict[str, int]:
        with self._lock:
            return dict(self._last)

    def close(self) -> None:
        with self._lock:
            self._descriptor = None

    def _note(self) -> None:
        if self._descriptor is not None:
            try:
                os.pwrite(self._descriptor, RECORD.pack(*self._last.values()), 0)
            except OSError:  # a full copy-on-write disk must not stop the listening
                return
