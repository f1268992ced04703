"""Decides which alerts are worth ringing a phone: dangers and rules always, and everything while the mode is away."""

from msgspec.structs import replace

from audiary.events import Alert
from audiary.station.tap import Tap, TapContext


class Urgency(Tap):
    def __init__(self, context: TapContext) -> None:
        self._context = context

    def amend(self, alert: Alert[float]) -> Alert[float]:
        if alert.urgent or alert.reason != "unusual":
            return replace(alert, urgent=True)
        return replace(alert, urgent=self._context.modes.is_away(self._context.clock.utc(alert.end).timestamp()))
