"""Sources that wait for their consumer and then end: files, standard input and files on a web server."""

import math
import os
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from queue import Empty, Full, Queue
from typing import BinaryIO, cast

import numpy as np

from audiary.settings.sources import SourceSettings
from audiary.sources.clock import TILT
from audiary.sources.convert import Unreadable
from audiary.sources.damage import states_wav_length
from audiary.sources.decode import FILE_BLOCK, LIVE_BLOCK, QUICK_START, open_container
from audiary.sources.files import check_file, explained, read_container, read_file
from audiary.sources.items import IDLE_SECONDS, Audio, Idle, Item, Lost, Watch
from audiary.sources.muting import with_muting
from audiary.sources.pacer import LATE, PATIENCE, PROGRESS
from audiary.wall import steady
from audiary_pipeline.units import RATE

QUEUED = 32  # blocks that a server may be read ahead
PIPE_QUEUED = 600  # the same for a pipe: two minutes, in which dangers are raised although the engine is held up
PROOF = 10.0  # seconds in which a pipe shows that it keeps real time, and the most that it may be ahead of it
JITTER = 5.0  # seconds over which the promptest block of a pipe tells the time


class FiniteSource:
    finite = True
    live = False

    def __init__(self, settings: SourceSettings) -> None:
        self.name = settings.name or settings.default_name
        self.watch: Watch = iter
        self._settings = settings
        self._path = Path(os.path.expanduser(settings.input))
        self._stopped = threading.Event()
        if settings.kind == "file":
            check_file(self._path)

    def __iter__(self) -> Iterator[Item]:
        if self._settings.kind == "url":
            items = self._from_thread(self._watched(self._read_url()), QUEUED)
        elif self._settings.kind == "file" and self._path.is_file():
            items = self._watched(read_file(self._path, self._settings))
        else:
            items = self._from_thread(self._watched(_timed(self._read_pipe())), PIPE_QUEUED)
        for item in with_muting(items, self._settings.mute_seconds):
            if self._stopped.is_set():
                return
            yield item

    def stop(self) -> None:
        self._stopped.set()

    def _watched(self, items: Iterator[Item]) -> Iterator[Item]:
        end = Lost(0, "the end")  # a scream may be waiting for the audio after it
        return (item for item in self.watch(chain(items, [end])) if item is not end)

    def _read_url(self) -> Iterator[Item]:
        from audiary.sources.urls import open_url  # slow to load, and files need none of it

        with explained(self._settings.shown), open_url(self._settings) as container:
            yield from read_container(container, self._settings.shown, FILE_BLOCK, self._settings.shift_hertz)

    def _read_pipe(self) -> Iterator[Item]:
        is_stdin = self._settings.kind == "stdin"
        shown = "standard input" if is_stdin else str(self._path)
        with explained(shown), open(0 if is_stdin else self._path, "rb", buffering=0, closefd=not is_stdin) as pipe:
            if pipe.isatty():
                raise Unreadable("it is a terminal; pipe audio into it")
            piped = not pipe.seekable()
            input, options = _Peeked(pipe) if piped else pipe, {"protocol_whitelist": "none"}
            if isinstance(input, _Peeked):
                options |= QUICK_START | {"ignore_length": str(int(not states_wav_length(input.head)))}
            try:
                container = open_container(input, options, self._settings)
            except (ValueError, EOFError):
                raise Unreadable("it is empty or not audio. For raw PCM, give its format, rate and channels") from None
            with container:
                block = LIVE_BLOCK if piped else FILE_BLOCK
                yield from read_container(container, shown, block, self._settings.shift_hertz, piped=piped)

    def _from_thread(self, items: Iterator[Item], blocks: int) -> Iterator[Item]:
        """A read may block for ever, so another thread does it. Blocks that have piled up are joined."""
        queue: Queue[Item | Exception | None] = Queue(blocks)

        def put(item: Item | Exception | None) -> bool:
            while not self._stopped.is_set():
                with suppress(Full):
                    queue.put(item, timeout=IDLE_SECONDS)
                    return True
            return False

        def fill() -> None:
            try:
                if all(map(put, items)):
                    put(None)
            except Exception as error:
                put(error)

        thread = threading.Thread(target=fill, name=f"read {self.name}", daemon=True)
        thread.start()
        try:
            while True:
                try:
                    batch = [queue.get(timeout=IDLE_SECONDS)]
                except Empty:
                    batch = [Idle()]
                batch += [queue.get() for _ in range(min(queue.qsize(), QUEUED))]
                for is_audio, group in groupby(batch, lambda item: isinstance(item, Audio)):
                    for item in [_joined(cast(list[Audio], list(group)))] if is_audio else group:
                        if item is None:
                            return
                        if isinstance(item, Exception):
                            raise item
                        yield item
        except GeneratorExit:
            self.stop()
            thread.join(IDLE_SECONDS)  # time to finish a block, unless it is stuck
            raise


class _Peeked:
    """A pipe whose first bytes can be seen before they are read."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe
        self.head = pipe.read(12)

    def read(self, size: int) -> bytes:
        head, self.head = self.head[:size], self.head[size:]
        return head or self._pipe.read(size)


def _joined(blocks: list[Audio]) -> Audio:
    """Their channels have been watched by now."""
    return Audio(np.concatenate([block.samples for block in blocks]), blocks[0].at)


def _timed(items: Iterator[Item]) -> Iterator[Item]:
    """Say when each block was heard, as long as the pipe comes from a recorder and not from a recording."""
    origins: deque[tuple[float, float]] = deque()  # when a block came, and when that says that the stream began
    began, seconds, origin = None, 0.0, 0.0
    least_late, settled_at = math.inf, 0.0  # the earliest origin that late blocks gave, and when it is to be believed
    for item in items:
        if isinstance(item, Lost):
            seconds += item.seconds
        elif isinstance(item, Audio):
            now, start = steady(), seconds
            began, seconds = began or now, seconds + len(item.samples) / RATE
            if seconds > (now - began) * (1 + TILT) + PROOF:
                yield item
                break
            # Blocks that are suddenly late may have piled up while this process was held up. Then they catch up.
            if origins and now - seconds > origin + LATE:
                if now - seconds < least_late - PROGRESS:
                    least_late, settled_at = now - seconds, now + PATIENCE
            else:
                least_late, settled_at = math.inf, now
            if now >= settled_at:
                origins.append((now, now - seconds))
                while origins[0][0] < now - JITTER:
                    origins.popleft()
                origin = min(each for _, each in origins)
            if min(seconds, now - began) > PROOF:
                item = Audio(item.samples, origin + start, item.channels)
        yield item
    yield from items
