"""The one thread on which every source's refits run."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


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
