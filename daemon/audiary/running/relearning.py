"""Starting a source's learning again."""

from datetime import UTC, datetime

from msgspec import Struct

from audiary.describing import listed
from audiary.errors import AudiaryError
from audiary.events import SourceRelearning
from audiary.journal import rows
from audiary.station.host import Host
from audiary.wire.messages import Request


class Relearn(Request, frozen=True, kw_only=True, tag="relearn"):
    """The reply is a `Relearned`."""

    source: str | None = None  # None: the only one


class Relearned(Struct, frozen=True, kw_only=True):
    source: str
    lost: list[rows.Sound]  # that keep their names in the diary, but are no longer recognised


def relearn(host: Host, request: Relearn) -> Relearned:
    from audiary.station.afresh import learned_afresh  # which loads Numba

    host.write([])
    names = [each.name for each in host.reader.sources(request.source)]
    if len(names) != 1:
        raise AudiaryError(f"Name one of the sources: {listed(names)}." if names else "Nothing has been learned yet.")
    [source] = names

    def start_again() -> Relearned:
        saved, lost = learned_afresh(source, host.settings, host.journal, host.state)
        host.write([SourceRelearning(time=datetime.now(UTC), source=source)], [saved])
        return Relearned(source=source, lost=lost)

    return host.between_stations(source, start_again)
