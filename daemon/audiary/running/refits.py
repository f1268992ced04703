"""The one thread on which every source's refits run."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from audiary_pipeline.engine import Engine
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.units import RATE


class Refits:
    def __init__(self) -> None:
        self.count, self.seconds = 0, 0.0
        self._executor = ThreadPoolExecutor(1, "refit")

    def submit(self, refit: Callable[..., Any], *arguments: Any, **options: Any) -> Future[Any]:
        def timed() -> Any:
            start = time.monotonic()
            model = refit(*arguments, **options)
            self.count += 1
            self.seconds += time.monotonic() - start
            return model

        return self._executor.submit(timed)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def warm_up(settings: EngineSettings) -> None:
    """Take a spare engine through beeps and hisses, so that no kernel is compiled or loaded while audio waits."""
    noise = np.random.default_rng(0).standard_normal(2 * RATE)
    quiet, beep = 0.001 * noise, 0.2 * np.sin(0.4 * np.arange(2 * RATE))
    engine = Engine(settings)
    for _ in range(10):
        engine.feed(np.concatenate([quiet, quiet + beep, quiet, 0.1 * noise], dtype=np.float32))
    engine.close()
