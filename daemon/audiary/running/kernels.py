"""Numba compiles each kernel when it is first called, and keeps it on disk for later starts."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np
from numba import njit
from numba.core import caching, event

from audiary.running.memory import without_scipy_blas
from audiary_pipeline.dangers.guard import Guard
from audiary_pipeline.dangers.onsets import OnsetPicker
from audiary_pipeline.engine import Engine
from audiary_pipeline.features.layout import WIDTH
from audiary_pipeline.features.patches import Patches
from audiary_pipeline.features.tables import BINS
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.hearing.aligning import Aligner
from audiary_pipeline.hearing.rooms import Rooms
from audiary_pipeline.hearing.segments import Segmenter
from audiary_pipeline.scenes.evidence import kinships
from audiary_pipeline.scenes.groups import sound_groups
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.units import BEAT_TICKS, RATE


@njit(cache=True)
def _first_kernel() -> None:
    """Calling it makes Numba load its own parts."""


def _save_if_possible(kept: Any, *kernel: object, save: Any = caching.Cache.save_overload) -> None:
    """Numba gives up a kernel that it has no room to keep, so a full disk would stop the first start of a release."""
    try:
        save(kept, *kernel)
    except OSError:
        with suppress(OSError):
            kept.flush()  # or its index may lead to an earlier release's code


def start_numba() -> None:
    """For our own processes, before any kernel. It saves a third of the time that a command takes to start."""
    caching.Cache.save_overload = _save_if_possible  # type: ignore[method-assign]
    with without_scipy_blas():
        _first_kernel()


def warm_up() -> None:
    """Take a spare engine through beeps and hisses, so that no kernel is compiled or loaded while audio waits."""
    start_numba()
    noise = np.random.default_rng(0).standard_normal(2 * RATE)
    quiet, beep = 0.001 * noise, 0.2 * np.sin(0.4 * np.arange(2 * RATE))
    engine = Engine(EngineSettings())
    for _ in range(10):
        engine.feed(np.concatenate([quiet, quiet + beep, quiet, 0.1 * noise], dtype=np.float32))
    engine.close()
    Guard(EngineSettings()).feed([FrontEnd().push(quiet.astype(np.float32))])
    # These only for a place.
    aligner = Aligner(2, WIDTH)
    Rooms(2, None).push(aligner.take(BEAT_TICKS))
    # An engine calls these only once it has heard several categories of scene.
    table = np.eye(3) + 1
    kinships(table, table, table[0])
    sound_groups(table, np.arange(3), lambda _: 0)
    # And these only with the model, which may be fetched at any time.
    OnsetPicker().push(FrontEnd(with_samples=True).push(quiet.astype(np.float32)))
    Segmenter().changes(Segmenter().flush())
    ones = np.ones(BINS, np.float32)
    Patches(1, ones[1:], ones[None], ones).of(ones[None])


def saying_if_compiling(say: Callable[[str], object]) -> AbstractContextManager[object]:
    """Explain the wait, if a kernel turns out not to be on disk."""
    once = cache(lambda: say("Compiling for this processor. It takes a minute or so, and only the first time."))
    return _before_each("numba:compile", once)


@contextmanager
def compiling_until(stopped: Callable[[], bool]) -> Iterator[None]:
    """Leave the block at the compiler's next step once `stopped`. Finished kernels stay on disk."""

    class Stopped(BaseException):
        """Numba takes an `Exception` for a kernel's fault."""

    def check() -> None:
        if stopped():
            raise Stopped

    with suppress(Stopped), _before_each("numba:run_pass", check):
        yield


def _before_each(kind: str, call: Callable[[], object]) -> AbstractContextManager[object]:
    class Before(event.Listener):
        def on_start(self, event: object) -> None:
            call()

        def on_end(self, event: object) -> None:
            pass

    listening: AbstractContextManager[object] = event.install_listener(kind, Before())
    return listening
