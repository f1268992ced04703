"""Decides which alerts are worth ringing a phone: sure dangers and rules always, and everything while away."""

from datetime import datetime

from msgspec.structs import replace

from audiary.events import Alert
from audiary.modes import Modes
from audiary.station.tap import Tap, TapContext


def is_urgent(alert: Alert[float], modes: Modes, source: str, when: datetime) -> bool:
    return alert.urgent or modes.is_away(when.timestamp(), source, alert.room)


class Urgency(Tap):
    def __init__(self, context: TapContext) -> None:
        self._context = context

    def amend(self, alert: Alert[float]) -> Alert[float]:
        if alert.reason not in ("unusual", "danger"):
            return replace(alert, urgent=True)
        context = self._context
        return replace(alert, urgent=is_urgent(alert, context.modes, context.source, context.clock.utc(alert.end)))
