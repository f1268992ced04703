"""Once the daemon is listening, what one part cannot do must not stop the others, nor go unseen."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from audiary.errors import EXPECTED, told

log = logging.getLogger(__name__)


class Faults(dict[str, str]):
    """A sentence for each thing that failed when it was last tried."""

    @contextmanager
    def noting(self, what: str) -> Iterator[None]:
        before = self.pop(what, None)
        try:
            yield
        except Exception as error:
            self[what] = fault = f"{what} failed: {told(error)}"
            if fault != before:
                log.error("%s.", fault, exc_info=not isinstance(error, EXPECTED))
