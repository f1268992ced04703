"""The user's word that they have seen an urgent alert."""

from datetime import UTC, datetime

from audiary.events import AlertSeen
from audiary.station.host import Host
from audiary.wire.messages import Request


class MarkSeen(Request, frozen=True, kw_only=True, tag="seen"):
    """Take an alert, and the earlier ones of its kind, off the top of the page."""

    alert: int


def mark_seen(host: Host, request: MarkSeen) -> None:
    host.write([])  # it may be on its way to the journal
    alert = host.reader.alert(request.alert)
    host.write([AlertSeen(time=datetime.now(UTC), source=alert.source, alert=alert.id)])
