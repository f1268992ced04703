"""What rules ask of the engine beyond its events."""

from collections.abc import Collection

from audiary_pipeline.engine import Engine
from audiary_pipeline.events import Occurrence


def open_occurrence(engine: Engine) -> Occurrence[float] | None:
    """The occurrence that goes on, as far as it surely does."""
    spans = engine._sounds.spans
    return spans.occurrence(spans.open) if spans.open and spans.open.shown else None


def last_heard(engine: Engine, sounds: Collection[int], before: float, least_db: float) -> float:
    """When the window last holds one of these sounds, as an occurrence or as a background of that level. Else 0."""
    spans = engine._sounds.spans
    for span in reversed(engine._spans()):
        if span.sound in sounds and span.start < before and (span.shown or spans.occurrence(span).level >= least_db):
            return min(span.end, before)
    return 0.0


def last_settled(engine: Engine, sounds: Collection[int]) -> float:
    """The same for what has left the window, at any level."""
    return max((sound.last_heard for id, sound in engine._sounds.catalogue.items() if id in sounds), default=0.0)
