"""Decoding and features in other processes, ahead of the one engine.

The recordings are dealt out in turn. Each process streams its share, and waits once it holds `PARCELS`. So memory
depends on neither the number of recordings nor their length.
"""

import logging
import os
import pickle
import queue
import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, cycle, islice
from multiprocessing.connection import Connection

from audiary.analysis.plan import Recording, total_seconds
from audiary.analysis.processes import LOST, Process
from audiary.analysis.ticks import Item, Needs, read_ticks, size
from audiary.errors import AudiaryError
from audiary.running.kernels import start_numba

log = logging.getLogger(__name__)

PARCEL_BYTES, PARCELS = 2 << 20, 32  # two and a half hours of ticks
WORTH_A_PROCESS = 3600.0  # seconds of audio that take about as long to read as a process takes to start
MOST_PROCESSES = 12  # one engine keeps up with no more, even for the costliest formats

Parcel = tuple[list[Item], bool | AudiaryError]  # with whether it is a recording's last, or the error that makes it so


def read_ahead(recordings: list[Recording], needs: Needs, cores: int) -> Generator[Iterator[Item], None, None]:
    """What `read_ticks` gives for each recording, in order. The caller need not read each to its end."""
    own, seconds = 0, 0.0  # the first few are read here, while the processes start
    while own < len(recordings) and seconds < WORTH_A_PROCESS / 2 and (recordings[own].seconds or 0) <= 2 * 3600:
        seconds, own = seconds + (recordings[own].seconds or 0), own + 1
    count = min(cores, MOST_PROCESSES, len(recordings) - own, int(total_seconds(recordings[own:]) / WORTH_A_PROCESS))
    if not count or min(cores, len(recordings)) < 2:
        own, count = len(recordings), 0
    with ExitStack() as stack:
        shares = (recordings[own + turn :: count] for turn in range(count))
        processes = [stack.enter_context(closing(Process(serve, share, needs))) for share in shares]
        parcels = _in_bursts(recordings[:own], needs)
        here = (_unpack(parcels) for _ in range(own))
        there = (_receive(process.connection, each, needs) for process, each in zip(cycle(processes), recordings[own:]))
        for items in chain(here, there):
            yield items
            with suppress(AudiaryError):
                deque(items, 0)


def _in_bursts(recordings: list[Recording], needs: Needs) -> Iterator[Parcel]:
    """Minutes of audio at a time. The decoder and the engine evict each other from the cache when they take turns."""
    burst, held = [], 0
    for recording in recordings:
        for parcel in _parcels(recording, needs):
            burst.append(parcel)
            if (held := held + sum(map(size, parcel[0]))) >= PARCEL_BYTES:
                yield from burst
                burst, held = [], 0
    yield from burst


def _unpack(parcels: Iterator[Parcel]) -> Iterator[Item]:
    """The items of the next recording."""
    for items, end in parcels:
        yield from items
        if isinstance(end, AudiaryError):
            raise end
        if end:
            return


def _receive(connection: Connection, recording: Recording, needs: Needs) -> Iterator[Item]:
    taken = 0
    try:
        for item in _unpack(iter(connection.recv, None)):
            taken += 1
            yield item
    except LOST:
        if not connection.closed:
            log.warning("A process that read ahead has died, so its recordings are read without it.")
            connection.close()
        yield from islice(read_ticks(recording, needs), taken, None)


def serve(connection: Connection, recordings: list[Recording], needs: Needs) -> None:
    os.nice(5)  # everything waits for the engine
    start_numba()
    parcels: queue.Queue[bytes] = queue.Queue(PARCELS)

    def send() -> None:
        with suppress(*LOST):
            while True:
                connection.send_bytes(parcels.get())
                parcels.task_done()

    threading.Thread(target=send, daemon=True).start()
    for recording in recordings:
        for parcel in _parcels(recording, needs):
            parcels.put(pickle.dumps(parcel))
    parcels.join()


def _parcels(recording: Recording, needs: Needs) -> Iterator[Parcel]:
    parcel: list[Item] = []
    held = 0
    try:
        for item in read_ticks(recording, needs):
            parcel.append(item)
            if (held := held + size(item)) >= PARCEL_BYTES:
                yield parcel, False
                parcel, held = [], 0
    except AudiaryError as error:
        yield parcel, error
    else:
        yield parcel, True
