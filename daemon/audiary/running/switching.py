"""Changing the mode by request."""

import time

from audiary.errors import AudiaryError
from audiary.modes import ModeStatus, SetMode
from audiary.settings.sources import gathered, named, slug
from audiary.station.host import Host


def set_mode(host: Host, request: SetMode) -> ModeStatus:
    now, only = time.time(), tuple(sorted({slug(name) for name in request.only}))
    known = {each.name for each in host.reader.sources()} | host.reader.places().keys()
    known |= {each.name for each in (*named(host.settings.sources), *gathered(host.settings.sources))}
    if only and request.mode == "home":
        raise AudiaryError("Name the sources or rooms that are to be away. All others are then at home.")
    if unknown := set(only) - known:
        raise AudiaryError(f"There is no source or room {min(unknown)!r}, only {', '.join(sorted(known)) or 'none'}.")
    host.write(host.modes.set(request.mode, now, only))
    return host.modes.status(now)
