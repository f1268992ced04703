"""Changing the mode by request."""

import time

from audiary.modes import ModeStatus, SetMode
from audiary.station.host import Host


def set_mode(host: Host, request: SetMode) -> ModeStatus:
    now = time.time()
    host.write(host.modes.set(request.mode, now))
    return host.modes.status(now)
