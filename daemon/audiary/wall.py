"""What the computer can tell of its own clock, which may be wrong: a Raspberry Pi has no clock battery."""

import sys
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

EARLIEST = datetime(2026, 1, 1, tzinfo=UTC).timestamp()  # Audiary did not exist before, so such a reading is wrong
SYNC_MARK = Path("/run/systemd/timesync/synchronized")  # systemd-timesyncd touches it at each synchronisation
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
SYNC_SECONDS = 3600.0  # for which a synchronisation vouches for the clock; timesyncd asks every 34 minutes at least

_STEADY = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC


def steady() -> float:
    """Seconds on a clock that is never set and that runs on through suspend."""
    return time.clock_gettime(_STEADY)


class Computer:
    """Its clocks, which a test replaces."""

    def read(self) -> tuple[float, float]:
        """The steady time, and the setting: what to add to it to get the wall clock's seconds since 1970."""
        while True:
            before, wall, after = steady(), time.time(), steady()
            if after - before < 0.05:  # or else the process was held up between the readings
                return after, wall - after

    def boot(self) -> str:
        """Steady times can be compared only while this stays the same. Empty if the system does not tell."""
        return _boot()

    def synchronised(self) -> bool:
        """Whether a time server has lately confirmed the wall clock. False also if the system does not tell."""
        try:
            return 0 <= time.time() - SYNC_MARK.stat().st_mtime < SYNC_SECONDS
        except OSError:
            return False


@cache
def _boot() -> str:
    try:
        return BOOT_ID.read_text().strip()
    except OSError:
        return ""
